"""A hue shift, a chroma gain and a lightness offset, each a smooth function of the input color."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import subtract_hues
from harmonize.color.hue_rotation import rotate_hue
from harmonize.harmony.template import Template
from harmonize.transforms.base import ColorTransform
from harmonize.transforms.hue_chroma_grid import (
    compute_level_weights,
    get_grid_chromas,
    get_grid_colors,
    get_grid_hues,
    sample_grid,
)

_MIN_GAIN = 1e-3


@dataclass(frozen=True)
class HueChromaTransform(ColorTransform):
    """Each field is a grid (B, lightness levels or 1, chroma rows, hue columns)."""

    shift: Tensor
    """Degrees of HSV hue."""
    log_gain: Tensor
    """The natural logarithm of the factor on C*ab."""
    lightness: Tensor
    """Added to L*."""
    base: ColorTransform | None = None
    """If set, the offsets apply to its result. They are still indexed by the input color."""
    base_strength: float = 1.0

    @classmethod
    def from_shift(cls, shift: Tensor, base: ColorTransform | None = None) -> Self:
        """`shift` is (B, 1, 1, hue columns). It fades out toward gray."""
        shift = shift * (get_grid_chromas(shift.device) / 3 - 1).clamp(0, 1)
        return cls(shift, torch.zeros_like(shift), torch.zeros_like(shift), base)

    def scale_strength(self, strength: float) -> Self:
        grids = strength * self.shift, strength * self.log_gain, strength * self.lightness
        return type(self)(*grids, self.base, self.base_strength * strength)

    def scale_saturation(self, template: Template, factors: Tensor) -> Self:
        """Multiply the chroma of the colors that end in each sector by `factors`, (1, S, 1, 1)."""
        hues = self.compute_result_hues().mean(1, keepdim=True)
        distance = (subtract_hues(hues, template.centers).abs() - template.half_widths).relu()
        weights = (distance + 1) ** -2
        gain = (weights * factors).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
        return replace(self, log_gain=self.log_gain + gain.clamp(min=_MIN_GAIN).log())

    def compute_result_hues(self) -> Tensor:
        """Return the hue that each cell ends at; with a `base`, that of a mid-lightness color."""
        hues = get_grid_hues(self.shift.device)
        if self.base:
            hues = Colors.from_linear(self.base(get_grid_colors(hues.device))).hue
        return hues + self.shift

    def sample_offsets(self, colors: Colors) -> tuple[Tensor, ...]:
        """Return the shift, log gain and lightness offset at `colors`, each (B, 1, H, W)."""
        grids = torch.broadcast_tensors(self.shift, self.log_gain, self.lightness)
        values = sample_grid(torch.cat(grids, 1).to(colors.hue.device), colors.hue, colors.chroma)
        if values.shape[1] > 3:
            weights = compute_level_weights(colors.lab[:, :1])
            values = (values.unflatten(1, (3, -1)) * weights[:, None]).sum(2)
        return values.split(1, 1)

    def __call__(self, colors: Colors) -> Tensor:
        shift, log_gain, lightness = self.sample_offsets(colors)
        if self.base:
            colors = Colors.from_linear(colors.linear.lerp(self.base(colors), self.base_strength))
        return rotate_hue(colors, shift, log_gain.exp(), lightness)
