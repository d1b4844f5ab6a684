"""A smooth threshold."""

from torch import Tensor


def compute_falloff(value: Tensor, start: float, end: float) -> Tensor:
    """Return a smoothstep from 1 at `start` to 0 at `end`."""
    remaining = ((end - value) / (end - start)).clamp(0, 1)
    return remaining * remaining * (3 - 2 * remaining)
