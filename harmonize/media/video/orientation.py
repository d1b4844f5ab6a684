"""The 90-degree rotations and flips that a video's display matrix specifies."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harmonize.media.raster import Pixels


@dataclass(frozen=True)
class Orientation:
    transposed: bool = False
    steps: tuple[int, int] = (1, 1)  # upright (row, column) steps; -1 flips the axis

    @classmethod
    def from_display_matrix(cls, display_matrix: bytes) -> Self:
        """Approximate a matrix that displays pixel (p, q) at x = a p + c q, y = b p + d q."""
        a, b, _, c, d, *_ = np.frombuffer(display_matrix, np.int32).tolist()
        transposed = abs(b) > abs(a)
        y_scale, x_scale = (b, c) if transposed else (d, a)
        return cls(transposed, (-1 if y_scale < 0 else 1, -1 if x_scale < 0 else 1))

    def to_upright(self, stored: Pixels) -> Pixels:
        """Return a view of (H, W, ...) `stored` in display orientation."""
        transposed = np.swapaxes(stored, 0, 1) if self.transposed else stored
        return transposed[:: self.steps[0], :: self.steps[1]]

    def to_stored(self, upright: Pixels) -> Pixels:
        """Return a view of (H, W, ...) `upright` in storage orientation."""
        flipped = upright[:: self.steps[0], :: self.steps[1]]
        return np.swapaxes(flipped, 0, 1) if self.transposed else flipped
