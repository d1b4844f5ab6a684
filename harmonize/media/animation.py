"""Delta encoding of animations: each frame is stored as the rectangle that changed.

The encoders of libvips and Pillow merge identical frames, which changes the frame count.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from harmonize.media.raster import Raster


def find_bounding_box(mask: NDArray[np.bool_], alignment: int = 1) -> tuple[slice, slice]:
    """Row and column slices that enclose the true values of `mask`; one pixel if it has none."""

    def find_span(occupied: NDArray[np.bool_]) -> slice:
        indices = np.flatnonzero(occupied).tolist() or [0]
        return slice(indices[0] - indices[0] % alignment, indices[-1] + 1)

    return find_span(np.any(mask, axis=1)), find_span(np.any(mask, axis=0))


def iter_patches(rasters: list[Raster], alignment: int = 1) -> Iterator[tuple[int, int, Raster]]:
    """Yield the left offset, top offset and pixels of each frame's changed rectangle."""
    yield 0, 0, rasters[0]
    for previous, raster in pairwise(rasters):
        changed = np.any(previous.interleave_alpha() != raster.interleave_alpha(), axis=-1)
        box = find_bounding_box(changed, alignment)
        alpha = None if raster.alpha is None else raster.alpha[box]
        yield box[1].start, box[0].start, replace(raster, samples=raster.samples[box], alpha=alpha)
