"""Equation 37 as a scikit-learn estimator, for comparison with the fitted models."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from harmonize.ratings.equation37 import build_equation37_steps, fit_bounds
from harmonize.ratings.models.base import StepRegressor
from harmonize.ratings.steps import Affine, apply_steps


class Equation37(StepRegressor):
    """Keeps the published weights. Fits the feature bounds and the ratings' mean and variance."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, ratings = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        steps = build_equation37_steps(*fit_bounds(features))
        scores = apply_steps(steps, features)
        # A least-squares slope could be negative, which would invert the published model.
        gain = ratings.std() / (scores.std() or 1)
        self.steps_ = [*steps, Affine(gain, ratings.mean() - gain * scores.mean())]
        return self
