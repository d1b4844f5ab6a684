"""The paper's structure term."""

import torch
from torch import Tensor, nn

from harmonize.harmony.color_statistics import get_neighbor_pairs
from harmonize.losses.change import Change
from harmonize.metrics import ssim


class Structure(nn.Module):
    """The mean change of the RGB gradient, plus 1 - SSIM."""

    def forward(self, change: Change) -> Tensor:
        gradient = torch.sub(*get_neighbor_pairs(change.after - change.before))
        return gradient.abs().mean() + 1 - ssim(change.before, change.after).mean()
