"""Hue losses: distance to the template, and spatial smoothness of the shift."""

import torch
from torch import Tensor, nn

from harmonize.harmony.color_statistics import get_neighbor_pairs
from harmonize.harmony.template import Template
from harmonize.losses.change import Change


class HueEnergy(nn.Module):
    """The fraction of each image's discord that remains, from 0 to 1.

    Discord is the distance to the template, times chroma and, if `weighted`, `background` + w.
    `floor` is added to the initial discord, which downweights images that are nearly harmonious.
    """

    def __init__(self, background: float = 2.0, floor: float = 3.0, weighted: bool = True) -> None:
        super().__init__()
        self.background, self.floor, self.weighted = background, floor, weighted

    def forward(self, change: Change) -> Tensor:
        attention = change.weights if self.weighted else 0.5
        weights = (self.background + attention) / (self.background + 0.5)
        after = change.template.distance(change.new.hue).clamp(min=0) * change.new.excess_chroma
        before = (weights * change.discord * change.old.excess_chroma).mean((1, 2, 3))
        return ((weights * after).mean((1, 2, 3)) / (before + self.floor)).mean()


class IdealHueDistance(nn.Module):
    """The paper's eq. 3: degrees from every pixel to the mode's last sector, weighted by w."""

    def forward(self, change: Change) -> Tensor:
        ideal = Template(change.template.sectors[:, -1:], change.template.anchor)
        hue = change.new.hue
        # The hue of a gray is undefined, and its gradient is unbounded.
        hue = torch.lerp(hue.detach(), hue, change.new.excess_chroma.detach().clamp(max=1))
        return (change.weights * ideal.distance(hue).clamp(min=0)).mean()


class ShiftSmoothness(nn.Module):
    """The difference between neighbors' hue shifts, weighted by their similarity (after eq. 1).

    `likeness` is the delta E76 at which a pair's weight is 0.5.
    """

    def __init__(self, likeness: float = 5.0) -> None:
        super().__init__()
        self.likeness = likeness

    def forward(self, change: Change) -> Tensor:
        old, new = change.old, change.new
        chromatic = (old.excess_chroma.minimum(new.excess_chroma) / 10).tanh()
        first, second = get_neighbor_pairs(torch.cat([new.hue - old.hue, chromatic], 1))
        # The squared chord length needs no unwrapping, and approximates small squared angles.
        chord = 2 - 2 * (first[:, :1] - second[:, :1]).deg2rad().cos()
        similarity = 1 / (1 + (old.contrast / self.likeness).square())
        return (chord * similarity * first[:, 1:] * second[:, 1:]).mean()
