"""The network's input: the image, and the defects of the initial solution, on the grid."""

import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import subtract_hues
from harmonize.harmony.color_statistics import compute_pair_contrast, get_neighbor_pairs
from harmonize.harmony.defects import measure_contrast_loss, measure_merging, measure_olive_depth
from harmonize.harmony.memory_colors import compute_hue_shift_limits
from harmonize.mapping.problem import MappingProblem
from harmonize.transforms.hue_chroma_grid import (
    LEVEL_COUNT,
    accumulate_on_grid,
    compute_level_weights,
    get_grid_chromas,
    get_grid_hues,
)

FEATURE_COUNT = 26 + 2 + 7 * LEVEL_COUNT
"""The first 26 are the inputs of version 1 weights, so their order is fixed."""


@torch.no_grad()
def compute_features(problem: MappingProblem) -> Tensor:
    """Return (B, FEATURE_COUNT, rows, columns); each channel has a magnitude of about 1."""
    after, shape = (
        Colors.from_linear(problem.initial(problem.statistics)),
        problem.initial.shift.shape,
    )
    limits = torch.cat(compute_hue_shift_limits(get_grid_hues(after.hue.device)), 1)
    parts = [
        *_encode_geometry(problem),
        _accumulate_hue_defects(problem, after),
        limits / 25 * problem.target.keep_memory_colors,
        _accumulate_lightness_defects(problem.statistics, after),
    ]
    return torch.cat([part.expand(shape[0], -1, *shape[2:]) for part in parts], 1)


def _encode_geometry(problem: MappingProblem) -> list[Tensor]:
    """Each cell's position relative to the hue wheel, the anchor, the template and the split."""
    template, shift, curve = problem.target.template, problem.initial.shift, problem.curve
    shift = shift[:, -1:]  # the lightest level follows the hue curve
    hue, log_chroma = get_grid_hues(shift.device), get_grid_chromas(shift.device).log() - 3
    if curve is None:
        zeros = torch.zeros_like(log_chroma)
        return [zeros.expand(-1, 6, -1, -1), log_chroma, zeros.expand(-1, 6, -1, -1)]
    distance, split_offset = template.distance(hue), curve.measure_split_offset(hue)
    down, up, _ = template.measure_gaps(hue)
    angles = torch.cat([hue - template.anchor.view(-1, 1, 1, 1), hue.expand_as(down)], 1).deg2rad()
    result_angle, outside = (hue + shift).deg2rad(), distance > 0
    return [
        angles.cos() / 2,
        angles.sin() / 2,
        result_angle.cos() / 2,
        result_angle.sin() / 2,
        log_chroma,
        (distance / 20).tanh(),
        shift / 45,
        shift.abs() / 45,
        outside * (down + up) / 180,
        outside * (split_offset / 15).tanh(),
        outside * (-split_offset.abs() / 20).exp() * 2,
    ]


def _accumulate_hue_defects(problem: MappingProblem, after: Colors) -> Tensor:
    """Each cell's share of the area, the discord, and the false edges, lost edges and bands."""
    before, contrast = problem.statistics, compute_pair_contrast(after.lab)
    excess, pair_count = contrast - 2 * before.contrast, contrast.shape[3]
    false_edges = ((excess - 4) / 4 + 0.5).clamp(0, 1) / pair_count
    lost_edges = (3 - 6 * contrast / before.contrast).clamp(0, 1) * before.edge_weights
    # In a smooth gradient, a much smaller excess accumulates into a visible band.
    bands = (excess - 0.5).clamp(0, 2) * (before.contrast < 4) / pair_count
    symmetric = torch.cat([false_edges * 1e4, lost_edges * 1e3, bands * 1e3], 1)
    # The sign of a pair's difference tells which way to move its two ends.
    first, second = get_neighbor_pairs(torch.cat([before.hue, after.hue, after.chroma], 1))
    hue_signs = (subtract_hues(first[:, :2], second[:, :2]) / 4).tanh()
    signs = torch.cat([hue_signs, ((first[:, 2:] - second[:, 2:]) / 2).tanh()], 1)
    signed = torch.cat([symmetric[:, :1] * signs[:, 1:], symmetric[:, 1:2] * signs], 1)

    distance = problem.target.template.distance(before.hue).relu() * (problem.curve is not None)
    area = torch.full_like(before.hue, 1e3 / before.hue[0].numel())
    moved = (distance / 5).clamp(max=1) * (before.chroma > 10)
    shares = torch.cat([before.excess_chroma * distance, moved], 1) * area
    shares = shares / (shares.sum((2, 3), keepdim=True) / 300 + 0.01)
    lost_chroma = (1 - after.chroma / before.chroma.clamp(min=1)) * moved
    values = [area * problem.weights, shares, area * lost_chroma, area * before.lab[:, :1] / 50]
    values += [_sum_pairs(symmetric, symmetric, before), _sum_pairs(signed, -signed, before)]
    return accumulate_on_grid(torch.cat(values, 1), before.hue, before.chroma).asinh() / 2


def _accumulate_lightness_defects(before: Colors, after: Colors) -> Tensor:
    """For each lightness level: area, olive, edges that limit or lost contrast, merged colors."""
    area = (before.chroma > 10).float()
    area = 300 * area / (area.sum((2, 3), keepdim=True) + 50)
    lost, weights = measure_contrast_loss(before, after)
    # A pixel is the lighter end of some readable edges, and the darker end of others.
    lighter, darker, push = 300 * weights.relu(), 300 * (-weights).relu(), 3e4 * lost * weights
    edges = _sum_pairs(
        torch.cat([lighter, darker, push], 1), torch.cat([darker, lighter, -push], 1), before
    )
    pixels = torch.cat([area, 3 * area * measure_olive_depth(after), edges], 1)

    merged, rgb, lab = measure_merging(before, after)
    direction = ((lab[:, :1] - lab[:, :1].mT) / 2).tanh()
    colors = 1e3 * torch.cat([merged, merged * direction], 1).sum(2, keepdim=True)
    sums = [
        _accumulate_by_level(pixels, before),
        _accumulate_by_level(colors, Colors.from_srgb(rgb)),
    ]
    return torch.cat(sums, 1).asinh() / 2


def _accumulate_by_level(values: Tensor, colors: Colors) -> Tensor:
    values = values[:, :, None] * compute_level_weights(colors.lab[:, :1])[:, None]
    return accumulate_on_grid(values.flatten(1, 2), colors.hue, colors.chroma)


def _sum_pairs(first: Tensor, second: Tensor, image: Colors) -> Tensor:
    """The adjoint of `get_neighbor_pairs`: each pixel's sum over the pairs that it belongs to."""
    height, width = image.hue.shape[2:]
    total = first.new_zeros(*first.shape[:2], height, width)
    for end, values in ((slice(None, -1), first), (slice(1, None), second)):
        vertical, horizontal = values[:, :, 0].tensor_split([(height - 1) * width], 2)
        total[..., end, :] += vertical.unflatten(2, (height - 1, width))
        total[..., end] += horizontal.unflatten(2, (height, width - 1))
    return total
