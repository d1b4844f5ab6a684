"""JSON data for the page's hue wheel. Angles are in degrees on the selected wheel."""

import numpy as np
import torch

from harmonize.color.hex_colors import rgb_to_hex
from harmonize.color.hue import hue_to_srgb, subtract_hues
from harmonize.color.wheels import get_wheel
from harmonize.harmony.color_statistics import ColorStatistics, compute_hue_histogram
from harmonize.media import Frame
from harmonize.media.tensors import tensor_to_pixels
from harmonize.media.thumbnail import STATISTICS_SIZE, make_thumbnail
from harmonize.pipeline.fitting import FittedTransform
from harmonize.settings import Settings

_BIN_DEGREES, _SMOOTHING_DEGREES = 2, 3.5
_RING_MIN, _RING_MAX = 0.22, 0.96
"""The range of sRGB channel values; a fully saturated ring would distract from the image."""


def describe_ring(wheel: str) -> dict[str, object]:
    """Return the HSV hue and the display color of each integer angle."""
    hues = get_wheel(wheel).angle_to_hue(torch.arange(360.0)) % 360
    rgb = _RING_MIN + (_RING_MAX - _RING_MIN) * hue_to_srgb(hues.view(1, 1, 1, -1))
    return {
        "hues": [round(hue, 1) % 360 for hue in hues.tolist()],
        "colors": list(map(rgb_to_hex, tensor_to_pixels(rgb, np.dtype(np.uint8))[0].tolist())),
    }


def describe_harmony(fitted: FittedTransform, settings: Settings) -> dict[str, object]:
    """Return the selected target, and the settings whose defaults depend on other settings."""
    mode, anchor = fitted.target.modes[0], fitted.target.anchors[0]
    return {
        "mode": mode.name,
        "anchor": anchor,
        "wheel": settings.wheel,
        "angle": get_wheel(settings.wheel).hue_to_angle(torch.tensor([anchor])).item() % 360,
        "sectors": [sector._asdict() for sector in mode.sectors],
        "strength": settings.strength,
        "neutral": settings.neutral,
        "match": settings.match,
        "protect": sorted(settings.protect),
        "graphic": bool(fitted.graphic.item()),
    }


def compute_histograms(before: Frame, after: Frame, wheel: str) -> dict[str, list[int]]:
    """Return chroma by angle, from 0 to 100. A square root scale keeps small peaks visible."""
    distances = subtract_hues(torch.arange(0.0, 360, _BIN_DEGREES)[:, None], torch.arange(360.0))
    kernel = torch.exp(-0.5 * (distances / _SMOOTHING_DEGREES).clamp(-6, 6).square())
    sums = torch.empty(2, len(kernel))
    for index, frame in enumerate((before, after)):
        statistics = ColorStatistics.from_image(make_thumbnail(frame, STATISTICS_SIZE))
        angles = get_wheel(wheel).hue_to_angle(statistics.hue)
        sums[index] = kernel @ compute_hue_histogram(angles, statistics.excess_chroma).flatten()
    heights = (100 * (sums / sums.max().clamp(min=1e-6)).sqrt()).round().int()
    return dict(zip(("before", "after"), heights.tolist(), strict=True))
