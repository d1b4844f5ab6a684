"""Converts a palette to a mode with a narrow sector at each of its hues."""

from collections.abc import Sequence

from harmonize.color.hex_colors import RGB, rgb_to_hue
from harmonize.harmony.mode import MAX_SECTORS, Mode, Sector

SECTOR_WIDTH = 14.0
MIN_CHANNEL_RANGE = 20
"""A color whose channels span fewer 8-bit levels than this is neutral."""


def get_chromatic_hues(palette: Sequence[RGB]) -> dict[RGB, float]:
    """Map each non-neutral color of `palette` to its hue."""
    return {c: rgb_to_hue(c) or 0.0 for c in palette if max(c) - min(c) >= MIN_CHANNEL_RANGE}


def palette_to_mode(palette: Sequence[RGB]) -> tuple[Mode, float]:
    """Return the mode and its anchor, the first hue. `palette` needs a non-neutral color."""
    hues = list(get_chromatic_hues(palette).values())
    centers = [(hue - hues[0]) % 360 for hue in hues]
    spans = [(c, c) for c in centers] if len(hues) <= MAX_SECTORS else _group_hues(sorted(centers))
    sectors = (Sector((start + end) / 2, end - start + SECTOR_WIDTH) for start, end in spans)
    return Mode("palette", tuple(sectors)), hues[0]


def _group_hues(centers: list[float]) -> list[tuple[float, float]]:
    """Group sorted `centers` into `MAX_SECTORS` ranges by splitting at the widest gaps."""
    gaps = sorted(range(1, len(centers)), key=lambda i: centers[i - 1] - centers[i])
    starts = [0, *sorted(gaps[: MAX_SECTORS - 1])]
    return [(centers[a], centers[b - 1]) for a, b in zip(starts, [*starts[1:], 0], strict=True)]
