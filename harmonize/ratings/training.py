"""Fits one model. Scaling, PCA and hyperparameter tuning use only the given training data."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from harmonize.arrays import FloatArray
from harmonize.ratings.folds import sample_groups, split_stratified_groups
from harmonize.ratings.models.export import estimator_to_steps
from harmonize.ratings.models.registry import MODELS
from harmonize.ratings.steps import Affine, Clip, Integers, Linear, Step, apply_steps

_TUNING_FOLD_COUNT, _MAX_TUNING_ITEMS = 3, 2000


@dataclass(frozen=True)
class LabeledData:
    features: FloatArray
    ratings: FloatArray
    groups: Integers

    def __len__(self) -> int:
        return len(self.ratings)

    def __getitem__(self, rows: Integers) -> "LabeledData":
        return LabeledData(self.features[rows], self.ratings[rows], self.groups[rows])

    def drop_rows(self, rows: Integers) -> "LabeledData":
        return self[np.delete(np.arange(len(self)), rows)]


@dataclass(frozen=True)
class FittedPipeline:
    steps: Sequence[Step]
    estimator: Any = None  # None if all targets were equal.
    hyperparameters: dict[str, float] = field(default_factory=dict)

    def __call__(self, features: FloatArray) -> FloatArray:
        return apply_steps(self.steps, features)


@dataclass(frozen=True)
class Learner:
    """Trains `MODELS[name]`. A classifier learns whether a rating exceeds `threshold`."""

    name: str
    threshold: float
    pca: int | None = None
    seed: int = 0

    @property
    def is_classifier(self) -> bool:
        return MODELS[self.name].is_classifier

    def make_targets(self, ratings: FloatArray) -> FloatArray:
        return (ratings > self.threshold).astype(float) if self.is_classifier else ratings

    def train(self, data: LabeledData) -> FittedPipeline:
        return self._fit(data, self._fit_preprocessing(data.features), self._search_grid(data))

    def _search_grid(self, data: LabeledData) -> dict[str, float]:
        grid = list(ParameterGrid(MODELS[self.name].make_grid(self.pca or data.features.shape[1])))
        data = data[sample_groups(data.groups, _MAX_TUNING_ITEMS / len(data), self.seed)]
        folds = split_stratified_groups(data.groups, data.ratings, _TUNING_FOLD_COUNT, self.seed)
        if len(grid) == 1 or len(folds) == 1:
            return grid[len(grid) // 2]
        squared_errors = np.zeros(len(grid))
        for fold in folds:
            training, targets = data.drop_rows(fold), self.make_targets(data.ratings[fold])
            steps = self._fit_preprocessing(training.features)
            for index, parameters in enumerate(grid):
                predictions = self._fit(training, steps, parameters)(data.features[fold])
                squared_errors[index] += np.square(predictions - targets).sum()
        return grid[squared_errors.argmin()]

    def _fit(self, data: LabeledData, steps: list[Step], params: dict[str, Any]) -> FittedPipeline:
        spec, targets = MODELS[self.name], self.make_targets(data.ratings)
        if not np.ptp(targets):
            return FittedPipeline([Linear(np.zeros(data.features.shape[1]), np.array(targets[0]))])
        features = apply_steps(steps, data.features)
        keep_units = spec.keeps_units or spec.is_classifier
        mean, std = (0.0, 1.0) if keep_units else (float(targets.mean()), float(targets.std()))

        estimator = spec.build_estimator(*features.shape).set_params(**params)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=self.seed)
        fit_options = {"groups": data.groups} if has_fit_parameter(estimator, "groups") else {}
        # The iteration limit is deliberate, and cross-validation measures its effect.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(features, (targets - mean) / std, **fit_options)
        steps = [*steps, *estimator_to_steps(estimator), Affine(std, mean)]
        return FittedPipeline(steps, estimator, params)

    def _fit_preprocessing(self, features: FloatArray) -> list[Step]:
        if self.name == "equation37":
            return []
        # Limit extrapolation to one training range on each side.
        low, high = features.min(0), features.max(0)
        steps: list[Step] = [Clip(2 * low - high, 2 * high - low)]
        if self.pca or not MODELS[self.name].keeps_units:
            steps += estimator_to_steps(StandardScaler().fit(features))
        if self.pca:
            solver = "covariance_eigh" if len(features) > features.shape[1] else "full"
            pca = PCA(min(self.pca, len(features)), svd_solver=solver)
            steps += estimator_to_steps(pca.fit(apply_steps(steps, features)))
        return steps
