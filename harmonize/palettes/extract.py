"""Dominant colors of an image: the exact fills of flat regions, and k-means of the other pixels."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from harmonize.arrays import FloatArray
from harmonize.color.ciede2000 import ciede2000
from harmonize.color.kmeans import fit_kmeans
from harmonize.color.lab import srgb_to_lab
from harmonize.palettes.palette import Palette, reduce_shares
from harmonize.palettes.settings import DEFAULT_COLOR_COUNT

GRID_SIZE = 96  # images are sampled on a square grid with this side length
_EXTRA_CLUSTER_COUNT = 4
_MAX_FILLS = 32
# The minimum share of a color, and the delta E00 radius within which colors merge. Clusters need
# larger values, or edge blends and the shades of one fabric would be listed.
_MIN_FILL_SHARE, _FILL_RADIUS = 0.003, 1.0
_MIN_CLUSTER_SHARE, _CLUSTER_RADIUS = 0.015, 9.0
_NOISE_TOLERANCE = 3  # 8-bit levels
_PEAK_SHARE, _PEAK_RATIO = 0.25, 1.5
_MAX_BACKGROUNDS = 4
_BLEND_TOLERANCE = 16  # 8-bit levels, including resampling overshoot
_SOLID_SHARE, _BORDER_SHARE = 0.15, 0.75
"""A color is thin if less than the first is solid and more than the second borders a fill."""


def extract_palette(
    thumbnail: Tensor, weights: Tensor | None = None, count: int = DEFAULT_COLOR_COUNT
) -> Palette:
    """Up to `count` colors of an sRGB `thumbnail`, shape (1, 3, H, W).

    `weights`, shape (1, 1, h, w) of any size, weight the pixels. All zeros means uniform weights.
    """
    return extract_palettes(thumbnail, weights, count)[0]


@torch.no_grad()
def extract_palettes(
    thumbnails: Tensor, weights: Tensor | None = None, count: int = DEFAULT_COLOR_COUNT
) -> list[Palette]:
    """Batched `extract_palette`, which is faster than separate calls."""
    codes = (_sample_grid(thumbnails).clamp(0, 1) * 255).round()
    areas = torch.ones_like(codes[:, 0]) if weights is None else _sample_grid(weights)[:, 0]
    areas = areas + (areas.sum(1, keepdim=True) == 0)
    areas = areas / areas.sum(1, keepdim=True)

    regions = map(_find_fills, codes.int().numpy(), areas.numpy())
    fills, fill_indices, backgrounds, flat = zip(*regions, strict=True)
    fill_labels = torch.from_numpy(np.stack(fill_indices))
    cluster_count = count + _EXTRA_CLUSTER_COUNT
    means, cluster_labels = _cluster_colors(codes, areas * (fill_labels < 0), cluster_count)
    colors = torch.cat([torch.from_numpy(np.stack(fills)), means], 2)
    labels = fill_labels.where(fill_labels >= 0, _MAX_FILLS + cluster_labels)
    # Zero-weight pixels were not clustered, so their nearest cluster's label is not valid.
    is_solid = _find_solid_pixels(labels.where(areas > 0, fill_labels))
    is_border = _dilate_mask(torch.from_numpy(np.stack(flat)))
    masks, zeros = (1, is_solid, is_border), torch.zeros_like(colors[:, 0])
    shares, solid, border = (zeros.scatter_add(1, labels, areas * mask) for mask in masks)
    thin = ((solid < _SOLID_SHARE * shares) & (border > _BORDER_SHARE * shares)).numpy()

    lab = srgb_to_lab(colors[..., None] / 255)
    distances = ciede2000(lab, lab.mT)[:, 0].numpy()
    is_fill = np.arange(shares.shape[1]) < _MAX_FILLS
    radius = np.where(is_fill, _FILL_RADIUS, _CLUSTER_RADIUS)
    min_share = np.where(is_fill, _MIN_FILL_SHARE, _MIN_CLUSTER_SHARE)
    palettes = []
    by_image = zip(colors.mT.numpy(), shares.numpy(), distances, thin, backgrounds, strict=True)
    for color, share, distance, is_thin, background in by_image:
        is_kept = (share > 0) & ~_find_edge_blends(color, share, is_thin, background)
        nearest = np.where(is_kept, distance, np.inf).argmin(1)
        targets = np.where(is_kept, np.arange(len(share)), nearest)
        merged = np.bincount(targets, share, len(share)).astype(float)
        reduced = reduce_shares(merged, distance, radius, min_share, count)
        palettes.append(Palette.from_colors(color, reduced))
    return palettes


def _sample_grid(image: Tensor) -> Tensor:
    """Nearest-neighbor samples, shape (B, C, GRID_SIZE²), so that no colors are blended."""
    return F.interpolate(image.float(), GRID_SIZE, mode="nearest-exact").flatten(2).cpu()


class _FlatRegions(NamedTuple):
    fills: FloatArray  # (3, _MAX_FILLS), in descending order of share
    labels: NDArray[np.int64]  # each pixel's index into `fills`, or -1
    backgrounds: FloatArray  # (G, 3): frequent colors with zero weight
    is_flat: NDArray[np.bool_]  # pixels within _NOISE_TOLERANCE of a fill or background


def _find_fills(codes: NDArray[np.int32], areas: FloatArray) -> _FlatRegions:
    """A fill is a local peak in the histogram of `codes` (3, N), which a gradient step is not."""
    packed_rgb = codes[0] << 16 | codes[1] << 8 | codes[2]
    distinct, inverse, counts = np.unique(packed_rgb, return_inverse=True, return_counts=True)
    shares = np.bincount(inverse, areas).astype(float)
    frequent = _select_frequent(shares, _MAX_FILLS)
    channels = (distinct >> np.array([[16], [8], [0]]) & 255).astype(np.int16)

    def find_similar(colors: NDArray[np.intp]) -> NDArray[np.bool_]:
        return (np.abs(channels[:, colors, None] - channels[:, None]) <= _NOISE_TOLERANCE).all(0)

    is_neighbor = find_similar(frequent) & (frequent[:, None] != np.arange(len(shares)))
    neighbor_shares = np.where(is_neighbor, shares, 0)
    own, others = shares[frequent], neighbor_shares.sum(1)
    is_peak = (own > _PEAK_RATIO * neighbor_shares.max(1)) & (own > _PEAK_SHARE * (own + others))
    selected = frequent[is_peak | (own > others)]

    fills, labels = np.zeros((3, _MAX_FILLS), np.float32), np.full(len(distinct), -1)
    fills[:, : len(selected)], labels[selected] = channels[:, selected], np.arange(len(selected))
    unweighted = _select_frequent((shares == 0) * counts / len(packed_rgb), _MAX_BACKGROUNDS)
    is_flat = find_similar(np.concatenate([selected, unweighted])).sum(0) > 0
    backgrounds = channels[:, unweighted].T.astype(np.float32)
    return _FlatRegions(fills, labels[inverse], backgrounds, is_flat[inverse])


def _select_frequent(shares: FloatArray, count: int) -> NDArray[np.intp]:
    frequent = np.flatnonzero(shares >= _MIN_FILL_SHARE)
    return frequent[np.argsort(-shares[frequent], kind="stable")[:count]]


def _cluster_colors(codes: Tensor, areas: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean colors (B, 3, count) of clusters in CIELAB, and each pixel's cluster (B, N)."""
    _, labels = fit_kmeans(srgb_to_lab(codes[..., None] / 255)[..., 0], count, areas, iterations=4)
    shares = areas.new_zeros(len(codes), count).scatter_add_(1, labels, areas)
    sums = codes.new_zeros(len(codes), 3, count)
    sums.scatter_add_(2, labels[:, None].expand_as(codes), codes * areas[:, None])
    return (sums / shares[:, None].clamp(min=1e-20)).round().clamp(0, 255), labels


