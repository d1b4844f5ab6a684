"""Per-pixel and neighbor-pair color statistics of a thumbnail."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.lab import compute_norm
from harmonize.harmony.template import NEUTRAL_CHROMA

EDGE_THRESHOLD = 15.0
"""The delta E76 between neighbors above which a pair is an edge to preserve."""


def get_neighbor_pairs(image: Tensor) -> tuple[Tensor, Tensor]:
    """Return both pixels of every horizontally or vertically adjacent pair, each (B, C, 1, N)."""
    first = torch.cat([image[..., :-1, :].flatten(2), image[..., :-1].flatten(2)], 2)
    second = torch.cat([image[..., 1:, :].flatten(2), image[..., 1:].flatten(2)], 2)
    return first[:, :, None], second[:, :, None]


def compute_pair_contrast(lab: Tensor) -> Tensor:
    """Return the delta E76 of each pair from `get_neighbor_pairs`."""
    return compute_norm(torch.sub(*get_neighbor_pairs(lab)))


def compute_hue_histogram(hue: Tensor, weights: Tensor) -> Tensor:
    """Sum `weights`, (B, K, H, W), into one-degree bins of `hue`, (B, 1, H, W): (B, K, 360)."""
    bins = (hue.flatten(2).round().long() % 360).expand(-1, weights.shape[1], -1)
    return weights.new_zeros(*weights.shape[:2], 360).scatter_add(2, bins, weights.flatten(2))


@dataclass(frozen=True)
class ColorStatistics(Colors):
    contrast: Tensor

    @classmethod
    def from_image(cls, rgb: Tensor) -> "ColorStatistics":
        colors = Colors.from_srgb(rgb)
        return cls(**vars(colors), contrast=compute_pair_contrast(colors.lab))

    @property
    def excess_chroma(self) -> Tensor:
        """The weight of each pixel's hue: its chroma above `NEUTRAL_CHROMA`."""
        return (self.chroma - NEUTRAL_CHROMA).clamp(min=0)

    @property
    def smoothness(self) -> Tensor:
        """1 in smooth gradients, such as a clear sky, and 0 in texture and at edges."""
        lab = F.pad(self.lab, (1, 1, 1, 1), "replicate")
        total = lab[..., :-2, 1:-1] + lab[..., 2:, 1:-1] + lab[..., 1:-1, :-2] + lab[..., 1:-1, 2:]
        return (2 - compute_norm(total / 4 - self.lab)).clamp(0, 1)

    @property
    def edge_weights(self) -> Tensor:
        """Per-pair weights that sum to at most 1 over the edges of each image."""
        is_edge = (self.contrast > EDGE_THRESHOLD).float()
        return is_edge / (is_edge.sum(3, keepdim=True) + 0.005 * is_edge.shape[3] + 1)
