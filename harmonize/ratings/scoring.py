"""Scores new items, and attributes each score to its features."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch

from harmonize.color.hex_colors import rgb_to_hex
from harmonize.media import MAX_PIXELS
from harmonize.metrics.harmony import compute_moon_spencer
from harmonize.ratings.equation37 import PHOTO_STATISTICS, build_equation37_steps
from harmonize.ratings.features.color import FEATURE_NAMES
from harmonize.ratings.features.sets import FeatureExtractor, Item
from harmonize.ratings.features.theme import Theme, themes_to_colors
from harmonize.ratings.model import Model, ValidationScore

_LOW, _MEAN, _HIGH = np.array([PHOTO_STATISTICS.get(name, (0, 0, 0)) for name in FEATURE_NAMES]).T

EQUATION_37 = Model(
    "equation37",
    FeatureExtractor(("color",)),
    build_equation37_steps(_LOW, _HIGH),
    _MEAN,
    "harmony, from -2 to 2",
    ValidationScore(-0.12, "the rated beauty of 469 OASIS photographs"),
)


class MoonSpencer:
    """The mean order of all pairs of a theme's colors."""

    name = "moon-spencer"
    target_description = "order, from 0 to 1"
    validation = ValidationScore(-0.07, "people's ratings of 2,099 five-color themes")
    lower_is_better = False


MOON_SPENCER = MoonSpencer()


@dataclass(frozen=True)
class ScoredItem:
    name: str
    score: float
    drivers: dict[str, float]
    """The contribution of each feature family to `score`, largest magnitude first."""


def score(item: Item, model: Model | MoonSpencer, max_pixels: int = MAX_PIXELS) -> ScoredItem:
    if isinstance(model, Model):
        rows = model.extractor.extract([item], max_pixels)
        value, drivers = model.predict(rows).item(), model.compute_drivers(rows[0])
    else:
        value, drivers = _score_moon_spencer(item.colors)
    ranked = sorted(drivers.items(), key=lambda driver: -abs(driver[1]))
    return ScoredItem(item.name, value, {name: delta for name, delta in ranked if delta})


def _score_moon_spencer(colors: Theme) -> tuple[float, dict[str, float]]:
    """The drivers are the color pairs, each measured from the midpoint of the scale."""
    pairs: list[Theme] = list(combinations(colors, 2)) or [colors * 2]
    lab = themes_to_colors(pairs).lab[:, :, 0]
    orders = compute_moon_spencer(lab, torch.ones_like(lab[:, 0])).tolist()
    drivers: dict[str, float] = {}
    for pair, order in zip(pairs, orders, strict=True):
        name = " with ".join(map(rgb_to_hex, pair))
        drivers[name] = drivers.get(name, 0) + (order - 0.5) / len(pairs)
    return sum(orders) / len(pairs), drivers
