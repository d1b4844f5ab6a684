"""The 11 similarities between an image and its reference.

"Optimal design of artistic brand patterns based on visual perception and multi-model decision
making", equation 15.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d, pad

from harmonize.color.hue import get_channel_extremes, srgb_to_hue
from harmonize.metrics import fsim
from harmonize.metrics.congruency import compute_phase_congruency
from harmonize.metrics.fsim import CHROMA_CONSTANT, GRADIENT_CONSTANT, compute_similarity

_COMPONENTS = ("hue", "saturation", "phase", "gradient", "direction")
FEATURE_NAMES = (
    *(f"{name} similarity {moment}" for name in _COMPONENTS for moment in ("mean", "spread")),
    "texture similarity",
)

_SOBEL_WEIGHTS = (1 / 4, 2 / 4)
_BLOCK_SIZE = 4
_COEFFICIENT_FLOOR = 0.25
_TEXTURE_CONSTANT = 1.0


def compute_quality_features(reference: Tensor, image: Tensor) -> NDArray[np.float64]:
    """Return one value per `FEATURE_NAMES`, for two float sRGB images of shape (1, 3, H, W)."""
    rgb = torch.cat([reference, image])
    luma = fsim.srgb_to_yiq(rgb)[:, 0]
    low, high = (255 * channel[:, 0] for channel in get_channel_extremes(rgb))
    dx, dy = fsim.compute_gradients(pad(luma, (1, 1, 1, 1), mode="replicate"), *_SOBEL_WEIGHTS)
    magnitude = torch.hypot(dx, dy)
    maps = (
        _compare_angles(srgb_to_hue(rgb)[:, 0].deg2rad(), high - low, CHROMA_CONSTANT),
        compute_similarity(255 * (high - low) / high.clamp(min=1), CHROMA_CONSTANT),
        compute_similarity(compute_phase_congruency(luma), fsim.CONGRUENCY_CONSTANT),
        compute_similarity(magnitude, GRADIENT_CONSTANT),
        # Equation 10 is an arctangent, so opposite directions are equal.
        _compare_angles(2 * torch.atan2(dx, dy), magnitude, GRADIENT_CONSTANT),
    )
    texture = compute_similarity(compute_inverse_sci(luma), _TEXTURE_CONSTANT)
    moments = [moment for values in maps for moment in (values.mean(), values.std(correction=0))]
    return torch.stack([*moments, texture.mean()]).double().numpy()


def compute_inverse_sci(luma: Tensor) -> Tensor:
    """The inverse structural contrast index of each block of (B, H, W): m4 / m2 of its DCT."""
    frequency = torch.arange(float(_BLOCK_SIZE))
    basis = torch.cos(math.pi / _BLOCK_SIZE * frequency[:, None] * (frequency + 0.5))
    basis /= basis.norm(dim=1, keepdim=True)
    kernels = torch.einsum("uy,vx->uvyx", basis, basis).reshape(-1, 1, _BLOCK_SIZE, _BLOCK_SIZE)
    height, width = luma.shape[-2:]
    padded = pad(luma, (0, -width % _BLOCK_SIZE, 0, -height % _BLOCK_SIZE), mode="replicate")
    amplitudes = conv2d(padded[:, None], kernels, stride=_BLOCK_SIZE).abs() + _COEFFICIENT_FLOOR
    squared = (frequency[:, None].square() + frequency.square()).view(-1, 1, 1)
    return (amplitudes * squared.square()).sum(1) / (amplitudes * squared).sum(1)


def _compare_angles(angles: Tensor, lengths: Tensor, constant: float) -> Tensor:
    """Compare two vectors at the shorter one's length, so that gray has no hue difference."""
    power = 2 * lengths.amin(0).square()
    return (power * torch.cos(angles[0] - angles[1]) + constant) / (power + constant)
