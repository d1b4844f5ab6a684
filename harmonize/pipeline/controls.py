"""The user's controls, applied to a fitted transform."""

from dataclasses import replace

import torch
from torch import Tensor

from harmonize.color.hue import srgb_to_hue, subtract_hues
from harmonize.color.srgb import colors_to_tensor, get_constant
from harmonize.harmony.target import Target
from harmonize.media.thumbnail import THUMBNAIL_SIZE
from harmonize.palettes.dominant_colors import find_backgrounds
from harmonize.pipeline.analysis import Analysis
from harmonize.settings import Settings
from harmonize.transforms.base import ColorTransform, ComposedTransform, Step
from harmonize.transforms.hue_chroma import HueChromaTransform
from harmonize.transforms.hue_chroma_grid import get_grid_hues
from harmonize.transforms.pinned_color import HUE_START, PinnedColor, PinResiduals


def apply_sector_controls(
    transform: HueChromaTransform, target: Target, settings: Settings
) -> HueChromaTransform:
    """Apply `strength`, `saturation` and, for a palette, `width`."""
    template = target.template
    if target.ramps and settings.widths:
        # A ramp has one hue. A width lets each color keep that much of its own.
        hues = transform.compute_result_hues().mean(1, keepdim=True)
        nearest = subtract_hues(hues, template.centers).abs().argmin(1, keepdim=True)
        limit = template.half_widths.take_along_dim(nearest, 1)
        shift = subtract_hues(get_grid_hues(hues.device), hues).clamp(-limit, limit)
        transform = replace(transform, shift=transform.shift + shift)
    transform = transform.scale_strength(settings.strength)
    if not settings.saturation:
        return transform
    factors = get_constant(settings.saturation, torch.float32, transform.shift.device)
    factors = 1 + settings.strength * (factors.view(1, -1, 1, 1) - 1)
    return transform.scale_saturation(template, factors)


def fit_pin_steps(
    base: ColorTransform | None, analysis: Analysis, target: Target, settings: Settings
) -> tuple[Step, ...]:
    """Return the steps for `map` and `keep`, which override everything before them."""
    if not settings.pins:
        return ()
    thumbnail = analysis.subsample_map(analysis.thumbnails, THUMBNAIL_SIZE).cpu()
    sources, results = get_pin_colors(settings)
    every_hue_changes = target.ramps or settings.look or settings.saturation
    pins = []
    for source, result in zip(sources.split(1, 3), results.split(1, 3), strict=True):
        hue = srgb_to_hue(source).to(analysis.thumbnails)
        hue_changes = bool(every_hue_changes or target.template.distance(hue) > -HUE_START)
        with_hue = hue_changes or not source.equal(result)
        pins.append(PinnedColor(source, result, with_hue, source.new_zeros(0, 2, 3, 1, 1)))
    without_edges = ComposedTransform(base, tuple(pins))
    steps: list[Step] = [
        pin.fit_edges(colors_to_tensor(find_backgrounds(pin.source, thumbnail)), without_edges)
        for pin in pins
    ]
    if len(pins) > 1:  # one color's edge may run through another
        steps += [replace(pin, with_hue=False) for pin in pins]
    if settings.color_map:
        steps.append(PinResiduals.fit(sources, results, ComposedTransform(base, tuple(steps))))
    return tuple(steps)


def get_pin_colors(settings: Settings) -> tuple[Tensor, Tensor]:
    """Return the pinned colors and their results at `strength`, as sRGB (1, 3, 1, N)."""
    sources, results = (colors_to_tensor(x) for x in zip(*settings.pins, strict=True))
    return sources, sources.lerp(results, settings.strength)
