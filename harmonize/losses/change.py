"""The input of every loss."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from harmonize.harmony.color_statistics import ColorStatistics
from harmonize.harmony.template import Template


@dataclass(frozen=True)
class Change:
    """sRGB images, (B, 3, H, W), and the target template. Color conversions are cached."""

    before: Tensor
    after: Tensor
    template: Template
    weights: Tensor | float = 1.0
    """The paper's w, (B, 1, H, W)."""
    tolerance: Tensor | float = 1.0
    """The paper's s, (B, 1, H, W)."""

    move_lightness: Tensor | float = 1.0
    """As in `Target`."""
    keep_memory_colors: Tensor | float = 0.0
    """As in `Target`."""
    assigned: Tensor | None = None
    """For a palette, `before` under the uncorrected assignment."""

    @cached_property
    def old(self) -> ColorStatistics:
        return ColorStatistics.from_image(self.before)

    @cached_property
    def new(self) -> ColorStatistics:
        return ColorStatistics.from_image(self.after)

    @cached_property
    def discord(self) -> Tensor:
        """Degrees by which each pixel of `before` is outside the template."""
        return self.template.distance(self.old.hue).clamp(min=0)
