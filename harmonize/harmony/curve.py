"""The closed-form hue curve: hues inside the template are fixed, others map to a sector border.

Each gap between sectors has one split hue. Hues below it shift down to the gap's start and hues
above it shift up to its end, so neighbors on opposite sides form a false contour. The split is
placed where few neighbor pairs cross it. If a smooth gradient spans the whole gap, every split
would cause banding, so the transition is widened and some discord remains.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.hue import subtract_hues
from harmonize.harmony.color_statistics import (
    ColorStatistics,
    compute_hue_histogram,
    get_neighbor_pairs,
)
from harmonize.harmony.template import Template

HALF_WIDTH = 6
"""Degrees on either side of a split over which the shift changes from down to up."""
WIDE_FRACTION = 0.6
"""The fraction of its gap that a fully widened transition covers."""
MIN_CONTOUR, MAX_CONTOUR = 0.3, 0.7
"""Contour lengths, in image widths, between which the transition widens."""
MARGIN = 1.0
"""Degrees by which hues overshoot the border, so that they are inside after rounding."""

# Split costs, in units of the image's mean color change (about delta E00).
FALSE_EDGE_COST = 150.0  # if every neighbor pair became a false edge
CONTOUR_COST = 3.0  # per contour across the whole image
DISCORD_COST = 8.0  # if all discord lay in the transition, and so remained
EDGE_GAIN = 30.0  # if it preserved every edge that would otherwise be lost


@dataclass(frozen=True)
class HueCurve:
    template: Template
    split_offsets: Tensor
    """(B, S, 1, 1): each gap's split hue, in degrees from the gap's start."""
    openings: Tensor
    """(B, S, 1, 1): each gap's transition, from 0 (narrow) to 1 (fully widened)."""

    @classmethod
    def fit(cls, stats: ColorStatistics, template: Template) -> "HueCurve":
        # With the origin at a sector's center, no gap wraps around 360.
        origin = template.centers[:, :1].round()
        angles = origin + torch.arange(360, device=origin.device)
        down, up, gap = template.measure_gaps(angles)
        outside = template.distance(angles) > 0
        hue = stats.hue - origin
        pair_costs, contours = _compute_crossing_costs(stats, hue).split(1, 1)
        pair_costs = pair_costs + CONTOUR_COST * contours
        cost = _compute_split_costs(stats, hue, down * outside, up * outside, pair_costs)
        gaps = torch.arange(template.sectors.shape[1], device=gap.device).view(1, -1, 1, 1)
        best = cost.masked_fill(~outside | (gap != gaps), torch.inf).argmin(3, keepdim=True)
        offsets, contours = (x.take_along_dim(best, 3) for x in (down, _blur_costs(contours)))
        openings = (contours - MIN_CONTOUR) / (MAX_CONTOUR - MIN_CONTOUR)
        return cls(template, offsets, openings.clamp(0, 1))

    def measure_split_offset(self, hue: Tensor) -> Tensor:
        """For `hue`, (B, 1, 1, N), in a gap, return the signed degrees above the split."""
        down, _, gap = self.template.measure_gaps(hue)
        return down - _gather_by_gap(self.split_offsets, gap)

    def get_opening(self, hue: Tensor) -> Tensor:
        """For `hue`, (B, 1, 1, N), in a gap, return that gap's entry of `openings`."""
        return _gather_by_gap(self.openings, self.template.measure_gaps(hue)[2])

    def compute_shift(self, hue: Tensor) -> Tensor:
        """Return the signed shift in degrees of `hue`, (B, 1, 1, N)."""
        down, up, gap = self.template.measure_gaps(hue)
        opening, width = _gather_by_gap(self.openings, gap), down + up
        middle = torch.lerp(_gather_by_gap(self.split_offsets, gap), width / 2, opening)
        widening = (WIDE_FRACTION * width - 2 * HALF_WIDTH).clamp(min=0)
        transition = 2 * HALF_WIDTH + opening * widening
        fraction = (0.5 + (down - middle) / transition).clamp(0, 1)
        return torch.lerp(-down - MARGIN, up + MARGIN, fraction) * (self.template.distance(hue) > 0)


def _gather_by_gap(values: Tensor, gap: Tensor) -> Tensor:
    return values.transpose(1, 3).take_along_dim(gap, 3)


def _compute_split_costs(
    stats: ColorStatistics, hue: Tensor, down: Tensor, up: Tensor, pair_costs: Tensor
) -> Tensor:
    """Return the cost of a split at each degree, (B, 1, 1, 360), up to a constant per gap."""
    chroma = stats.excess_chroma
    # Delta E00 discounts hue differences at high chroma by about this factor.
    masses = compute_hue_histogram(hue, torch.cat([chroma / (1 + 0.02 * chroma), chroma], 1))
    visibility, chroma = (masses / hue[0].numel())[:, :, None].split(1, 1)
    chord_delta = (down / 2).deg2rad().sin() - (up / 2).deg2rad().sin()
    shift_cost = (visibility * 2 * chord_delta).cumsum(3)
    discord = (chroma * down.minimum(up)).sum(3, keepdim=True)
    residual = chroma * (down + up) / 4 / (discord + 1) * 2 * HALF_WIDTH
    # In an empty gap, the midpoint minimizes the shift on both sides.
    off_center = ((down - up) / 180).square()
    border_penalty = (1 - down.minimum(up) / (2 * HALF_WIDTH)).clamp(min=0)
    local = pair_costs + DISCORD_COST * residual
    return shift_cost + _blur_costs(local) + 0.1 * off_center + 100 * border_penalty


def _compute_crossing_costs(stats: ColorStatistics, hue: Tensor) -> Tensor:
    """For a split at each degree, return the net cost of the neighbor pairs that cross it, and the
    length of the contour that it causes in smooth gradients: (B, 2, 1, 360)."""
    channels = hue, stats.chroma, stats.lab[:, :1], stats.smoothness
    first, second = get_neighbor_pairs(torch.cat(channels, 1))
    hue_a, chroma_a, l_a, smooth_a = first.split(1, 1)
    hue_b, chroma_b, l_b, smooth_b = second.split(1, 1)
    false_edge = ((0.8 * (chroma_a + chroma_b) - 2 * stats.contrast - 4) / 8 + 0.5).clamp(0, 1)
    without_hue = torch.hypot(chroma_a - chroma_b, l_a - l_b)
    lost_edge = (2.5 - 6 * without_hue / stats.contrast).clamp(0, 1) * stats.edge_weights
    pair_cost = FALSE_EDGE_COST * false_edge / false_edge.shape[3] - EDGE_GAIN * lost_edge
    contour = smooth_a * smooth_b * (chroma_a / 8 - 1).clamp(0, 1) * (stats.contrast < 5)
    # Each pair counts from its lower hue to its higher one, which may wrap around 360.
    delta = subtract_hues(hue_b, hue_a)
    values = torch.cat([pair_cost, contour / max(hue.shape[2:])], 1) * delta.sign()
    steps = compute_hue_histogram(hue_a, values) - compute_hue_histogram(hue_b, values)
    wraps = (((hue_a.round() % 360 + delta) - hue_b.round() % 360) / 360).round()
    return steps.cumsum(2)[:, :, None] + (values * wraps).sum(3, keepdim=True)


def _blur_costs(cost: Tensor) -> Tensor:
    """Average `cost` over slightly more than the width of a narrow transition."""
    for _ in range(2):
        cost = F.avg_pool2d(
            cost, (1, 2 * HALF_WIDTH + 1), 1, (0, HALF_WIDTH), count_include_pad=False
        )
    return cost
