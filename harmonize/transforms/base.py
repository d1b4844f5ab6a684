"""The `ColorTransform` protocol, and composition with further steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff

NEUTRAL_MAX_CHROMA = 30.0
"""The C*ab up to which `neutral=1` leaves colors unchanged."""


class ColorTransform(Protocol):
    @property
    def pointwise(self) -> bool:
        """Whether the result depends on color alone, so that it can be baked into a LUT."""
        return True

    def __call__(self, colors: Colors) -> Tensor:
        """Map sRGB colors (B or 1, 3, H, W) to linear sRGB (B, 3, H, W)."""


Step = Callable[[Colors, Tensor], Tensor]
"""Maps the input colors and the linear result so far to a new linear result."""


@dataclass(frozen=True)
class ComposedTransform(ColorTransform):
    base: ColorTransform | None
    """None is the identity."""
    steps: tuple[Step, ...]

    @property
    def pointwise(self) -> bool:
        return self.base is None or self.base.pointwise

    def __call__(self, colors: Colors) -> Tensor:
        linear = self.base(colors) if self.base else colors.linear
        for step in self.steps:
            linear = step(colors, linear)
        return linear


def make_neutral_step(amount: float) -> Step:
    max_chroma = amount * NEUTRAL_MAX_CHROMA

    def restore_neutrals(colors: Colors, linear: Tensor) -> Tensor:
        return linear.lerp(
            colors.linear, compute_falloff(colors.chroma, max_chroma, 2 * max_chroma)
        )

    return restore_neutrals
