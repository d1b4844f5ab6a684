"""The pairs of colors that occur in a collection's items, and fitting a `PairModel` to them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harmonize.arrays import FloatArray
from harmonize.palettes import fuzzy
from harmonize.palettes.collection import Collection, Indices
from harmonize.palettes.pair_model import PairModel, compute_pair_features, encode_colors
from harmonize.palettes.recommendation.garments import stem_kind

MIN_ITEM_COUNT = 50  # a fit to fewer multicolor items learns only noise
_SAMPLE_COUNT = 30_000
_L2_PENALTY, _NEWTON_STEPS = 0.5, 8
_MERGE_QUANTILE = 0.25
_HALF_FAMILIARITY_COUNT = 3  # garments


class ColorPairs(NamedTuple):
    """Indices into `Collection.colors`, and the weight of each pair."""

    first: Indices
    second: Indices
    weights: FloatArray


def find_color_pairs(collection: Collection, within_single_pieces: bool = True) -> ColorPairs:
    """Pairs between the pieces of each item, with a total weight of 1 for every two pieces.

    With `within_single_pieces`, an item of one piece, such as an image, adds its own pairs.
    """
    items, pieces = collection.item_by_color, collection.piece_by_color
    later_counts = np.searchsorted(items, items, "right") - np.arange(len(items)) - 1
    first = np.arange(len(items)).repeat(later_counts)
    second = first + 1 + np.arange(len(first)) - (np.cumsum(later_counts) - later_counts)[first]
    between = np.flatnonzero(pieces[first] != pieces[second])
    is_single = within_single_pieces & (np.diff(collection.item_starts) == 1)
    selected = np.concatenate([between, np.flatnonzero(is_single[items[first]])])
    first, second = first[selected], second[selected]
    weights = collection.shares[first] * collection.shares[second]
    weights[len(between) :] = np.sqrt(weights[len(between) :])
    return ColorPairs(first, second, weights)


def fit_pair_model(collection: Collection, seed: int) -> PairModel | None:
    """Discriminate real from shuffled pairs, on a fixed-size sample. None with too few items."""
    pairs, rng = find_color_pairs(collection), np.random.default_rng(seed)
    if len(np.unique(collection.item_by_color[pairs.first])) < MIN_ITEM_COUNT:
        return None
    cumulative = np.cumsum(pairs.weights)
    quantiles = (np.arange(_SAMPLE_COUNT) + 0.5) * cumulative[-1] / _SAMPLE_COUNT
    sampled = np.searchsorted(cumulative, quantiles)
    first, second = rng.permuted([pairs.first[sampled], pairs.second[sampled]], axis=0)

    # Shuffle within each garment kind, or the model would learn each kind's marginal colors.
    _, kind_ids = np.unique([stem_kind(kind) for kind in collection.kinds], return_inverse=True)
    kinds = kind_ids[collection.piece_by_color[second]]
    permutation, shuffled = np.lexsort([rng.random(_SAMPLE_COUNT), kinds]), np.empty_like(second)
    shuffled[np.argsort(kinds, kind="stable")] = second[permutation]

    left = encode_colors(collection.colors[np.tile(first, 2)])
    right = encode_colors(collection.colors[np.concatenate([second, shuffled])])
    is_real = np.arange(2 * _SAMPLE_COUNT) < _SAMPLE_COUNT
    # Extraction merges similar colors, so their absence from one palette is not negative evidence.
    is_within = np.tile(collection.piece_by_color[first] == collection.piece_by_color[second], 2)
    distances = np.linalg.norm(left[:, :3] - right[:, :3], axis=1)
    cutoff = np.quantile(distances[is_within & is_real], _MERGE_QUANTILE) if is_within.any() else 0
    is_valid = ~is_within | (distances >= cutoff)
    features = compute_pair_features(left[is_valid], right[is_valid])
    penalty = _L2_PENALTY * _SAMPLE_COUNT / float(cumulative[-1])
    counts = collection.compute_histograms(collection.shares).sum(0) @ fuzzy.compute_kernel()
    familiarity = (counts / (counts + _HALF_FAMILIARITY_COUNT)).astype(np.float32)
    return PairModel(fit_logistic(features, is_real[is_valid], penalty), familiarity)


def fit_logistic(features: FloatArray, labels: ArrayLike, penalty: float) -> FloatArray:
    """Minimize log loss + `penalty` * |coefficients|² / 2 by Newton's method."""
    coefficients = np.zeros(features.shape[1], np.float32)
    features = features.astype(np.float64)
    for _ in range(_NEWTON_STEPS):
        probabilities = log_odds_to_probability(features @ coefficients)
        scaled = features * np.sqrt(probabilities * (1 - probabilities))[:, None]
        gradient = features.T @ (probabilities - np.asarray(labels)) + penalty * coefficients
        hessian = scaled.T @ scaled + penalty * np.eye(len(gradient))
        coefficients -= np.linalg.solve(hessian, gradient)
    return coefficients


def log_odds_to_probability(log_odds: FloatArray) -> FloatArray:
    return (1 + np.tanh(log_odds / 2)) / 2
