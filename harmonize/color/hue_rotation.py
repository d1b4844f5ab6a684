"""Hue rotation that preserves luminance, and chroma as far as the gamut allows."""

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import get_channel_extremes, hue_to_srgb
from harmonize.color.lab import lab_to_chroma, lightness_to_luminance, linear_to_lab
from harmonize.color.srgb import linear_to_luminance, linear_to_srgb, srgb_to_linear

_ITERATION_COUNT = 2
_EPSILON = 1e-6


def compute_gamut_headroom(rgb: Tensor, gray: Tensor) -> Tensor:
    """Return the largest factor on `rgb - gray` that keeps the color inside the RGB cube."""
    low, high = get_channel_extremes(rgb)
    return torch.minimum(_divide_clamped(gray, gray - low), _divide_clamped(1 - gray, high - gray))


def clip_to_gamut(linear: Tensor, gray: Tensor) -> Tensor:
    """Move `linear` toward its luminance `gray` by the minimum that fits the RGB cube."""
    return torch.lerp(gray, linear, compute_gamut_headroom(linear, gray).clamp(max=1))


def rotate_hue(
    colors: Colors, shift: Tensor, gain: Tensor | float = 1.0, lightness: Tensor | None = None
) -> Tensor:
    """Return linear sRGB with the HSV hue rotated by `shift` degrees and C*ab scaled by `gain`.

    `lightness` is added to L*. Without it, luminance is preserved.
    Hue, luminance and chroma are defined in three different spaces, so there is no closed form. The
    minimum and maximum channel are solved iteratively at the new hue. Luminance and gamut are
    enforced last, so they hold exactly.
    """
    gray, target_chroma = linear_to_luminance(colors.linear), colors.chroma * gain
    if lightness is not None:
        old, new = colors.lab[..., :1, :, :], (colors.lab[..., :1, :, :] + lightness).clamp(0, 100)
        gray = (gray + lightness_to_luminance(new) - lightness_to_luminance(old)).clamp(0, 1)
    encoded_gray = linear_to_srgb(gray)
    saturated = hue_to_srgb(colors.hue + shift)

    def match_luminance(low: Tensor, high: Tensor) -> Tensor:
        color = srgb_to_linear(torch.lerp(low, high, saturated))
        return color * ((gray + _EPSILON) / (linear_to_luminance(color) + _EPSILON))

    linear = match_luminance(*get_channel_extremes(colors.rgb))
    for _ in range(_ITERATION_COUNT):
        low, high = (linear_to_srgb(x) - encoded_gray for x in get_channel_extremes(linear))
        scale = (target_chroma + 0.01) / (lab_to_chroma(linear_to_lab(linear)) + 0.01)
        scale = scale.minimum(_divide_clamped(1 - encoded_gray, high))
        low, high = encoded_gray + scale * low, encoded_gray + scale * high
        linear = match_luminance(low.clamp(min=0), high)
    return clip_to_gamut(linear, gray)


def _divide_clamped(limit: Tensor, extent: Tensor) -> Tensor:
    return (limit.clamp(min=0) + _EPSILON) / (extent.clamp(min=0) + _EPSILON)
