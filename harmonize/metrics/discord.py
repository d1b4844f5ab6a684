"""Metrics of the distance to a hue template, and of the side effects of reducing it.

Each metric is (B,), and NaN for an image without applicable pixels.
"""

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.harmony.template import NEUTRAL_CHROMA, Template

_BORDER_MARGIN = 5.0  # degrees around a sector border in which a hue counts as neither side
_MIN_CHROMA = 10.0


def compute_removed_discord(
    old: Colors, new: Colors, template: Template, weights: Tensor | float = 1.0
) -> Tensor:
    """The fraction of discord (chroma times degrees to `template`) that was removed."""
    maps = (
        weights * (colors.chroma - NEUTRAL_CHROMA).relu() * template.distance(colors.hue).relu()
        for colors in (old, new)
    )
    old_discord, new_discord = (discord.sum((1, 2, 3)) for discord in maps)
    return torch.where(old_discord > 0, 1 - new_discord / old_discord, torch.nan)


def measure_side_effects(
    old: Colors, new: Colors, template: Template, difference: Tensor
) -> dict[str, Tensor]:
    """`lightness` and `chroma_kept` of pixels outside `template`, and `spill` of those inside.

    `difference` is the delta E00 of each pixel.
    """
    distance = template.distance(old.hue)
    outside = (distance > _BORDER_MARGIN) & (old.chroma > _MIN_CHROMA)
    inside = (distance < -_BORDER_MARGIN) | (old.chroma < NEUTRAL_CHROMA)
    return {
        "lightness": compute_masked_mean((new.lab[:, :1] - old.lab[:, :1]).abs(), outside),
        "chroma_kept": compute_masked_mean((new.chroma / old.chroma).clamp(max=1), outside),
        "spill": compute_masked_mean(difference, inside),
    }


def compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` where `mask` is true, per image; both are (B, 1, H, W)."""
    return (values * mask).sum((1, 2, 3)) / mask.sum((1, 2, 3))
