"""The input of a mapping model: an image's colors, its target, and the initial solution."""

from dataclasses import dataclass

from torch import Tensor

from harmonize.harmony.color_statistics import ColorStatistics
from harmonize.harmony.curve import HueCurve
from harmonize.harmony.main_colors import MainColors
from harmonize.harmony.target import Target
from harmonize.transforms.hue_chroma import HueChromaTransform


@dataclass(frozen=True)
class MappingProblem:
    statistics: ColorStatistics
    weights: Tensor
    """The attention weights of the pixels of `statistics`."""
    main_colors: MainColors
    target: Target
    initial: HueChromaTransform
    curve: HueCurve | None
    """The hue curve that `initial` follows. None for a palette."""
