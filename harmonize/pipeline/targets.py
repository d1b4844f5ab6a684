"""Stage 2: the hue template or palette that each image is moved toward."""

from functools import lru_cache

import torch
from torch import Tensor

from harmonize.color.hex_colors import RGB
from harmonize.color.srgb import colors_to_tensor, disable_autocast
from harmonize.color.wheels import get_wheel
from harmonize.harmony.anchor import compute_hue_distribution, find_dominant_hue, fit_template
from harmonize.harmony.palette_mode import get_chromatic_hues
from harmonize.harmony.ramps import Ramps, select_distinct_colors
from harmonize.harmony.target import Target
from harmonize.media.thumbnail import THUMBNAIL_SIZE
from harmonize.palettes.extract import extract_palette
from harmonize.pipeline.analysis import Analysis
from harmonize.settings import Settings


@torch.no_grad()
def select_target(analysis: Analysis, settings: Settings) -> Target:
    if settings.library:
        thumbnail = analysis.subsample_map(analysis.thumbnails, THUMBNAIL_SIZE).cpu()
        nearest = settings.library.nearest(
            extract_palette(thumbnail), lambda palette: get_chromatic_hues(palette.colors)
        )
        settings = settings.with_palette(nearest.colors)
    with disable_autocast(analysis.thumbnails.device):
        wheel = get_wheel(settings.wheel)
        hues = compute_hue_distribution(analysis.statistics, analysis.weights, wheel)
        anchor = resolve_anchor(analysis, settings.anchor)
        mode_indices, template = fit_template(hues, settings.modes, anchor, wheel)
        ramps = _get_ramps(settings.palette, hues.device) if settings.palette else None
    flags = (settings.match == "color", settings.automatic)
    move_lightness, automatic = (hues.new_full((len(hues), 1, 1, 1), flag) for flag in flags)
    modes, palette = settings.modes, settings.palette
    return Target(template, move_lightness, automatic, ramps, palette, modes, mode_indices)


@lru_cache(maxsize=16)
def _get_ramps(palette: tuple[RGB, ...], device: torch.device) -> Ramps:
    with torch.inference_mode(False):
        return Ramps.from_palette(select_distinct_colors(colors_to_tensor(palette)).to(device))


def resolve_anchor(analysis: Analysis, anchor: float | str) -> Tensor | None:
    """Return the anchor hues (B,), or None for "auto", which is fitted with the mode."""
    if anchor == "auto":
        return None
    if anchor == "dominant":
        salient = analysis.subsample_map(analysis.attention.salient)
        return find_dominant_hue(analysis.statistics, salient)
    return analysis.weights.new_full((len(analysis.weights),), float(anchor))
