"""The items that are mined or ranked. Each is an image, a garment or a look of several garments."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.palettes import fuzzy
from harmonize.palettes.palette import Palette
from harmonize.palettes.serialization import open_document, save_document
from harmonize.storage.weights import Arrays

Indices = NDArray[np.intp]
INDEX_KIND = "palette index"
_CHUNK_SIZE = 1024  # the memberships of this many items fit in the CPU cache


@dataclass(frozen=True, slots=True)
class ItemPiece:
    """One garment or one whole image. `file` is the image's absolute path, or ""."""

    palette: Palette
    kind: str = ""
    file: str = ""
    cache_key: str = ""
    """Changes whenever extraction from `file` would return a different palette."""


@dataclass(frozen=True, slots=True)
class CollectionItem:
    name: str
    pieces: tuple[ItemPiece, ...]
    tags: tuple[str, ...] = ()
    source: str = ""
    """The absolute path of the image or table that defines the item."""


@dataclass(frozen=True, eq=False)
class Collection:
    """Items in columnar form, for vectorized scoring. Field names are keys in stored files."""

    names: list[str]
    tags: list[list[str]]
    sources: list[str]
    item_starts: Indices
    """The index of each item's first piece, followed by the piece count."""
    kinds: list[str]
    files: list[str]
    stamps: list[str]
    """The `cache_key` of each piece."""
    piece_starts: Indices
    """The index of each piece's first color, followed by the color count."""
    colors: NDArray[np.uint8]
    shares: FloatArray
    base_directory: str = ""

    @staticmethod
    def from_items(items: Iterable[CollectionItem]) -> "Collection":
        items = list(items)
        pieces = [piece for item in items for piece in item.pieces]
        colors = chain.from_iterable(color for piece in pieces for color in piece.palette.colors)
        return Collection(
            [item.name for item in items],
            [list(item.tags) for item in items],
            [item.source for item in items],
            np.cumsum([0, *(len(item.pieces) for item in items)]),
            [piece.kind for piece in pieces],
            [piece.file for piece in pieces],
            [piece.cache_key for piece in pieces],
            np.cumsum([0, *(len(piece.palette.colors) for piece in pieces)]),
            np.fromiter(colors, np.uint8).reshape(-1, 3),
            np.fromiter(chain.from_iterable(piece.palette.shares for piece in pieces), float),
        )

    @staticmethod
    def from_document(path: Path, arrays: Arrays, document: dict[str, Any]) -> "Collection":
        columns: dict[str, Any] = document | arrays
        loaded = Collection(**columns, base_directory=str(path.parent.resolve()))
        if not len(loaded.item_by_color) == len(loaded.colors) == len(loaded.shares):
            raise ValueError("piece_starts, colors and shares differ in length")
        return loaded

    def to_document(self, path: Path) -> tuple[Arrays, dict[str, Any]]:
        """Image paths are stored relative to `path`, so the file can move with its images."""
        start = path.parent.resolve()
        rebase_path = cache(lambda path: os.path.relpath(Path(self.base_directory, path), start))

        def make_relative(file: str) -> str:
            directory, name = os.path.split(file)
            return file and f"{rebase_path(directory)}/{name}"

        array_keys = ("item_starts", "piece_starts", "colors", "shares")
        document = {key: getattr(self, key) for key in ("names", "tags", "kinds", "stamps")}
        document |= {key: [*map(make_relative, getattr(self, key))] for key in ("sources", "files")}
        return {key: getattr(self, key) for key in array_keys}, document

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[CollectionItem]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> CollectionItem:
        pieces = tuple(map(self._get_piece, range(*self.item_starts[index : index + 2])))
        source = self._make_absolute(self.sources[index])
        return CollectionItem(self.names[index], pieces, tuple(self.tags[index]), source)

    @cached_property
    def piece_by_color(self) -> Indices:
        return np.arange(len(self.kinds)).repeat(np.diff(self.piece_starts))

    @cached_property
    def item_by_piece(self) -> Indices:
        return np.arange(len(self)).repeat(np.diff(self.item_starts))

    @cached_property
    def item_by_color(self) -> Indices:
        return self.item_by_piece[self.piece_by_color]

    def compute_color_weights(self, get_weight: Callable[[str], float]) -> FloatArray:
        """Each color's share of its piece, times `get_weight(kind)` of that piece."""
        return self.shares * np.array([*map(cache(get_weight), self.kinds)])[self.piece_by_color]

    def compute_histograms(self, color_weights: FloatArray) -> FloatArray:
        """The weighted sum of each item's fuzzy memberships, shape (N, 93)."""
        histograms = np.empty((len(self), len(fuzzy.NAMES)), np.float32)
        color_starts = self.piece_starts[self.item_starts]
        for first in range(0, len(self), _CHUNK_SIZE):
            starts = color_starts[first : first + _CHUNK_SIZE + 1]
            span = slice(starts[0], starts[-1])
            weighted = fuzzy.compute_memberships(self.colors[span])
            weighted *= color_weights[span, None].astype(np.float32)
            offsets = starts[:-1] - starts[0]
            histograms[first : first + _CHUNK_SIZE] = np.add.reduceat(weighted, offsets)
        return histograms

    def _get_piece(self, index: int) -> ItemPiece:
        span = slice(*self.piece_starts[index : index + 2])
        colors, shares = self.colors[span].tolist(), self.shares[span].tolist()
        palette = Palette(tuple(map(tuple, colors)), tuple(shares))
        file = self._make_absolute(self.files[index])
        return ItemPiece(palette, self.kinds[index], file, self.stamps[index])

    def _make_absolute(self, file: str) -> str:
        return file and os.path.normpath(os.path.join(self.base_directory, file))  # noqa: PTH118 - faster


def save_index(collection: Collection, path: Path) -> None:
    save_document(path, INDEX_KIND, *collection.to_document(path))


def load_index(path: Path) -> Collection:
    with open_document(path, INDEX_KIND, "harmonize palette index") as (arrays, document):
        return Collection.from_document(path, arrays, document)
