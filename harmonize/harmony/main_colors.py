"""An image's main colors, with their areas and adjacency. Batched, deterministic, static shapes."""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.lab import srgb_to_lab
from harmonize.color.srgb import linear_to_luminance, srgb_to_linear

CLUSTER_COUNT = 16
MIN_TEXT_CONTRAST, MIN_READABLE_CONTRAST = 4.5, 3.0
"""The WCAG contrast ratios for body text, and for large text and graphics."""
_LEVEL_COUNT = 16  # histogram bins per channel
_CANDIDATE_COUNT = 256  # the heaviest bins, from which the clusters are selected
_MIN_SEPARATION = 7.0  # delta E76 between clusters; nearer bins count as one color
_MIN_AREA = 1.5e-4
_SHARP_STEP = 0.2  # summed RGB difference of two neighbors, from which they form an edge


def compute_log_luminance(linear: Tensor) -> Tensor:
    """Return log(Y + 0.05). A difference of two is the logarithm of their WCAG contrast ratio."""
    return (linear_to_luminance(linear) + 0.05).log()


@dataclass(frozen=True)
class MainColors:
    colors: Colors
    """(B, C, 1, K). An image with fewer than K colors has unused clusters, of area 0."""
    areas: Tensor
    """(B, K): the share of the image that is nearest to each color."""
    fill_areas: Tensor
    """(B, K): the share that has the color itself, as a flat fill or lettering does."""
    gradient_lengths: Tensor
    """(B, K, K): how often two clusters meet in a smooth gradient, in image widths."""
    edge_lengths: Tensor
    """Likewise, at a sharp edge."""
    readable_lengths: Tensor
    """Likewise, at an edge of about `MIN_READABLE_CONTRAST` or more."""

    @property
    def flatness(self) -> Tensor:
        """(B, K): about 1 for a flat fill, and less for a gradient or a texture."""
        return (self.fill_areas / self.areas.clamp(min=1e-6)).clamp(max=1)

    @classmethod
    def from_image(cls, rgb: Tensor) -> Self:
        steps = rgb.diff(dim=2).abs().sum(1), rgb.diff(dim=3).abs().sum(1)
        bins = _quantize_colors(rgb)
        weights = _compute_pixel_weights(rgb, *steps)[:, None] / bins.shape[1]
        sums = sum_by_color(rgb, torch.cat([rgb * weights, weights], 1))
        masses = sums[:, 3:]
        means = sums[:, :3] / masses.clamp(min=1e-12)
        lab = srgb_to_lab(means[:, :, None])[:, :, 0]

        heaviest = masses.topk(_CANDIDATE_COUNT).indices
        centers, fill_areas = _select_centers(
            *(x.gather(2, heaviest.expand(-1, x.shape[1], -1)) for x in (means, lab, masses))
        )
        colors = Colors.from_srgb(centers[:, :, None].clamp(0, 1))
        distances = compute_squared_distances(lab, colors.lab[:, :, 0])
        labels = (distances + 1e9 * (fill_areas == 0)[:, None]).min(2).indices.gather(1, bins)
        areas = torch.zeros_like(fill_areas).scatter_add_(1, labels, weights.flatten(1))
        smooth, faint, readable = _count_adjacency(labels.view_as(rgb[:, 0]), rgb, *steps)
        return cls(colors, areas, fill_areas, smooth, faint + readable, readable)


def sum_by_color(rgb: Tensor, values: Tensor) -> Tensor:
    """Sum `values` (B, C, H, W) over the pixels of each RGB histogram bin: (B, C, bin count)."""
    values = values.flatten(2)
    sums = values.new_zeros(*values.shape[:2], _LEVEL_COUNT**3)
    return sums.scatter_add(2, _quantize_colors(rgb)[:, None].expand_as(values), values)


