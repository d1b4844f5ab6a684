"""Hue wheels: mappings between HSV hue and angle, each with its own complementary hues."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from harmonize.color.ciecam02 import srgb_to_ciecam02
from harmonize.color.hue import hue_to_srgb
from harmonize.color.srgb import get_constant


@dataclass(frozen=True)
class Wheel:
    """A monotonic piecewise-linear mapping. Adding 360 to the input adds 360 to the output."""

    hues: tuple[float, ...]
    """HSV hues, from 0 to 360."""
    angles: tuple[float, ...]
    """The angle of each of `hues` on this wheel, in degrees."""

    def hue_to_angle(self, hue: Tensor) -> Tensor:
        return _map_angle(hue, self.hues, self.angles)

    def angle_to_hue(self, angle: Tensor) -> Tensor:
        return _map_angle(angle, self.angles, self.hues)


HSV = Wheel((0, 360), (0, 360))
RYB = Wheel((0, 30, 60, 120, 240, 270, 360), (0, 60, 120, 180, 240, 300, 360))
"""The painter's wheel: red, orange, yellow, green, blue and violet are evenly spaced."""


@cache
def get_wheel(name: str) -> Wheel:
    return _make_ciecam02_wheel() if name == "cam" else {"hsv": HSV, "ryb": RYB}[name]


def _make_ciecam02_wheel() -> Wheel:
    """An HSV hue has many CIECAM02 hues; this uses the one at 0.25 + 0.6 * the saturated color."""
    hues = torch.arange(0.0, 360, 5)
    colors = 0.25 + 0.6 * hue_to_srgb(hues.view(1, 1, 1, -1))
    angles = srgb_to_ciecam02(colors).hue.flatten()
    angles = angles[0] + (angles - angles[0]) % 360
    return Wheel((*hues.tolist(), 360), (*angles.tolist(), angles[0].item() + 360))


def _map_angle(angle: Tensor, knots: tuple[float, ...], values: tuple[float, ...]) -> Tensor:
    if knots == values:
        return angle
    xs, ys = get_constant((knots, values), angle.dtype, angle.device)
    offset = 360 * ((angle - knots[0]) / 360).floor()
    index = torch.bucketize((angle - offset).contiguous(), xs[1:-1])
    fraction = (angle - offset - xs[index]) / (xs[index + 1] - xs[index])
    return offset + torch.lerp(ys[index], ys[index + 1], fraction)
