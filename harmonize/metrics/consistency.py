"""PCHI's consistency term: the similarity of two images' edge orientation histograms."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

_ORIENTATION_COUNT = 18
_HALF_VOTE_MAGNITUDE = 2.0  # gradient, in CIELAB units per pixel, that counts as half an edge


def compute_consistency(before: Tensor, after: Tensor) -> Tensor:
    """One minus the divergence of two CIELAB images' edge histograms, (B,) in [0, 1]."""
    return 1 - compute_jensen_shannon(compute_edge_histogram(before), compute_edge_histogram(after))


def compute_edge_histogram(lab: Tensor) -> Tensor:
    """Pixel fractions by gradient direction, in 10° bins, followed by a bin for non-edge pixels.

    The last bin detects blur, which weakens edges without rotating them, and defines the histogram
    of a uniform image. Votes are interpolated between bins, so the histogram is continuous.
    """
    magnitude, direction = (part.flatten(1) for part in _compute_color_gradient(lab))
    votes = magnitude / (magnitude + _HALF_VOTE_MAGNITUDE)
    position = direction * (_ORIENTATION_COUNT / math.pi) + _ORIENTATION_COUNT
    lower_bin = position.floor()
    upper_votes, index = votes * (position - lower_bin), lower_bin.long()

    def accumulate_votes(values: Tensor) -> Tensor:
        # Two periods of bins, folded afterward, avoid a modulo operation per pixel.
        bins = values.new_zeros(len(lab), 2 * _ORIENTATION_COUNT).scatter_add_(1, index, values)
        return bins.unflatten(1, (2, _ORIENTATION_COUNT)).sum(1) / values.shape[1]

    edges = accumulate_votes(votes - upper_votes) + accumulate_votes(upper_votes).roll(1, 1)
    return torch.cat([edges, 1 - votes.mean(1, keepdim=True)], 1)


def compute_jensen_shannon(p: Tensor, q: Tensor) -> Tensor:
    """The Jensen-Shannon divergence of distributions along the last axis, in bits."""
    mixture = ((p + q) / 2).clamp(min=1e-30)
    nats = (torch.xlogy(p, p / mixture) + torch.xlogy(q, q / mixture)).sum(-1) / 2
    return (nats / math.log(2)).clamp(0, 1)


def _compute_color_gradient(lab: Tensor) -> tuple[Tensor, Tensor]:
    """Gradient magnitude over all channels, and direction in radians within [-pi / 2, pi / 2].

    After Di Zenzo, "A Note on the Gradient of a Multi-Image". Unlike the gradient of lightness, it
    detects an edge between two colors of equal lightness.
    """
    padded = pad(lab, (0, 1, 0, 1), mode="replicate")
    diagonal = padded[..., 1:, 1:] - padded[..., :-1, :-1]
    antidiagonal = padded[..., :-1, 1:] - padded[..., 1:, :-1]
    dx, dy = (diagonal + antidiagonal) / 2, (diagonal - antidiagonal) / 2
    xx, yy, xy = dx.square().sum(1), dy.square().sum(1), (dx * dy).sum(1)
    return (xx + yy).sqrt(), torch.atan2(2 * xy, xx - yy) / 2
