"""HSV hue in degrees, and circular arithmetic."""

import torch
from torch import Tensor

from harmonize.color.srgb import get_constant


def subtract_hues(a: Tensor, b: Tensor | float) -> Tensor:
    """Return the signed shortest angle from hue `b` to hue `a`, in [-180, 180)."""
    difference = a - b
    return difference - 360 * torch.floor(difference / 360 + 0.5)


def get_channel_extremes(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """Return the minimum and the maximum channel, each (..., 1, H, W)."""
    red, green, blue = rgb.split(1, -3)
    return red.minimum(green).minimum(blue), red.maximum(green).maximum(blue)


def compute_channel_range(rgb: Tensor) -> Tensor:
    """Return the largest minus the smallest channel, (..., 1, H, W)."""
    low, high = get_channel_extremes(rgb)
    return high - low


def srgb_to_hue(rgb: Tensor) -> Tensor:
    """Return the HSV hue, (..., 1, H, W) in [0, 360]; 0 for grays.

    The gradient grows as 1 / chroma toward gray, so a loss on hue must be weighted by chroma.
    """
    red, green, blue = rgb.split(1, -3)
    low, high = get_channel_extremes(rgb)
    # Distance from red along the hue hexagon, in sixths; the half past cyan is symmetric.
    from_red = ((high - red) + (green - low) + (blue - low)) / (high - low).clamp(min=1e-6)
    return 60 * torch.where(green >= blue, from_red, 6 - from_red)


def hue_to_srgb(hue: Tensor) -> Tensor:
    """Return the fully saturated color of each hue: (..., 1, H, W) to (..., 3, H, W)."""
    primaries = get_constant((0, 120, 240), hue.dtype, hue.device).view(3, 1, 1)
    return (2 - subtract_hues(hue, primaries).abs() / 60).clamp(0, 1)
