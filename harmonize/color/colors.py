"""An image in sRGB, linear sRGB and CIELAB, with its hue and chroma, each computed once."""

from dataclasses import dataclass

from torch import Tensor

from harmonize.color.hue import srgb_to_hue
from harmonize.color.lab import lab_to_chroma, linear_to_lab
from harmonize.color.srgb import linear_to_srgb, srgb_to_linear


@dataclass(frozen=True)
class Colors:
    rgb: Tensor
    linear: Tensor
    lab: Tensor
    hue: Tensor
    """HSV hue."""
    chroma: Tensor
    """C*ab."""

    @staticmethod
    def from_srgb(rgb: Tensor) -> "Colors":
        linear = srgb_to_linear(rgb)
        lab = linear_to_lab(linear)
        return Colors(rgb, linear, lab, srgb_to_hue(rgb), lab_to_chroma(lab))

    @staticmethod
    def from_linear(linear: Tensor) -> "Colors":
        rgb, lab = linear_to_srgb(linear), linear_to_lab(linear)
        return Colors(rgb, linear, lab, srgb_to_hue(rgb), lab_to_chroma(lab))
