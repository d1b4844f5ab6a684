"""PCHI's artifact term: the logarithm of the visible contrast that a recoloring introduces."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from harmonize.color.lab import compute_norm

_DIAGONAL_DEGREES = 20  # viewing angle of the image diagonal, at any resolution
_CHROMATIC_SENSITIVITY = 0.5  # relative to lightness: the eye resolves color less finely
_MAX_CONTRAST = 20.0  # the contrast that scores 0, in CIELAB units, of which 1 is just visible
_PADDING = 16


def compute_artifact_score(before: Tensor, after: Tensor) -> Tensor:
    """One minus the mean log-CSF response to the change between CIELAB images, (B,) in [0, 1]."""
    planes = torch.cat([after[:, :1] - before[:, :1], before[:, 1:], after[:, 1:]], 1)
    lightness, old_ab, new_ab = _filter_by_csf(planes).split([1, 2, 2], 1)
    # Compare only the magnitude of chromatic contrast: recoloring is meant to rotate its hue.
    chromatic = _CHROMATIC_SENSITIVITY * (compute_norm(new_ab) - compute_norm(old_ab))
    energy = (lightness.square() + chromatic.square()).clamp(max=_MAX_CONTRAST**2)
    return 1 - (1 + energy).log().mean((1, 2, 3)) / math.log(1 + _MAX_CONTRAST**2)


def compute_contrast_sensitivity(frequency: Tensor) -> Tensor:
    """Sensitivity at `frequency` in cycles per degree; the peak is near 1, at 8.

    Mannos and Sakrison, "The Effects of a Visual Fidelity Criterion on the Encoding of Images".
    """
    scaled = 0.114 * frequency
    return 2.6 * (0.0192 + scaled) * (-(scaled**1.1)).exp()


def _filter_by_csf(planes: Tensor) -> Tensor:
    """Filter each plane by the contrast sensitivity function."""
    height, width = planes.shape[-2:]
    degrees_per_pixel = _DIAGONAL_DEGREES / math.hypot(height, width)
    # Padding prevents wraparound, and rounds each side up to an efficient FFT length.
    bottom, right = (_PADDING + -side % (2 * _PADDING) for side in (height, width))
    padded = pad(planes, (_PADDING, right, _PADDING, bottom), mode="replicate")
    rows, columns = padded.shape[-2:]
    vertical = torch.fft.fftfreq(rows, degrees_per_pixel, device=planes.device)
    horizontal = torch.fft.rfftfreq(columns, degrees_per_pixel, device=planes.device)
    gain = compute_contrast_sensitivity(torch.hypot(vertical[:, None], horizontal))
    filtered = torch.fft.irfft2(torch.fft.rfft2(padded) * gain, (rows, columns))
    return filtered[..., _PADDING:-bottom, _PADDING:-right]
