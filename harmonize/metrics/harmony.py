"""PCHI's harmony term: the Moon-Spencer order of an image's palette, times chroma retention."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from harmonize.color.kmeans import fit_kmeans
from harmonize.color.lab import lab_to_chroma
from harmonize.color.srgb import get_constant
from harmonize.metrics.munsell import lab_to_munsell

_PALETTE_SIZE = 8
_SAMPLE_COUNT = 4096
_WEIGHT_FLOOR = 1e-3  # near-zero attention becomes uniform instead of amplified noise
_CHROMA_FLOOR = 1e-3  # makes the chroma retention of a gray input 1


class _Intervals(NamedTuple):
    """The factors of identity, first ambiguity, similarity, second ambiguity and contrast."""

    borders: tuple[float, ...]
    factors: tuple[float, ...]

    def lookup_factor(self, difference: Tensor) -> Tensor:
        borders, factors = (get_constant(row, difference.dtype, difference.device) for row in self)
        return factors[torch.bucketize(difference, borders, right=True)]


# Moon and Spencer, "Aesthetic Measure Applied to Color Harmony", in Munsell steps. The first border
# of each row is added: measured colors are never equal, so identity ends at a visible difference.
_HUE = _Intervals((1, 7, 12, 28), (1.5, 0, 1.1, 0.65, 1.7))
_VALUE = _Intervals((0.1, 0.5, 1.5, 2.5), (-1.3, -1, 0.7, -0.2, 3.7))
_CHROMA = _Intervals((0.5, 3, 5, 7), (0.8, 0, 0.1, 0, 0.4))
_GRAY_HUE_FACTOR = 1.0  # a gray has no hue to compare; this is near the mean over all differences
_MIN_ORDER, _MAX_ORDER = (
    sum(extreme(row.factors) for row in (_HUE, _VALUE, _CHROMA)) for extreme in (min, max)
)


def compute_harmony(before: Tensor, after: Tensor, weights: Tensor | None = None) -> Tensor:
    """Harmony in [0, 1], (B,), of CIELAB images, under the input's attention (B, 1, h, w)."""
    order = compute_moon_spencer(*cluster_palette(after, weights))
    return order * compute_chroma_retention(before, after)


def cluster_palette(lab: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """A CIELAB image's K-means colors, (B, 3, 8), and their attention-weighted areas, (B, 8)."""
    # Subsample instead of averaging, which would create new colors along every edge.
    stride = math.ceil(math.sqrt(math.prod(lab.shape[-2:]) / _SAMPLE_COUNT))
    top, left = (min(stride, side) // 2 for side in lab.shape[-2:])
    samples = lab[..., top::stride, left::stride]
    mass = torch.ones_like(samples[:, :1])
    if weights is not None:
        rows, columns = samples.shape[-2:]
        attention = adaptive_avg_pool2d(weights.detach().to(lab), (rows, columns))
        mass = mass * (attention + _WEIGHT_FLOOR)
    mass = mass.flatten(1)
    colors, labels = fit_kmeans(samples.flatten(2), _PALETTE_SIZE, mass)
    areas = mass.new_zeros(len(lab), _PALETTE_SIZE).scatter_add_(1, labels, mass)
    return colors, areas / areas.sum(1, keepdim=True)


def compute_moon_spencer(colors: Tensor, areas: Tensor) -> Tensor:
    """The mean order of all pairs among CIELAB colors (B, 3, K), mapped to [0, 1], (B,).

    Each pair is weighted by the product of its `areas`, (B, K).
    """
    # The tiny diagonal weight makes a single-color image score as a pair of identical colors.
    identity = torch.eye(areas.shape[1], dtype=areas.dtype, device=areas.device)
    pairs = areas[:, :, None] * areas[:, None, :] * (1 - identity + 1e-9 * identity)
    order = (pairs * _compute_pair_order(colors)).sum((1, 2)) / pairs.sum((1, 2))
    return (order - _MIN_ORDER) / (_MAX_ORDER - _MIN_ORDER)


def aesthetic_measure(colors: Tensor) -> Tensor:
    """Moon and Spencer's plain M, order over complexity, of CIELAB colors (B, 3, K): (B,).

    Complexity counts the colors, and the pairs that differ in hue, in value and in chroma.
    """
    hue_gap, value_gap, chroma_gap, gray = _compute_munsell_gaps(colors)
    gaps = (hue_gap * ~gray, _HUE), (value_gap, _VALUE), (chroma_gap, _CHROMA)
    differences = torch.stack([gap >= row.borders[0] for gap, row in gaps]).sum(0)
    order, complexity = (x.triu(1).sum((1, 2)) for x in (_compute_pair_order(colors), differences))
    return order / (colors.shape[2] + complexity)


def compute_chroma_retention(before: Tensor, after: Tensor) -> Tensor:
    """The retained fraction of a CIELAB input's chroma, (B,); gains do not offset losses."""
    old_chroma = lab_to_chroma(before)
    retained = old_chroma.minimum(lab_to_chroma(after))
    return (retained.mean((1, 2, 3)) + _CHROMA_FLOOR) / (old_chroma.mean((1, 2, 3)) + _CHROMA_FLOOR)


def _compute_munsell_gaps(colors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Pairwise hue, value and chroma differences, and whether either color is gray: (B, K, K)."""
    munsell = lab_to_munsell(colors.unsqueeze(-1))
    hue_gap, value_gap, chroma_gap = (munsell - munsell.mT).abs().transpose(0, 1).contiguous()
    gray = munsell[:, 2] < _CHROMA.borders[0]
    return hue_gap.minimum(100 - hue_gap), value_gap, chroma_gap, gray | gray.mT


def _compute_pair_order(colors: Tensor) -> Tensor:
    """The sum of the three factors for each pair of colors, (B, K, K)."""
    hue_gap, value_gap, chroma_gap, gray = _compute_munsell_gaps(colors)
    hue = _HUE.lookup_factor(hue_gap).masked_fill(gray, _GRAY_HUE_FACTOR)
    return hue + _VALUE.lookup_factor(value_gap) + _CHROMA.lookup_factor(chroma_gap)
