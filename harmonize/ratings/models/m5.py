"""Least squares on the features that the M5 rule keeps, as in Weka's linear regression."""

from collections.abc import Sequence
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from harmonize.arrays import FloatArray
from harmonize.ratings.expressions import format_weighted_sum, quote_names
from harmonize.ratings.models.base import StepRegressor
from harmonize.ratings.steps import Linear

_RIDGE_PENALTY = 1e-8


class M5Regression(StepRegressor):
    """Drops the feature with the smallest standardized coefficient while the AIC decreases.

    `support_` is the mask of the selected features.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, ratings = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        means, stds = features.mean(0), features.std(0)
        varying = np.flatnonzero(np.ptp(features, axis=0) > 0)
        standardized = (features - means)[:, varying] / stds[varying]
        selected, weights = _select_features(standardized, ratings)
        self.support_ = np.isin(np.arange(len(means)), varying[selected])
        self.coef_ = np.zeros(len(means))
        self.coef_[self.support_] = weights / stds[self.support_]
        self.intercept_ = ratings.mean() - means @ self.coef_
        self.steps_ = [Linear(self.coef_, np.array(self.intercept_))]
        return self

    def formula(self, names: Sequence[str]) -> str:
        """Return the fitted formula in the selected features."""
        check_is_fitted(self)
        terms = list(compress(quote_names(names), self.support_))
        return format_weighted_sum(self.coef_[self.support_], terms, self.intercept_)


def _select_features(standardized: FloatArray, ratings: FloatArray) -> tuple[list[int], FloatArray]:
    row_count, feature_count = standardized.shape
    ratings = ratings - ratings.mean()
    gram = standardized.T @ standardized + _RIDGE_PENALTY * row_count * np.eye(feature_count)
    moments = standardized.T @ ratings

    def solve_subset(selected: list[int]) -> tuple[FloatArray, float]:
        weights = np.linalg.solve(gram[np.ix_(selected, selected)], moments[selected])
        return weights, ratings @ ratings - weights @ moments[selected] + 1e-12

    selected = list(range(feature_count))
    weights, full_error = solve_subset(selected)
    residual_df = max(row_count - feature_count - 1, 1)
    criterion = residual_df + 2.0 * feature_count
    while selected:
        weakest = selected[np.argmin(abs(weights))]
        subset = [feature for feature in selected if feature != weakest]
        subset_weights, error = solve_subset(subset)
        if (new_criterion := error / full_error * residual_df + 2 * len(subset)) >= criterion:
            break
        selected, weights, criterion = subset, subset_weights, new_criterion
    return selected, weights
