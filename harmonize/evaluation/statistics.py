"""Intervals for means, and tests of paired differences. NaN marks a missing value."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

CONFIDENCE = 0.95
TOLERANCE = 1e-9
"""Values that differ by less are equal up to rounding error."""
_RESAMPLE_COUNT = 4999
_MAX_BATCH_VALUES = 2**22


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float
    count: int


@dataclass(frozen=True)
class Difference:
    """The first of a pair minus the second, and two-sided p-values after Holm's correction."""

    interval: Interval
    t_test: float
    wilcoxon: float


def bootstrap_mean_interval(
    values: ArrayLike, seed: int = 0, groups: ArrayLike | None = None
) -> Interval:
    """The mean, with its 95% percentile bootstrap interval. A single value has no interval.

    Values with the same label in `groups`, such as the cases of one image, are resampled together.
    """
    sums, counts = _sum_groups(values, groups)
    count = int(counts.sum())
    mean = float(sums.sum() / count) if count else math.nan
    if len(sums) < 2:
        return Interval(mean, math.nan, math.nan, count)
    low, high = bootstrap_percentile_interval(
        (sums, counts), lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis), seed
    )
    return Interval(mean, float(low), float(high), count)


def bootstrap_percentile_interval(
    columns: Sequence[NDArray[Any]],
    statistic: Callable[..., Any],
    seed: int,
    resamples: int = _RESAMPLE_COUNT,
) -> tuple[Any, Any]:
    """The 95% bootstrap interval of a statistic of `columns`, whose rows are resampled together."""
    return stats.bootstrap(
        columns,
        statistic,
        paired=True,
        n_resamples=resamples,
        batch=max(_MAX_BATCH_VALUES // len(columns[0]), 1),
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=seed,
    ).confidence_interval


def run_paired_tests[Key](
    pairs: Mapping[Key, tuple[ArrayLike, ArrayLike]], seed: int = 0, groups: ArrayLike | None = None
) -> dict[Key, Difference]:
    """The paired t-test and Wilcoxon's signed-rank test of each pair, corrected as one family.

    With `groups`, the tests use each group's mean difference.
    """
    differences = [np.asarray(a, float) - np.asarray(b, float) for a, b in pairs.values()]
    means = [np.divide(*_sum_groups(difference, groups)) for difference in differences]
    t_tests = adjust_p_values_holm(list(map(_run_t_test, means))).tolist()
    wilcoxons = adjust_p_values_holm(list(map(_run_wilcoxon_test, means))).tolist()
    intervals = (bootstrap_mean_interval(difference, seed, groups) for difference in differences)
    return dict(zip(pairs, map(Difference, intervals, t_tests, wilcoxons), strict=True))


def adjust_p_values_holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down adjustment ("A Simple Sequentially Rejective Multiple Test Procedure")."""
    adjusted = np.array(p_values, dtype=float)
    count = np.count_nonzero(~np.isnan(adjusted))
    order = np.argsort(adjusted)[:count]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(count, 0, -1)).clip(max=1)
    return adjusted


def _sum_groups(values: ArrayLike, groups: ArrayLike | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sum and the count of the non-missing values of each nonempty group."""
    array = np.asarray(values, dtype=float).ravel()
    labels = np.arange(len(array)) if groups is None else np.asarray(groups)
    is_present = ~np.isnan(array)
    _, group_indices = np.unique(labels[is_present], return_inverse=True)
    return np.bincount(group_indices, array[is_present]), np.bincount(group_indices)


def _run_t_test(differences: NDArray[np.float64]) -> float:
    """NaN for equal nonzero differences: t is undefined, and a few can be equal by chance."""
    if len(differences) < 2:
        return math.nan
    if differences.std(ddof=1) < TOLERANCE:
        return math.nan if differences.any() else 1.0
    return stats.ttest_1samp(differences, 0).pvalue


def _run_wilcoxon_test(differences: NDArray[np.float64]) -> float:
    if len(differences) < 2:
        return math.nan
    return stats.wilcoxon(differences).pvalue if differences.any() else 1.0
