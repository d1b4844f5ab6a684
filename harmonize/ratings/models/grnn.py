"""Specht, "A General Regression Neural Network": Gaussian kernel regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from harmonize.arrays import FloatArray
from harmonize.ratings.models.base import StepRegressor
from harmonize.ratings.steps import KernelRegression, compute_softmin, compute_squared_distances

_MAX_TUNING_ROWS = 1000
_INITIAL_LOG_SCALES = np.arange(-2.0, 7)
"""Initial values of the logarithm of the summed feature precisions."""
_PRIOR_STD = 2.0
"""The prior standard deviation of the log precisions around their mean."""


class GRNN(StepRegressor):
    """If `bandwidth` is None, one bandwidth per feature minimizes the leave-one-group-out error.

    The inverses of `bandwidths_` are the input weights by which the paper ranks features.
    """

    def __init__(self, bandwidth: float | None = None, random_state: int | None = 0) -> None:
        self.bandwidth = bandwidth
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        points, ratings = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        if self.bandwidth is None:
            labels = np.arange(len(points)) if groups is None else np.asarray(groups)
            rows = check_random_state(self.random_state).permutation(len(points))[:_MAX_TUNING_ROWS]
            self.bandwidths_ = _learn_bandwidths(points[rows], ratings[rows], labels[rows])
        else:
            self.bandwidths_ = np.full(points.shape[1], float(self.bandwidth))
        self.steps_ = [KernelRegression(points, ratings.astype(float), self.bandwidths_)]
        return self


def _learn_bandwidths(points: FloatArray, ratings: FloatArray, groups: Any) -> FloatArray:
    stds = np.where(points.std(0) > 0, points.std(0), 1)
    points, ratings = (points - points.mean(0)) / stds, ratings - ratings.mean()
    row_count, feature_count = points.shape
    same_group = groups[:, None] == groups
    if same_group.all() or not ratings.any():
        return stds
    exclusion, ratings = np.where(same_group, np.inf, 0), ratings / ratings.std()

    def compute_loss(log_precisions: FloatArray) -> tuple[float, FloatArray]:
        precisions = np.exp(log_precisions)
        scaled = points * np.sqrt(precisions)
        weights = compute_softmin(compute_squared_distances(scaled, scaled) + exclusion)
        predictions = weights @ ratings
        errors = predictions - ratings
        sse = errors @ errors + 1e-9
        # The gradient with respect to each pair's distance, which is linear in the precisions.
        slopes = row_count / sse * errors[:, None] * weights * (predictions[:, None] - ratings)
        gradient = (slopes.sum(0) + slopes.sum(1)) @ points**2
        gradient -= 2 * (points * (slopes @ points)).sum(0)
        z_scores = (log_precisions - log_precisions.mean()) / _PRIOR_STD
        value = row_count / 2 * np.log(sse) + z_scores @ z_scores / 2
        return value, gradient * precisions + z_scores / _PRIOR_STD

    starts = [np.full(feature_count, x) for x in _INITIAL_LOG_SCALES - np.log(feature_count)]
    start = min(starts, key=lambda start: compute_loss(start)[0])
    bounds, options = [(-15, 10)] * feature_count, {"maxiter": 40, "ftol": 1e-5}
    best = minimize(compute_loss, start, jac=True, bounds=bounds, options=options)
    return stds / np.sqrt(2 * np.exp(best.x))
