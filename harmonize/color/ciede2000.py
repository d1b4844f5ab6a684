"""The CIEDE2000 color difference, with k_L = k_C = k_H = 1.

Symbols are those of Sharma, Wu and Dalal, "The CIEDE2000 Color-Difference Formula". Hues are in
radians inside this module.
"""

from math import pi, radians, tau

import torch
from torch import Tensor

_EPSILON = 1e-16
# Keeps rounding from deciding the sign for hues exactly 180 degrees apart.
_OPPOSITE_TOLERANCE = 4e-6
_HUE_HARMONICS = ((-0.17, -30), (0.24, 0), (0.32, 6), (-0.20, -63))  # amplitude, phase in degrees


def ciede2000(lab1: Tensor, lab2: Tensor) -> Tensor:
    """Delta E00, (..., 1, H, W), between CIELAB colors (..., 3, H, W) that broadcast."""
    (l1, a1, b1), (l2, a2, b2) = lab1.split(1, -3), lab2.split(1, -3)
    mean_chroma = (_compute_chroma(a1, b1) + _compute_chroma(a2, b2)) / 2
    a_scale = 1.5 - 0.5 * _compute_chroma_factor(mean_chroma)
    a1, a2 = a_scale * a1, a_scale * a2
    c1, c2 = _compute_chroma(a1, b1), _compute_chroma(a2, b2)
    mean_chroma = (c1 + c2) / 2
    delta, mean_hue = _compute_hue_delta_and_mean(_compute_hue(a1, b1), _compute_hue(a2, b2))

    square = ((l1 + l2) / 2 - 50).square()
    lightness = (l2 - l1) / (1 + 0.015 * square * (20 + square).rsqrt())  # S_L
    chroma = (c2 - c1) / (1 + 0.045 * mean_chroma)
    hue_scale = 1 + 0.015 * mean_chroma * _compute_hue_weight(mean_hue)
    hue = _compute_hue_distance(c1, c2, delta) / hue_scale
    rotated = hue.addcmul(_compute_rotation_term(mean_chroma, mean_hue), chroma)
    return _compute_safe_sqrt((lightness * lightness).addcmul(chroma, chroma).addcmul(hue, rotated))


def _compute_safe_sqrt(square: Tensor) -> Tensor:
    """Return a square root whose gradient at zero is zero."""
    return square.clamp(min=_EPSILON).sqrt()


def _compute_chroma(a: Tensor, b: Tensor) -> Tensor:
    return _compute_safe_sqrt((a * a).addcmul(b, b))


def _compute_hue(a: Tensor, b: Tensor) -> Tensor:
    """Return h' in [0, 2 pi]."""
    return torch.atan2(-b, -_EPSILON - a) + pi


def _compute_chroma_factor(chroma: Tensor) -> Tensor:
    """Return sqrt(C^7 / (C^7 + 25^7)), a factor of both G and R_C."""
    relative = chroma / 25
    seventh_power = (relative**3).square() * relative  # exponents above 3 use a much slower kernel
    return _compute_safe_sqrt(seventh_power / (seventh_power + 1))


def _compute_hue_delta_and_mean(h1: Tensor, h2: Tensor) -> tuple[Tensor, Tensor]:
    """Return the signed shortest angle from `h1` to `h2`, and their circular mean."""
    delta = h2 - h1
    delta = delta.sub((delta / (tau + _OPPOSITE_TOLERANCE)).round(), alpha=tau)
    mean = h1.add(delta, alpha=0.5)
    return delta, mean.sub((mean / tau).floor(), alpha=tau)


def _compute_hue_distance(c1: Tensor, c2: Tensor, delta: Tensor) -> Tensor:
    """Return delta H', which is zero and has no gradient if either color is gray."""
    both_chromatic = (c1.minimum(c2).detach() - 2 * _EPSILON**0.5).clamp(min=0).sign()
    return 2 * both_chromatic * (c1 * c2).sqrt() * (delta / 2).sin()


def _compute_hue_weight(hue: Tensor) -> Tensor:
    """T."""
    weight = torch.ones_like(hue)
    for harmonic, (amplitude, phase) in enumerate(_HUE_HARMONICS, 1):
        weight.add_((harmonic * hue).add_(radians(phase)).cos(), alpha=amplitude)
    return weight


def _compute_rotation_term(chroma: Tensor, hue: Tensor) -> Tensor:
    """R_T, which rotates the tolerance ellipses in the blue region."""
    # Far from blue the exponential would reach subnormal numbers, which are slow on a CPU.
    exponent = ((hue - radians(275)) / radians(25)).square().clamp(max=36)
    return -2 * _compute_chroma_factor(chroma) * (radians(60) * (-exponent).exp()).sin()
