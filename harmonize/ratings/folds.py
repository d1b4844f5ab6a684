"""Cross-validation folds and subsets that never split a group."""

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.ratings.steps import Integers


def split_stratified_groups(
    groups: Integers, ratings: FloatArray, fold_count: int, seed: int
) -> list[Integers]:
    """Return the row indices of each fold. With at most `fold_count` groups, each is a fold.

    Groups are stratified by mean rating. Otherwise a fold above the mean is predicted by a model
    trained below it, which biases pooled correlations downward.
    """
    rng = np.random.default_rng(seed)
    _, group_ids, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold_count = min(fold_count, len(sizes))
    order = np.lexsort((rng.random(len(sizes)), np.bincount(group_ids, ratings) / sizes))
    strata = np.tile(np.arange(fold_count), (-(-len(sizes) // fold_count), 1))
    fold_ids = np.empty(len(sizes), int)
    fold_ids[order] = rng.permuted(strata, axis=1).ravel()[: len(sizes)]
    return [np.flatnonzero(fold_ids[group_ids] == fold) for fold in range(fold_count)]


def sample_groups(groups: Integers, fraction: float, seed: int) -> Integers:
    """Return the row indices of a random `fraction` of the groups, and of at least two groups."""
    labels = np.random.default_rng(seed).permutation(np.unique(groups))
    return np.flatnonzero(np.isin(groups, labels[: max(2, round(fraction * len(labels)))]))
