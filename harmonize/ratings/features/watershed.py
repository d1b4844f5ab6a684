"""Watershed basins of a grayscale image. Uses only NumPy, so `score` needs no extra."""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]


def compute_basin_areas(gray: NDArray[np.uint8]) -> Labels:
    """Return the pixel count of each regional minimum's basin, with 4-connectivity."""
    # A plateau drains as a whole, toward its lowest neighbor.
    plateaus = _label_plateaus(gray)
    keys = gray.astype(np.intp) * gray.size + plateaus
    padded = np.pad(keys, 1, mode="edge")
    neighbors = [keys, padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    lowest = 256 * gray.size + np.arange(plateaus.max() + 1)
    np.minimum.at(lowest, plateaus.ravel(), np.minimum.reduce(neighbors).ravel())
    areas = np.bincount(_find_roots(lowest % gray.size)[plateaus].ravel())
    return areas[areas > 0]


def _label_plateaus(gray: NDArray[np.uint8]) -> Labels:
    """Label the connected regions of equal value, by merging vertically adjacent row runs."""
    starts = np.ones(gray.shape, bool)
    starts[:, 1:] = gray[:, 1:] != gray[:, :-1]
    runs = starts.cumsum().reshape(gray.shape) - 1
    equal_above = gray[1:] == gray[:-1]
    upper, lower = runs[:-1][equal_above], runs[1:][equal_above]
    labels = np.arange(runs.max() + 1)
    while (unmerged := upper != lower).any():
        upper, lower = upper[unmerged], lower[unmerged]
        np.minimum.at(labels, np.maximum(upper, lower), np.minimum(upper, lower))
        labels = _find_roots(labels)
        upper, lower = labels[upper], labels[lower]
    return labels[runs]


def _find_roots(pointers: Labels) -> Labels:
    """Follow each chain of `pointers` to its root, by pointer jumping."""
    while not np.array_equal(next_pointers := pointers[pointers], pointers):
        pointers = next_pointers
    return pointers
