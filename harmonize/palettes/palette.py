"""The `Palette` type, and reduction of a palette to fewer colors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.color.hex_colors import RGB


@dataclass(frozen=True)
class Palette:
    """`colors` in descending order of their `shares`, which sum to 1."""

    colors: tuple[RGB, ...]
    shares: tuple[float, ...]

    @staticmethod
    def from_colors(colors: NDArray[np.generic], weights: FloatArray) -> "Palette":
        """`colors` has shape (N, 3) and range 0 to 255. Colors with weight 0 are omitted."""
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        rounded = np.rint(colors[order].astype(float)).astype(int).tolist()
        shares = weights[order].astype(float)
        return Palette(tuple(map(tuple, rounded)), tuple((shares / shares.sum()).tolist()))

    @staticmethod
    def from_uniform_colors(*colors: RGB) -> "Palette":
        return Palette(colors, (1 / len(colors),) * len(colors))


def reduce_shares(
    shares: FloatArray,
    distances: FloatArray,
    radius: FloatArray | float,
    min_share: FloatArray | float,
    count: int,
) -> FloatArray:
    """Keep at most `count` colors, and add each removed color's share to the nearest kept one.

    A color is also removed if another is within `radius`, or if its share is below `min_share`.
    Colors are selected, never averaged, because an average may not occur in the image.
    """
    merged = shares.copy()
    candidates = np.where((shares > 0) & ~np.eye(len(shares), dtype=bool), distances, np.inf)
    while (remaining_count := np.count_nonzero(merged)) > 1:
        min_distances = candidates.min(1)
        is_removable = (merged > 0) & ((min_distances < radius) | (merged < min_share))
        if not is_removable.any():
            if remaining_count <= count:
                break
            is_removable = merged > 0
        # Least squares implies a square root. The cube root favors small accents over shades.
        removed = np.where(is_removable, np.cbrt(merged) * min_distances, np.inf).argmin()
        merged[candidates[removed].argmin()] += merged[removed]
        merged[removed], candidates[:, removed] = 0, np.inf
    targets = np.where(merged > 0, distances, np.inf).argmin(1)
    return np.bincount(targets, shares, len(shares)).astype(float)
