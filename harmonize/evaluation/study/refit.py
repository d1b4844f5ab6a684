"""Regression of a study's opinion scores on the three PCHI components, as in the paper."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from harmonize.evaluation.statistics import Interval, bootstrap_percentile_interval
from harmonize.evaluation.study.agreement import compute_correlation

PCHI_COMPONENTS = ("harmony", "consistency", "artifact")
MIN_INPUT_COUNT = 5
"""Also the number of cross-validation folds."""
_RESAMPLE_COUNT = 499


@dataclass(frozen=True)
class PCHIRefit:
    weights: dict[str, Interval]
    """Non-negative and summing to 1, as in the paper."""
    paper_correlation: float
    """Pearson's r between PCHI and the mean opinion of each result."""
    refitted_correlation: float
    """Pearson's r of the regression on held-out inputs."""


def refit_pchi_weights(results: pd.DataFrame, seed: int) -> PCHIRefit | None:
    """`results` has one row per result, with `input_id`, `opinion`, `pchi` and the components.
    Return None for fewer than `MIN_INPUT_COUNT` inputs, or if no slope is positive."""
    row_groups = list(results.groupby("input_id").indices.values())
    components, opinions = results[list(PCHI_COMPONENTS)].to_numpy(), results.opinion.to_numpy()
    weights = _fit_weights(components, opinions)
    if len(row_groups) < MIN_INPUT_COUNT or not weights.any():
        return None

    def fit_resample(input_indices: NDArray[Any]) -> NDArray[Any]:
        rows = np.concatenate([row_groups[index] for index in input_indices])
        return _fit_weights(components[rows], opinions[rows])

    indices = np.arange(len(row_groups))
    lows, highs = bootstrap_percentile_interval([indices], fit_resample, seed, _RESAMPLE_COUNT)
    intervals = {
        name: Interval(float(weight), float(low), float(high), len(results))
        for name, weight, low, high in zip(PCHI_COMPONENTS, weights, lows, highs, strict=True)
    }
    folds = GroupKFold(MIN_INPUT_COUNT).split(results, groups=results.input_id)
    predictions = cross_val_predict(LinearRegression(positive=True), components, opinions, cv=folds)
    refitted = compute_correlation(results.opinion, pd.Series(predictions, results.index))
    return PCHIRefit(intervals, compute_correlation(results.opinion, results.pchi), refitted)


def _fit_weights(components: NDArray[Any], opinions: NDArray[Any]) -> NDArray[Any]:
    slopes = LinearRegression(positive=True).fit(components, opinions).coef_
    return slopes / (slopes.sum() or 1)
