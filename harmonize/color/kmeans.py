"""Weighted K-means that is deterministic, batched and free of device synchronization."""

import torch
from torch import Tensor

from harmonize.color.srgb import disable_autocast

_EPSILON = 1e-20


@torch.no_grad()
def fit_kmeans(
    points: Tensor, k: int, weights: Tensor | None = None, iterations: int = 8
) -> tuple[Tensor, Tensor]:
    """Return centers (B, C, k) and labels (B, N) for `points` (B, C, N) and `weights` (B, N).

    Lloyd's algorithm is initialized by repeated bisection, so the result depends on no seed, point
    order or single point. All-zero `weights` count as uniform. With fewer than `k` distinct points,
    the extra centers are duplicates.
    """
    if weights is None:
        weights = torch.ones_like(points[:, 0])
    weights = weights.to(points.dtype).unsqueeze(1)
    weights = weights + (weights.sum(-1, keepdim=True) == 0)
    weights = weights / weights.sum(-1, keepdim=True)
    with disable_autocast(points.device):
        # Distances come from dot products, which lose precision far from the origin.
        mean = points @ weights.mT
        points = points - mean
        membership, centers = weights, torch.zeros_like(mean)
        for _ in range(k - 1):
            centers = _split_cluster(points, membership, centers)
            membership, centers = _run_lloyd_step(points, weights, centers)
        for _ in range(iterations):
            _, centers = _run_lloyd_step(points, weights, centers)
        return centers + mean, _assign_labels(points, centers)


def _run_lloyd_step(points: Tensor, weights: Tensor, centers: Tensor) -> tuple[Tensor, Tensor]:
    """Return each point's weight in each cluster, (B, K, N), and the updated centers."""
    membership = weights.new_zeros(len(points), centers.shape[-1], points.shape[-1])
    membership.scatter_(1, _assign_labels(points, centers).unsqueeze(1), weights)
    return membership, _compute_means(points, membership, centers)


def _split_cluster(points: Tensor, membership: Tensor, centers: Tensor) -> Tensor:
    """Add a center by bisecting the cluster with the largest squared error, at its mean and normal
    to its principal axis (Orchard and Bouman, "Color Quantization of Images")."""
    squares = points.square().sum(1, keepdim=True) @ membership.mT
    errors = squares - centers.square().sum(1, keepdim=True) * membership.sum(-1).unsqueeze(1)
    index = errors.argmax(-1, keepdim=True)
    column = index.expand(-1, points.shape[1], 1)
    weights = membership.gather(1, index.expand(-1, 1, points.shape[2]))
    center = centers.gather(2, column)
    offsets = points - center
    upper = weights * (_find_principal_axis((offsets * weights) @ offsets.mT) @ offsets > 0)
    halves = _compute_means(points, torch.cat([weights - upper, upper], 1), center)
    return torch.cat([centers.scatter(2, column, halves[..., :1]), halves[..., 1:]], 2)


def _find_principal_axis(covariance: Tensor) -> Tensor:
    """Return the leading eigenvector, (B, 1, C), by repeated squaring; `eigh` syncs the GPU."""
    for _ in range(5):
        covariance = covariance / (covariance.amax((1, 2), keepdim=True) + _EPSILON)
        covariance = covariance @ covariance
    row_index = covariance.diagonal(dim1=1, dim2=2).argmax(-1)
    return covariance.take_along_dim(row_index[:, None, None], 1)


def _compute_means(points: Tensor, membership: Tensor, fallback: Tensor) -> Tensor:
    """Return each cluster's weighted mean, or `fallback` for an empty cluster."""
    mass = membership.sum(-1).unsqueeze(1)
    return torch.where(mass > 0, points @ membership.mT / mass, fallback)


def _assign_labels(points: Tensor, centers: Tensor) -> Tensor:
    distances = torch.baddbmm(centers.square().sum(1).unsqueeze(-1), centers.mT, points, alpha=-2)
    return distances.min(1).indices  # several times faster than `argmin` on a CPU
