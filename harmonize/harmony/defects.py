"""Differentiable measures of visible defects. They serve as losses and as network features."""

import math

import torch
from torch import Tensor

from harmonize.color.ciede2000 import ciede2000
from harmonize.color.colors import Colors
from harmonize.color.falloff import compute_falloff
from harmonize.harmony.color_statistics import get_neighbor_pairs
from harmonize.harmony.main_colors import (
    MIN_READABLE_CONTRAST,
    MIN_TEXT_CONTRAST,
    compute_log_luminance,
    sum_by_color,
)

_COMPARED_COLOR_COUNT = 40


def measure_olive_depth(colors: Colors) -> Tensor:
    """Return how deep each color lies in the olive and khaki region, from 0 (outside) to 1.

    The region is CIELAB hues 82 to 116 below L* 68 and above C*ab 15, plus a margin. A product
    has a gradient toward every way out, where the nearest alone is often blocked by the template.
    """
    lightness, a, b = colors.lab.split(1, 1)
    hue = torch.atan2(b, a + 1e-3).rad2deg()
    depths = (70 - lightness) / 15, (colors.chroma - 13) / 12, (19 - (hue - 99).abs()) / 6
    return torch.stack(depths).relu().tanh().prod(0)


def measure_contrast_loss(before: Colors, after: Colors) -> tuple[Tensor, Tensor]:
    """For each neighbor pair, return the log WCAG contrast that was lost, and its signed weight.

    Contrast above 4.5 may be lost. The weights of the readable pairs sum to about 1, and are
    positive where the first pixel is the lighter.
    """
    old, new = (
        torch.sub(*get_neighbor_pairs(compute_log_luminance(x.linear))) for x in (before, after)
    )
    readable = old.abs() > math.log(0.9 * MIN_READABLE_CONTRAST)
    weights = old.sign() * readable / (readable.sum(3, keepdim=True) + 20)
    required = old.abs().clamp(max=math.log(1.04 * MIN_TEXT_CONTRAST)) - 0.02
    return (required - old.sign() * new).relu(), weights


def measure_merging(before: Colors, after: Colors) -> tuple[Tensor, Tensor, Tensor]:
    """Compare the N most frequent colors pairwise, whether or not they are adjacent.

    Returns how far each distinct pair has merged, (B, 1, N, N), scaled to a mean over those pairs,
    and the colors' mean sRGB before and mean CIELAB after, each (B, 3, 1, N).
    """
    values = [torch.ones_like(before.hue), before.rgb, before.lab, after.lab]
    sums = sum_by_color(before.rgb, torch.cat(values, 1) / before.hue[0].numel())
    indices = sums[:, :1].topk(_COMPARED_COLOR_COUNT).indices.expand(-1, sums.shape[1], -1)
    areas, sums = sums.gather(2, indices)[:, :, None].split([1, 9], 1)
    rgb, old, new = (sums / areas.clamp(min=1e-9)).split(3, 1)
    lab = torch.cat([old, new])
    old_distance, new_distance = ciede2000(lab, lab.mT).chunk(2)
    visible = 1 - compute_falloff(areas, 0.002, 0.006)
    distinct = visible * visible.mT * (1 - compute_falloff(old_distance, 16, 20))
    merged = ((11 - new_distance).relu() / 3).log1p()
    return merged * distinct / (distinct.sum((2, 3), keepdim=True) + 4), rgb, new
