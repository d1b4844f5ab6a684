"""Hue shift limits that keep memory colors (skin, foliage, sky) plausible."""

import torch
from torch import Tensor

from harmonize.color.hue import subtract_hues

MAX_HUE_SHIFT = 50.0
MEMORY_COLORS = (
    (0.0, 48.0),  # skin, wood, sand and bread
    (60.0, 150.0),  # foliage
    (202.0, 235.0),  # sky and water
)
"""Ranges of HSV hue. A hue may shift within its range, but not out of it."""
RED_HUE, MAX_RED_SHIFT = 5.0, 15.0
"""Red is darker than orange, so a larger shift at constant luminance makes it brown."""


def compute_hue_shift_limits(hue: Tensor) -> tuple[Tensor, Tensor]:
    """Return the maximum downward and upward shift in degrees; both are continuous in `hue`."""
    down = up = torch.full_like(hue, MAX_HUE_SHIFT)
    for start, end in MEMORY_COLORS:
        down = down.minimum(subtract_hues(hue, start).abs())
        up = up.minimum(subtract_hues(hue, end).abs())
    return down, up.minimum(MAX_RED_SHIFT + subtract_hues(hue, RED_HUE).abs() / 2)