def _find_solid_pixels(labels: Tensor) -> Tensor:
    """Mask of the pixels of `labels` (B, GRID_SIZE²) that start a uniform 2 x 2 block."""
    grid = labels.view(-1, GRID_SIZE, GRID_SIZE)
    horizontal = grid[:, :, 1:] == grid[:, :, :-1]
    square = horizontal[:, 1:] & horizontal[:, :-1] & (grid[:, 1:, 1:] == grid[:, :-1, 1:])
    return F.pad(square, (0, 1, 0, 1)).flatten(1)


def _dilate_mask(mask: Tensor) -> Tensor:
    grid = F.pad(mask.view(-1, GRID_SIZE, GRID_SIZE), (1, 1, 1, 1))
    horizontal = grid[:, :, :-2] | grid[:, :, 1:-1] | grid[:, :, 2:]
    return (horizontal[:, :-2] | horizontal[:, 1:-1] | horizontal[:, 2:]).flatten(1)


def _find_edge_blends(
    colors: FloatArray, shares: FloatArray, thin: NDArray[np.bool_], backgrounds: FloatArray
) -> NDArray[np.bool_]:
    """Mask of the `thin` colors (N, 3) that lie between another color and a fill or background.

    Fills come first, in descending order of share, and each is tested only against larger fills.
    """
    is_blend, indices = np.zeros(len(colors), bool), np.arange(len(colors))
    for index in np.flatnonzero(thin):
        candidates = indices < index if index < _MAX_FILLS else indices != index
        others = (shares > 0) & ~is_blend & candidates
        starts = colors[others][:, None]
        spans = np.concatenate([colors[others & (indices < _MAX_FILLS)], backgrounds]) - starts
        offsets = colors[index] - starts
        projections = (offsets * spans).sum(2) / np.square(spans).sum(2).clip(1)
        residuals = offsets - projections.clip(0, 1)[..., None] * spans
        is_blend[index] = (np.abs(residuals) <= _BLEND_TOLERANCE).all(2).any()
    return is_blend
