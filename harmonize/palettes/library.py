"""A library of harmonious palettes, with the collection that it was mined from."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection
from harmonize.palettes.pair_model import FEATURE_COUNT, PairModel
from harmonize.palettes.palette import Palette
from harmonize.palettes.serialization import open_document, save_document
from harmonize.palettes.settings import MiningSettings
from harmonize.storage.weights import is_kind

_LIBRARY_KIND = "palette library"


@dataclass(frozen=True)
class PaletteGroup:
    """Items with similar colors, and their mean `palette`. Field names are keys in stored files."""

    palette: Palette
    count: int
    support: float
    """`count` as a fraction of the collection."""
    examples: tuple[int, ...]
    """Collection indices of the members nearest to the group's mean."""
    tags: tuple[str, ...]
    """Tags that are at least as frequent in the group as in the collection."""

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "PaletteGroup":
        colors, shares = fields["palette"]["colors"], fields["palette"]["shares"]
        palette = Palette(tuple(map(tuple, colors)), tuple(shares))
        examples, tags = tuple(fields["examples"]), tuple(fields["tags"])
        return PaletteGroup(palette, fields["count"], fields["support"], examples, tags)


@dataclass(frozen=True, eq=False)
class Library:
    groups: tuple[PaletteGroup, ...]
    """In descending order of size; never empty."""
    pair_model: PairModel | None
    collection: Collection
    settings: MiningSettings

    @cached_property
    def signatures(self) -> FloatArray:
        return _compute_signatures([group.palette for group in self.groups])

    def nearest(self, palette: Palette, predicate: Callable[[Palette], object] = bool) -> Palette:
        """The library palette most similar to `palette`, among those that satisfy `predicate`."""
        order = np.argsort(-self.signatures @ _compute_signatures([palette])[0], kind="stable")
        return next(filter(predicate, (self.groups[index].palette for index in order)))


def is_library(path: Path) -> bool:
    return is_kind(path, _LIBRARY_KIND)


def save_library(library: Library, path: Path) -> None:
    arrays, document = library.collection.to_document(path)
    if library.pair_model:
        arrays |= asdict(library.pair_model)
    metadata = {"groups": list(map(asdict, library.groups)), "settings": asdict(library.settings)}
    save_document(path, _LIBRARY_KIND, arrays, metadata | document)


def load_library(path: Path) -> Library:
    with open_document(path, _LIBRARY_KIND, "harmonize palette mine") as (arrays, document):
        groups = tuple(PaletteGroup.from_json(fields) for fields in document.pop("groups"))
        model = None
        if "coefficients" in arrays:
            coefficients = arrays.pop("coefficients").reshape(FEATURE_COUNT)
            model = PairModel(coefficients, arrays.pop("familiarity").reshape(len(fuzzy.NAMES)))
        settings = MiningSettings(**document.pop("settings"))
        return Library(groups, model, Collection.from_document(path, arrays, document), settings)


def _compute_signatures(palettes: Sequence[Palette]) -> FloatArray:
    histograms = [np.array(p.shares) @ fuzzy.compute_memberships(p.colors) for p in palettes]
    return fuzzy.compute_signatures(np.array(histograms))
