"""Mean opinion scores, and tests of their differences.

Ratings share raters and inputs, so they are not independent. Each statistic is therefore computed
twice: on the means per rater, and on the means per distinct input.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from harmonize.evaluation import statistics
from harmonize.evaluation.statistics import TOLERANCE, Interval, bootstrap_mean_interval

SAMPLING_UNITS = ("input_id", "rater")


@dataclass(frozen=True)
class MethodContrast:
    """`first` minus `second`, paired by rater and input, with Holm-adjusted p-values."""

    first: str
    second: str
    difference: Interval
    t_test_inputs: float
    wilcoxon_inputs: float
    t_test_raters: float
    wilcoxon_raters: float


@dataclass(frozen=True)
class GroupComparison:
    """One method's overall score from designers and from others, with a Holm-adjusted p-value."""

    method: str
    designers: Interval
    others: Interval
    welch: float


def compute_opinion_score(ratings: pd.DataFrame, scale: str, seed: int) -> Interval:
    means = (ratings.groupby(unit)[scale].mean() for unit in SAMPLING_UNITS)
    inputs, raters = (bootstrap_mean_interval(values, seed) for values in means)
    return _merge_intervals(inputs, raters, len(ratings))


def rank_methods(ratings: pd.DataFrame, scale: str) -> list[str]:
    """Sort the methods by mean opinion score, best first."""
    scores = ratings.groupby(["method", "input_id"])[scale].mean().groupby("method").mean()
    return list(scores.sort_values(ascending=False, kind="stable").index)


def compare_methods(ratings: pd.DataFrame, scale: str, seed: int) -> list[MethodContrast]:
    """Test every pair of methods, in the order of `rank_methods`, as one family."""
    grades = ratings.pivot_table(scale, ["reference", *SAMPLING_UNITS], "method")
    pairs = combinations(rank_methods(ratings, scale), 2)
    differences = {(a, b): (grades[a] - grades[b]).dropna() for a, b in pairs}

    def test_differences(unit: str) -> list[statistics.Difference]:
        means = {pair: (values.groupby(unit).mean(), 0) for pair, values in differences.items()}
        return list(statistics.run_paired_tests(means, seed).values())

    contrasts, tests = [], map(test_differences, SAMPLING_UNITS)
    for pair, inputs, raters in zip(differences, *tests, strict=True):
        interval = _merge_intervals(inputs.interval, raters.interval, len(differences[pair]))
        p_values = inputs.t_test, inputs.wilcoxon, raters.t_test, raters.wilcoxon
        contrasts.append(MethodContrast(pair[0], pair[1], interval, *p_values))
    return contrasts


def compare_rater_groups(ratings: pd.DataFrame, seed: int) -> list[GroupComparison]:
    groups = {name: (x[x.designer], x[~x.designer]) for name, x in ratings.groupby("method")}
    p_values = statistics.adjust_p_values_holm([_run_welch_test(*x) for x in groups.values()])
    comparisons = []
    for method, p_value in zip(groups, p_values.tolist(), strict=True):
        designers, others = (compute_opinion_score(x, "overall", seed) for x in groups[method])
        comparisons.append(GroupComparison(method, designers, others, p_value))
    return comparisons


def _merge_intervals(inputs: Interval, raters: Interval, count: int) -> Interval:
    low, high = np.fmin(inputs.low, raters.low), np.fmax(inputs.high, raters.high)
    return Interval(inputs.mean, float(low), float(high), count)


def _run_welch_test(*groups: pd.DataFrame) -> float:
    means = [group.groupby("rater").overall.mean() for group in groups]
    if min(map(len, means)) < 2 or max(values.std() for values in means) < TOLERANCE:
        return math.nan
    summaries = [statistic for x in means for statistic in (x.mean(), x.std(), len(x))]
    return stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue
