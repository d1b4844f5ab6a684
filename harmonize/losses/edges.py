"""Hinge losses on neighbor contrast, against false edges and lost edges."""

import torch.nn.functional as F
from torch import Tensor, nn

from harmonize.harmony.color_statistics import compute_pair_contrast
from harmonize.losses.change import Change


class NewEdges(nn.Module):
    """A soft count, per 1,000 neighbor pairs, of those whose contrast more than doubled.

    With `block` > 1 it compares block means, which detects banding and low-frequency artifacts.
    """

    def __init__(self, block: int = 1) -> None:
        super().__init__()
        self.block = block

    def forward(self, change: Change) -> Tensor:
        old, new = (
            compute_pair_contrast(F.avg_pool2d(stats.lab, self.block))
            if self.block > 1
            else stats.contrast
            for stats in (change.old, change.new)
        )
        excess = (new - 2 * old - 2.5).clamp(min=0)
        # The cost is concave because a false edge is visible at any size above the threshold.
        return 1000 * (excess / 3).log1p().mean()


class LostEdges(nn.Module):
    """A soft percentage of the edges that retain only about a third of their contrast."""

    def forward(self, change: Change) -> Tensor:
        ratio = change.new.contrast / change.old.contrast.clamp(min=1)
        lost = (8 * (0.42 - ratio).clamp(min=0)).log1p()
        return 100 * (lost * change.old.edge_weights).sum(3).mean()
