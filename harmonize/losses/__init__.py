"""Losses on a `Change` from one batch of images to another. Each is an `nn.Module`."""

from harmonize.losses.appearance import AppearanceDeviation
from harmonize.losses.change import Change
from harmonize.losses.defects import (
    AssignmentDistance,
    LostContrast,
    MemoryColorShift,
    MergedColors,
    NewOlive,
)
from harmonize.losses.edges import LostEdges, NewEdges
from harmonize.losses.fidelity import ColorDifference, LostChroma
from harmonize.losses.hue import HueEnergy, IdealHueDistance, ShiftSmoothness
from harmonize.losses.stack import LossStack
from harmonize.losses.structure import Structure

__all__ = [
    "AppearanceDeviation",
    "AssignmentDistance",
    "Change",
    "ColorDifference",
    "HueEnergy",
    "IdealHueDistance",
    "LossStack",
    "LostChroma",
    "LostContrast",
    "LostEdges",
    "MemoryColorShift",
    "MergedColors",
    "NewEdges",
    "NewOlive",
    "ShiftSmoothness",
    "Structure",
]
