"""Rated items, and the extractor of their feature sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from torch import Tensor
from torch.nn.functional import interpolate

from harmonize import media
from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.media.tensors import to_display_srgb
from harmonize.metrics.fsim import downsample_for_viewing
from harmonize.ratings.features import color, quality, theme

InputKind = Literal["images", "pairs", "themes", "rows"]

_INPUT_KINDS: dict[str, InputKind] = {
    "quality": "pairs",
    "color": "images",
    "theme": "themes",
    "columns": "rows",
}

_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True)
class Item:
    """A rated or scored input: an image, an image pair, a theme, or a table row."""

    name: str
    image: Path | None = None
    reference: Path | None = None
    colors: theme.Theme = ()
    cells: tuple[float, ...] = ()


@dataclass(frozen=True)
class FeatureExtractor:
    sets: tuple[str, ...]
    columns: tuple[str, ...] = ()
    """The table columns of the feature set "columns"."""

    def __post_init__(self) -> None:
        is_single_set = len(self.sets) == 1 and self.sets[0] in _INPUT_KINDS
        if not is_single_set and sorted(self.sets) != ["color", "quality"]:
            raise HarmonizeError(
                f"{','.join(self.sets)}: no such features. "
                f"Choose one of {', '.join(_INPUT_KINDS)}, or quality,color."
            )

    @property
    def kind(self) -> InputKind:
        return next(kind for name, kind in _INPUT_KINDS.items() if name in self.sets)

    @property
    def names(self) -> tuple[str, ...]:
        if self.kind == "themes":
            return theme.get_feature_names()
        by_set = {"color": color.FEATURE_NAMES, "quality": quality.FEATURE_NAMES}
        return tuple(name for key in self.sets for name in by_set.get(key, self.columns))

    @property
    def families(self) -> dict[str, list[int]]:
        """Column indices by family. A family's features are redundant, so are explained jointly."""
        families: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            families.setdefault(self.get_family(name), []).append(index)
        return families

    def get_family(self, feature_name: str) -> str:
        return feature_name.split(":")[0] if self.kind == "themes" else feature_name

    def extract(self, items: Sequence[Item], max_pixels: int = media.MAX_PIXELS) -> FloatArray:
        """Return shape (len(items), len(self.names))."""
        if self.kind == "themes":
            return theme.compute_theme_features([item.colors for item in items])
        if self.kind == "rows":
            return np.array([item.cells for item in items])
        return np.array([self._extract_from_image(item, max_pixels) for item in items])

    def _extract_from_image(self, item: Item, max_pixels: int) -> FloatArray:
        def read_frame(path: Path | None) -> media.Frame:
            if path is None:
                raise HarmonizeError(f"{item.name}: no reference image has this name.")
            return media.read(path, max_pixels).frames[0]

        image, vectors = read_frame(item.image), {}
        if "color" in self.sets:
            vectors["color"] = color.compute_color_features(image)
        if "quality" in self.sets:
            pair = _align_pair([read_frame(item.reference), image], item)
            vectors["quality"] = quality.compute_quality_features(*pair)
        return np.concatenate([vectors[name] for name in self.sets])


def _align_pair(frames: Sequence[media.Frame], item: Item) -> list[Tensor]:
    """Downsample a reference and its image to viewing scale, then to the smaller size."""
    (height, width), (rows, columns) = (frame.color.shape[:2] for frame in frames)
    if abs(columns / rows * height / width - 1) > _ASPECT_TOLERANCE:
        raise HarmonizeError(
            f"{item.image}: it is {columns} x {rows}, but its reference {item.reference} is "
            f"{width} x {height}. Use two images with the same aspect ratio."
        )
    pair = [downsample_for_viewing(to_display_srgb(x.color, x.alpha, x.space)) for x in frames]
    size = min(tensor.shape[-2:] for tensor in pair)
    return [interpolate(tensor, size, mode="bilinear", antialias=True) for tensor in pair]