def _quantize_colors(rgb: Tensor) -> Tensor:
    red, green, blue = (rgb * (_LEVEL_COUNT - 1)).round().flatten(2).unbind(1)
    return ((red * _LEVEL_COUNT + green) * _LEVEL_COUNT + blue).long()


def compute_squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """From points (B, C, N) to points (B, C, M): (B, N, M)."""
    norms = first.square().sum(1)[:, :, None] + second.square().sum(1)[:, None]
    return torch.baddbmm(norms, first.mT, second, alpha=-2).clamp_(min=0)


def _compute_pixel_weights(rgb: Tensor, vertical: Tensor, horizontal: Tensor) -> Tensor:
    """Return about 0 for a pixel that blends its two neighbors, and 1 otherwise: (B, H, W).

    A thin stroke differs from both neighbors but does not lie between them, so it keeps its weight.
    """
    blend = torch.zeros_like(rgb[:, 0])
    for dim, steps, padding in ((1, vertical, (0, 0, 1, 1)), (2, horizontal, (1, 1))):
        count = steps.shape[dim] - 1
        span = (rgb.narrow(dim + 1, 2, count) - rgb.narrow(dim + 1, 0, count)).abs().sum(1)
        largest_step = steps.narrow(dim, 0, count).maximum(steps.narrow(dim, 1, count))
        blend = blend.maximum(F.pad(span - largest_step, padding))
    return 1 / (1 + (blend / 0.03).square())


def _select_centers(rgb: Tensor, lab: Tensor, masses: Tensor) -> tuple[Tensor, Tensor]:
    """Greedily select density peaks that are far from those selected before.

    Density counts little, so a small distinct color outranks a large near-duplicate, and noise
    that moves pixels between bins changes little.
    Returns the centers (B, 3, K) and their densities (B, K), which are 0 for unused clusters.
    """
    distances = compute_squared_distances(lab, lab)
    kernel = (1 - distances / _MIN_SEPARATION**2).clamp_(min=0).square_()
    density = masses @ kernel
    priority = density**0.15 * masses**0.03 * (density > _MIN_AREA)
    scores = priority * (distances.sqrt() - _MIN_SEPARATION).clamp_(min=0)
    remaining, selected = 1e3 * priority, []
    for _ in range(CLUSTER_COUNT):
        selected.append(best := remaining.max(2, keepdim=True))
        remaining = remaining.minimum(scores.gather(1, best.indices.expand_as(remaining)))
    best_scores, indices = (torch.cat(values, 2) for values in zip(*selected, strict=True))
    # Squared masses pull a center onto a flat fill's exact color, away from its blends.
    members = kernel.gather(2, indices.expand(-1, kernel.shape[1], -1)) * masses.mT.square()
    centers = rgb @ (members / members.sum(1, keepdim=True).clamp(min=1e-20))
    return centers, (density.gather(2, indices) * (best_scores > 0))[:, 0]


def _count_adjacency(labels: Tensor, rgb: Tensor, *steps: Tensor) -> tuple[Tensor, ...]:
    """Count the smooth, the faint and the readable neighbor pairs of each two clusters."""
    size, log_luminance = CLUSTER_COUNT, compute_log_luminance(srgb_to_linear(rgb))[:, 0]
    counts = rgb.new_zeros(len(labels), 3 * size * size)
    for dim, step in enumerate(steps, 1):
        readable = log_luminance.diff(dim=dim).abs() > math.log(0.93 * MIN_READABLE_CONTRAST)
        first, second = (labels.narrow(dim, start, step.shape[dim]) for start in (0, 1))
        kinds = (step >= _SHARP_STEP).long() + readable
        indices = ((kinds * size + first) * size + second).flatten(1)
        counts.scatter_add_(1, indices, counts.new_ones(1).expand_as(indices))
    counts = counts.view(-1, 3, size, size) * (1 - torch.eye(size, device=labels.device))
    return ((counts + counts.mT) / max(labels.shape[1:])).unbind(1)
