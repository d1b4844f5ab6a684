"""The base class of the estimators that predict with NumPy steps."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from harmonize.arrays import FloatArray
from harmonize.ratings.steps import Step, apply_steps


class StepRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    steps_: list[Step]  # Set by `fit`.

    def predict(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return apply_steps(self.steps_, validate_data(self, X, reset=False, dtype=np.float64))
