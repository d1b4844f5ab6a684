"""A 3D LUT as editors exchange it: encoded sRGB in and out, of any size."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.srgb import linear_to_srgb, srgb_to_linear
from harmonize.lut.torch_backend import (
    ColorFunction,
    apply_transform,
    find_tetrahedra,
    interpolate_lut,
    make_identity_lut,
)


@dataclass(frozen=True, eq=False)
class LUT3D:
    """Implements `ColorTransform`."""

    pointwise: ClassVar[bool] = True
    entries: Tensor
    """(1, 3, 1, size ** 3), in the order of `make_identity_lut`."""

    @classmethod
    def from_transform(cls, transform: ColorFunction, size: int) -> Self:
        identity = make_identity_lut(size, torch.device("cpu"))
        return cls(apply_transform(transform, identity).clamp(0, 1))

    @property
    def points(self) -> int:
        return round(self.entries.shape[3] ** (1 / 3))

    def scale_strength(self, strength: float) -> "LUT3D":
        if strength == 1:
            return self
        identity = srgb_to_linear(make_identity_lut(self.points, self.entries.device))
        return LUT3D(linear_to_srgb(identity.lerp(srgb_to_linear(self.entries), strength)))

    def look_up(self, rgb: Tensor) -> Tensor:
        entries = self.entries.to(rgb).expand(len(rgb), -1, -1, -1)
        return interpolate_lut(entries, *find_tetrahedra(rgb, self.points)).view_as(rgb)

    def __call__(self, colors: Colors) -> Tensor:
        return srgb_to_linear(self.look_up(colors.rgb))
