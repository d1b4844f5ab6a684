"""FSIM and FSIMc (Zhang, Zhang, Mou and Zhang, "FSIM: A Feature Similarity Index")."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from harmonize.color.srgb import mix_channels
from harmonize.metrics.congruency import compute_phase_congruency
from harmonize.metrics.tiles import check_pair, downsample_blocks

CONGRUENCY_CONSTANT, GRADIENT_CONSTANT, CHROMA_CONSTANT = 0.85, 160.0, 200.0
"""The paper's T1, T2 and T3 = T4, for values from 0 to 255."""

_TO_YIQ = ((0.299, 0.587, 0.114), (0.596, -0.274, -0.322), (0.211, -0.523, 0.312))
_CHROMA_POWER = 0.03
_SCHARR = (3 / 16, 10 / 16)
_VIEWING_SIZE = 256
_EPSILON = 1e-12


class FeatureSimilarity(NamedTuple):
    fsim: Tensor
    fsimc: Tensor


def fsim(before: Tensor, after: Tensor) -> Tensor:
    """Feature similarity of the luma of two sRGB batches, (B,); 1 if they are equal."""
    return compute_feature_similarity(before, after).fsim


def fsimc(before: Tensor, after: Tensor) -> Tensor:
    """Feature similarity with the chromatic term, (B,)."""
    return compute_feature_similarity(before, after).fsimc


def compute_feature_similarity(before: Tensor, after: Tensor) -> FeatureSimilarity:
    """FSIM and FSIMc from one pass. Differentiable."""
    check_pair(before, after)
    yiq = srgb_to_yiq(torch.cat([downsample_for_viewing(before), downsample_for_viewing(after)]))
    congruency = compute_phase_congruency(yiq[:, 0])
    horizontal, vertical = compute_gradients(pad(yiq[:, 0], (1, 1, 1, 1)), *_SCHARR)
    magnitude = (horizontal.square() + vertical.square() + _EPSILON).sqrt()
    local = compute_similarity(congruency, CONGRUENCY_CONSTANT)
    local = local * compute_similarity(magnitude, GRADIENT_CONSTANT)

    in_phase, quadrature = compute_similarity(yiq[:, 1:], CHROMA_CONSTANT).unbind(1)
    chroma = in_phase * quadrature
    # The authors' code takes the real part of the power of a negative product.
    real_part = 1 + (chroma < 0) * (math.cos(math.pi * _CHROMA_POWER) - 1)
    chroma = (_CHROMA_POWER * (chroma.abs() + _EPSILON).log()).exp() * real_part

    weights = torch.maximum(*congruency.chunk(2)) + _EPSILON  # uniform for two uniform images
    local = local * weights / weights.sum((1, 2), keepdim=True)
    return FeatureSimilarity(local.sum((1, 2)), (local * chroma).sum((1, 2)))


def downsample_for_viewing(image: Tensor) -> Tensor:
    """Block-average until the shorter side is near 256, which models the viewing distance."""
    factor = max(1, math.floor(min(image.shape[-2:]) / _VIEWING_SIZE + 0.5))
    # `downsample_blocks` makes no float copy of a large image, but carries no gradient.
    return avg_pool2d(image, factor) if image.requires_grad else downsample_blocks(image, factor)


def srgb_to_yiq(rgb: Tensor) -> Tensor:
    """Convert encoded sRGB in [0, 1] to YIQ with Y in [0, 255]."""
    return 255 * mix_channels(_TO_YIQ, rgb)


def compute_gradients(padded: Tensor, side: float, center: float) -> tuple[Tensor, Tensor]:
    """Smoothed horizontal and vertical central differences of `padded`, (..., H + 2, W + 2)."""
    dx, dy = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    horizontal = side * (dx[..., :-2, :] + dx[..., 2:, :]) + center * dx[..., 1:-1, :]
    return horizontal, side * (dy[..., :-2] + dy[..., 2:]) + center * dy[..., 1:-1]


def compute_similarity(pair: Tensor, constant: float) -> Tensor:
    """(2ab + c) / (a² + b² + c), between the two halves of a batch: 1 where they are equal."""
    a, b = pair.chunk(2)
    return 1 - (a - b).square() / (a.square() + b.square() + constant)
