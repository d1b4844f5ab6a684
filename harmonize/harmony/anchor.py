"""Fits a mode's anchor hue to an image, and selects the best mode."""

from collections.abc import Sequence
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.hue import srgb_to_hue, subtract_hues
from harmonize.color.kmeans import fit_kmeans
from harmonize.color.srgb import disable_autocast
from harmonize.color.wheels import HSV, Wheel
from harmonize.harmony.color_statistics import ColorStatistics, compute_hue_histogram
from harmonize.harmony.memory_colors import compute_hue_shift_limits
from harmonize.harmony.mode import Mode
from harmonize.harmony.template import NEUTRAL_CHROMA, Template, stack_sectors

CLUSTER_COUNT = 5
MIN_FOREGROUND_FRACTION = 0.02
"""The image fraction above which only the foreground determines the dominant hue."""
BACKGROUND_WEIGHT = 0.15
"""Added to the paper's w, which alone would exclude the background from the fit."""
EXCESS_SHIFT_COST = 8.0
"""The extra cost per degree of shift beyond `compute_hue_shift_limits`."""
COVERAGE_FACTOR = 6.0
"""Multiplies a mode's cost for each 30 degrees that it covers. The penalty is not additive, so an
image that already fits a wide mode is not forced into a narrow one."""


def find_dominant_hue(statistics: ColorStatistics, foreground: Tensor) -> Tensor:
    """Return the paper's reference hue, (B,): the hue of the largest K-means cluster of the
    chromatic pixels, restricted to `foreground` if that exceeds `MIN_FOREGROUND_FRACTION`."""
    chromatic = (statistics.chroma > 2 * NEUTRAL_CHROMA).flatten(1).float()
    subject = chromatic * foreground.flatten(1)
    has_subject = subject.mean(1, keepdim=True) > MIN_FOREGROUND_FRACTION
    weights = torch.where(has_subject, subject, chromatic)
    centers, labels = fit_kmeans(statistics.rgb.flatten(2), CLUSTER_COUNT, weights)
    index = weights.new_zeros(len(weights), CLUSTER_COUNT).scatter_add(1, labels, weights).argmax(1)
    return srgb_to_hue(centers.take_along_dim(index[:, None, None], 2)[..., None]).flatten()


def compute_hue_distribution(
    statistics: ColorStatistics, weights: Tensor, wheel: Wheel = HSV
) -> Tensor:
    """Return a normalized histogram over `wheel`, (B, 360), weighted by chroma and `weights`."""
    weights = statistics.excess_chroma * (BACKGROUND_WEIGHT + weights)
    histogram = compute_hue_histogram(wheel.hue_to_angle(statistics.hue), weights)[:, 0]
    return histogram / histogram.sum(1, keepdim=True).clamp(min=1e-6)


def compute_anchor_costs(sectors: Tensor, wheel: Wheel = HSV) -> Tensor:
    """Return the cost of each hue per anchor, (M, 360 hues, 360 anchors); `sectors`: (M, S, 2)."""
    angles = torch.arange(360.0, device=sectors.device)
    template, hues = Template(sectors, angles[:1]), angles.view(1, 1, 1, -1)
    down, up, _ = template.measure_gaps(hues)
    distance = template.distance(hues)
    # Break ties by centering the hues in their sectors, then by filling the first sector.
    tie_break = 0.05 * F.softplus(distance / 10) + 2e-5 * subtract_hues(hues, 0).abs()
    profiles = torch.cat([down * (distance > 0), up * (distance > 0), tie_break], 1)[:, :, 0]
    # Each sliding window is the profile at hue - anchor, with the anchors in reverse order.
    down, up, tie_break = profiles.repeat(1, 1, 2)[..., 1:].unfold(2, 360, 1).unbind(1)
    hsv = wheel.angle_to_hue(angles[:, None])
    max_down, max_up = compute_hue_shift_limits(hsv)
    max_down = angles[:, None] - wheel.hue_to_angle(hsv - max_down)
    max_up = wheel.hue_to_angle(hsv + max_up) - angles[:, None]
    down = down.add((down - max_down).relu_(), alpha=EXCESS_SHIFT_COST)
    up = up.add((up - max_up).relu_(), alpha=EXCESS_SHIFT_COST)
    return down.minimum(up).add_(tie_break).flip(2)


def fit_anchors(histogram: Tensor, sectors: Tensor) -> Tensor:
    """Return the best anchor, (B,), for each `histogram` (B, 360) and its `sectors` (B, S, 2)."""
    with disable_autocast(histogram.device):
        return (histogram[:, None] @ compute_anchor_costs(sectors))[:, 0].argmin(1)


def fit_template(
    histogram: Tensor, modes: Sequence[Mode], anchor: Tensor | None = None, wheel: Wheel = HSV
) -> tuple[Tensor, Template]:
    """Return the index of the lowest-cost mode for `histogram`, and its template.

    The anchor is fitted if `anchor` is None. `modes` are laid out on `wheel`, but `anchor` and the
    returned template are in HSV hue.
    """
    sectors, costs, coverage = _get_cost_tables(tuple(modes), wheel, histogram.device)
    costs = (histogram @ costs).transpose(0, 1)
    if anchor is None:
        cost, anchors = costs.min(2)
    else:
        anchors = wheel.hue_to_angle(anchor)[:, None].expand(-1, len(modes))
        cost = costs.gather(2, anchors.round().long()[..., None] % 360)[..., 0]
    best = (cost * COVERAGE_FACTOR ** (coverage / 30)).argmin(1)
    template = Template(sectors[best], anchors.gather(1, best[:, None])[:, 0].float())
    return best, template if wheel == HSV else _template_to_hsv(template, wheel)


def _template_to_hsv(template: Template, wheel: Wheel) -> Template:
    start, end = (
        wheel.angle_to_hue(template.centers + sign * template.half_widths)[..., 0]
        for sign in (-1, 1)
    )
    anchor = wheel.angle_to_hue(template.anchor)
    sectors = torch.cat([(start + end) / 2 - anchor[:, None, None], end - start], 2)
    return Template(sectors, anchor % 360)


@lru_cache(maxsize=32)
def _get_cost_tables(
    modes: tuple[Mode, ...], wheel: Wheel, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    sectors = stack_sectors(modes, device)
    inside = Template(sectors, torch.zeros(1, device=device)).compute_profile(360) < 0
    return sectors, compute_anchor_costs(sectors, wheel), inside.sum(1)
