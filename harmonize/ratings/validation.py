"""Cross-validation: out-of-fold predictions, importance, learning curves and model selection."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.ratings.agreement import compute_spearman
from harmonize.ratings.folds import sample_groups
from harmonize.ratings.steps import Integers
from harmonize.ratings.training import FittedPipeline, LabeledData, Learner

_BOOTSTRAP_COUNT, _PERMUTATION_COUNT = 200, 3
_MIN_INTERVAL_ITEMS = 30  # With fewer items, the bootstrap interval is far too narrow.
_DIAGNOSTIC_ITEMS = 3000  # Importance and the learning curve use only the folds that reach this.


class SroccEstimate(NamedTuple):
    """The expected SROCC on new items, with its 95% interval if there are enough items."""

    srocc: float
    low: float | None = None
    high: float | None = None

    def exceeds_chance(self, item_count: int) -> bool:
        return self.srocc > compute_chance_limit(item_count) if self.low is None else self.low > 0


class LearningCurvePoint(NamedTuple):
    items: int
    training: float
    unseen: float


@dataclass(frozen=True)
class CrossValidation:
    """`pipelines[i]` was trained without `folds[i]`, and predicts that fold."""

    learner: Learner
    data: LabeledData
    folds: Sequence[Integers]
    pipelines: Sequence[FittedPipeline]

    @cached_property
    def predictions(self) -> FloatArray:
        predictions = np.empty(len(self.data))
        for fold, pipeline in zip(self.folds, self.pipelines, strict=True):
            predictions[fold] = pipeline(self.data.features[fold])
        return predictions

    @property
    def srocc_by_fold(self) -> float | None:
        """The size-weighted mean over folds of 3 or more items; None if there is no such fold."""
        folds = [fold for fold in self.folds if len(fold) > 2]
        values = [compute_spearman(self.predictions[f], self.data.ratings[f]) for f in folds]
        return float(np.average(values, weights=list(map(len, folds)))) if folds else None

    @property
    def losses(self) -> FloatArray:
        """Per item: the squared error, or a classifier's 0-1 loss."""
        predictions = self.predictions > 0.5 if self.learner.is_classifier else self.predictions
        return np.square(predictions - self.learner.make_targets(self.data.ratings))

    def compute_importance(self, families: Mapping[str, Sequence[int]]) -> dict[str, float]:
        """Return the rise in out-of-fold RMSE when each family is resampled from other items."""
        rng, features = np.random.default_rng(self.learner.seed), self.data.features
        targets = self.learner.make_targets(self.data.ratings)

        def compute_rmse(columns: Sequence[int]) -> float:
            errors = []
            for fold, pipeline in zip(self._get_diagnostic_folds(), self.pipelines, strict=False):
                rows = np.tile(fold, _PERMUTATION_COUNT if len(targets) < _DIAGNOSTIC_ITEMS else 1)
                permuted, sources = features[rows], rng.integers(len(features), size=(len(rows), 1))
                permuted[:, columns] = features[sources, np.array(columns, int)]
                errors.append(pipeline(permuted) - targets[rows])
            return float(np.sqrt(np.square(np.concatenate(errors)).mean()))

        baseline = compute_rmse([])
        importance = {name: compute_rmse(columns) - baseline for name, columns in families.items()}
        return dict(sorted(importance.items(), key=lambda pair: -pair[1]))

    @cached_property
    def learning_curve(self) -> list[LearningCurvePoint]:
        """The training and out-of-fold SROCC for growing fractions of the training groups."""
        folds, points = self._get_diagnostic_folds(), {}
        ratings = self.data.ratings[np.concatenate(folds)]
        for fraction in (0.125, 0.25, 0.5, 1):
            sizes, training_sroccs, predictions = [], [], []
            for index, fold in enumerate(folds):
                subset = self.data.drop_rows(fold)
                subset = subset[sample_groups(subset.groups, fraction, self.learner.seed + index)]
                pipeline = self.pipelines[index] if fraction == 1 else self.learner.train(subset)
                sizes.append(len(subset))
                training_sroccs.append(compute_spearman(pipeline(subset.features), subset.ratings))
                predictions.append(pipeline(self.data.features[fold]))
            size = round(float(np.mean(sizes)))
            srocc = compute_spearman(np.concatenate(predictions), ratings)
            points[size] = LearningCurvePoint(size, float(np.mean(training_sroccs)), srocc)
        return list(points.values())

    def _get_diagnostic_folds(self) -> Sequence[Integers]:
        counts = list(accumulate(map(len, self.folds)))
        return self.folds[: 1 + bisect_left(counts, _DIAGNOSTIC_ITEMS)]


def select_best_model(runs: Sequence[CrossValidation]) -> tuple[CrossValidation, SroccEstimate]:
    """Return the run with the lowest loss (a regressor, if any) and its bias-corrected SROCC.

    Selection bias is estimated by selecting on resampled groups and measuring on the out-of-bag
    groups (after Tsamardinos, Greasidou and Borboudakis, "Bootstrapping the out-of-sample
    predictions for efficient and accurate cross-validation").
    """
    candidates = [run for run in runs if not run.learner.is_classifier] or runs
    losses = np.array([run.losses for run in candidates])
    best = candidates[int(losses.sum(1).argmin())]
    ratings, rng = best.data.ratings, np.random.default_rng(best.learner.seed)
    labels, group_ids = np.unique(best.data.groups, return_inverse=True)

    def compute_srocc(run: CrossValidation, rows: Integers) -> float:
        return compute_spearman(run.predictions[rows], ratings[rows]) if len(rows) else 0

    resampled, biases = [], []
    for _ in range(_BOOTSTRAP_COUNT):
        draws = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))
        counts = draws[group_ids]
        resampled.append(compute_srocc(best, np.arange(len(ratings)).repeat(counts)))
        selected = candidates[int((losses @ counts).argmin())]
        out_of_bag = np.flatnonzero(counts == 0)
        biases.append(compute_srocc(best, out_of_bag) - compute_srocc(selected, out_of_bag))
    values = [compute_spearman(best.predictions, ratings)]
    if len(ratings) >= _MIN_INTERVAL_ITEMS:
        values += _compute_interval(values[0], resampled)
    bias = max(float(np.mean(biases)), 0)
    return best, SroccEstimate(*(max(value - bias, -1) for value in values))


def compute_chance_limit(item_count: int) -> float:
    """Return the magnitude that the SROCC of unrelated values exceeds with probability 5%."""
    return 1.96 / (item_count - 1) ** 0.5


def _compute_interval(srocc: float, resampled: Sequence[float]) -> list[float]:
    """Return the central 95% of `resampled`, widened by sqrt(2) on Fisher's z scale.

    Two items each help to predict the other, so a chance similarity counts twice. That can double
    the variance, which resampling finished predictions does not capture.
    """
    values = np.array([srocc, *np.quantile(resampled, [0.025, 0.975])])
    center, *bounds = np.arctanh(values.clip(-1 + 1e-9, 1 - 1e-9))
    return [float(np.tanh(center + 2**0.5 * (bound - center))) for bound in bounds]
