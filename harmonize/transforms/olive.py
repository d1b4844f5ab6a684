"""Keeps a hue shift from turning dark colors olive, which is what a dark yellow looks like."""

from dataclasses import replace

import torch
from torch import Tensor

from harmonize.color.falloff import compute_falloff
from harmonize.color.hue import subtract_hues
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import LEVEL_COUNT, get_grid_chromas, get_grid_hues

CENTER_HUE, HALF_WIDTH = 61.0, 20.0
"""The HSV hues that are olive when dark, with a margin."""
MAX_CHROMA = 12.5
"""The C*ab up to which they pass for a warm gray."""
MIN_STOP, MAX_STOP = 7.0, 16.0
"""Degrees that a muted and a vivid color may stop short of the template."""


def avoid_olive(transform: HueChromaTransform, weight: Tensor) -> HueChromaTransform:
    """Stop dark colors at brown or green where that is near their target, and mute the others.

    `transform` has one lightness level. `weight`, (B, 1, 1, 1), is 0 to leave an image as it is.
    """
    shift, device = transform.shift, weight.device
    hues, chromas = get_grid_hues(device), get_grid_chromas(device)
    is_dark = weight * (torch.arange(LEVEL_COUNT, device=device) < LEVEL_COUNT - 1).view(-1, 1, 1)
    offset = subtract_hues(hues + shift, CENTER_HUE)
    inside = compute_falloff(offset.abs(), HALF_WIDTH - 3, HALF_WIDTH)
    depth = (HALF_WIDTH + shift.sign() * offset).relu().minimum(shift.abs())
    max_depth = MIN_STOP + (MAX_STOP - MIN_STOP) * (1 - compute_falloff(chromas, 20, 55))
    stopped = compute_falloff(HALF_WIDTH + shift.sign() * offset - max_depth, 0, 4)
    muted = inside * (1 - stopped) * (shift.abs() / 10).clamp(max=1)
    return replace(
        transform,
        shift=shift - is_dark * stopped * depth * shift.sign(),
        log_gain=is_dark * muted * (MAX_CHROMA / chromas).log().clamp(max=0),
    )
