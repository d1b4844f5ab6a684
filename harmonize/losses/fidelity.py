"""Losses against degenerate solutions: desaturation, and unnecessary color change."""

from torch import Tensor, nn

from harmonize.color.ciede2000 import ciede2000
from harmonize.losses.change import Change


class LostChroma(nn.Module):
    """The mean fraction of chroma lost by chromatic pixels that were outside the template."""

    def forward(self, change: Change) -> Tensor:
        old = change.old.chroma
        weights = (change.discord / 2 - 2).clamp(0, 1) * (old / 4 - 2).clamp(0, 1)
        lost = (1 - change.new.chroma / old.clamp(min=1)).clamp(min=0)
        return ((lost * weights).mean((1, 2, 3)) / (weights.mean((1, 2, 3)) + 0.002)).mean()


class ColorDifference(nn.Module):
    """Mean delta E00. `resting` is added to the weight of neutral and in-template pixels."""

    def __init__(self, resting: float = 2.0) -> None:
        super().__init__()
        self.resting = resting

    def forward(self, change: Change) -> Tensor:
        discordant = (change.discord * change.old.excess_chroma).clamp(max=1)
        weights = 1 + self.resting * (1 - discordant)
        # CIEDE2000 is the slowest term, and every fourth pixel gives the same mean.
        old, new, weights = (x[..., ::2, ::2] for x in (change.old.lab, change.new.lab, weights))
        return (ciede2000(old, new) * weights).mean()
