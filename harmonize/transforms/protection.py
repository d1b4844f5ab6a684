"""Protection by color: masks vote on which colors stay, and those stay wherever they occur.

Compositing by a predicted mask would cut an object in two wherever the mask is wrong.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff
from harmonize.lut.torch_backend import LUT_SIZE

NEAR_SIGMA, FAR_SIGMA = 0.8, 2.5
"""In LUT cells: the range of a color's own votes, and of those that decide for an unseen color."""
FAR_WEIGHT = 0.1
MIN_SHARE, MAX_SHARE = 0.15, 0.72
"""The shares of the votes between which a color passes from free to protected."""


@dataclass(frozen=True)
class ProtectedColors:
    """A `Step` that restores the protected colors."""

    weights: Tensor
    """(B, 1, LUT_SIZE, LUT_SIZE, LUT_SIZE), by red, green and blue: 1 is fully protected."""

    @classmethod
    def from_votes(cls, rgb: Tensor, votes: Tensor) -> Self:
        """`votes`, (B, 2, H, W), are each pixel's weights for and against protecting its color."""
        red, green, blue = (rgb * (LUT_SIZE - 1)).round().flatten(2).split(1, 1)
        indices = ((red * LUT_SIZE + green) * LUT_SIZE + blue).long().expand(-1, 2, -1)
        counts = votes.new_zeros(len(rgb), 2, LUT_SIZE**3).scatter_add_(
            2, indices, votes.flatten(2)
        )
        counts = counts.unflatten(2, [LUT_SIZE] * 3) * (1e5 / red[0].numel())
        counts = _blur_counts(counts, NEAR_SIGMA) + FAR_WEIGHT * _blur_counts(counts, FAR_SIGMA)
        share = counts[:, :1] / (counts.sum(1, keepdim=True) + 0.01)
        return cls(1 - compute_falloff(share, MIN_SHARE, MAX_SHARE))

    def sample_weights(self, rgb: Tensor) -> Tensor:
        """Return the protection of sRGB colors (B or 1, 3, H, W): (B, 1, H, W)."""
        points = (2 * rgb.flip(1) - 1).movedim(1, 3)[:, None].expand(len(self.weights), *[-1] * 4)
        weights = self.weights.to(rgb)
        return F.grid_sample(weights, points, padding_mode="border", align_corners=True)[:, 0]

    def __call__(self, colors: Colors, linear: Tensor) -> Tensor:
        return torch.lerp(linear, colors.linear, self.sample_weights(colors.rgb))


def _blur_counts(counts: Tensor, sigma: float) -> Tensor:
    index = torch.arange(LUT_SIZE, device=counts.device)
    distance = (index[:, None] - index).abs() / sigma
    kernel = (-distance.square() / 2).masked_fill(distance > 3, -torch.inf).softmax(1)
    for _ in range(3):
        counts = (counts @ kernel.T).movedim(4, 2)
    return counts
