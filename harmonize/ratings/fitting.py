"""Cross-validates models on rated items, selects the best, and evaluates them on test data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.media import MAX_PIXELS
from harmonize.pipeline.parallel import parallel_map
from harmonize.ratings.agreement import AgreementMetrics, compute_agreement, compute_pearson
from harmonize.ratings.dataset import RatingsDataset
from harmonize.ratings.features.sets import Item
from harmonize.ratings.folds import split_stratified_groups
from harmonize.ratings.model import Model, ValidationScore
from harmonize.ratings.models.registry import MODELS
from harmonize.ratings.recipe import Recipe
from harmonize.ratings.steps import Integers
from harmonize.ratings.training import FittedPipeline, LabeledData, Learner
from harmonize.ratings.validation import CrossValidation, SroccEstimate, select_best_model

MIN_ITEMS, MIN_GROUPS, MIN_TEST_ITEMS = 10, 3, 3

type ProgressTracker = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class DataSplit:
    name: str
    items: Sequence[Item]
    data: LabeledData


@dataclass(frozen=True)
class ModelEvaluation:
    name: str
    validation: CrossValidation
    pipeline: FittedPipeline
    """Fitted to all training items."""
    predictions: Sequence[FloatArray]
    """Per split: out of fold for the training split, and from `pipeline` for the test splits."""
    metrics: Sequence[AgreementMetrics]
    formula: str | None


@dataclass(frozen=True)
class FitResult:
    dataset: RatingsDataset
    splits: Sequence[DataSplit]
    """The training split, then the test splits."""
    evaluations: Sequence[ModelEvaluation]
    best: ModelEvaluation
    estimate: SroccEstimate
    notes: Sequence[str]

    @cached_property
    def correlations(self) -> dict[str, float]:
        """Of each feature with the ratings, strongest first."""
        data = self.splits[0].data
        values = (compute_pearson(column, data.ratings) for column in data.features.T)
        pairs = zip(self.dataset.extractor.names, values, strict=True)
        return dict(sorted(pairs, key=lambda pair: -abs(pair[1])))

    @cached_property
    def importance(self) -> dict[str, float]:
        return self.best.validation.compute_importance(self.dataset.extractor.families)

    def build_model(self, lower_is_better: bool | None = None) -> Model:
        """By default `lower_is_better` is true only for DMOS, which measures a loss of quality."""
        name, learner = self.dataset.rating_name, self.best.validation.learner
        index = min(len(self.splits) - 1, 1)  # The first test split, if there is one.
        srocc, item_count = self.best.metrics[index].srocc, len(self.splits[index].items)
        significant = (SroccEstimate(srocc) if index else self.estimate).exceeds_chance(item_count)
        description = f"{item_count:,} unseen items ({self.splits[index].name})"
        return Model(
            self.best.name,
            self.dataset.extractor,
            self.best.pipeline.steps,
            self.splits[0].data.features.mean(0),
            f"{name} above {learner.threshold:g}, from 0 to 1" if learner.is_classifier else name,
            ValidationScore(srocc, description, significant),
            "dmos" in name if lower_is_better is None else lower_is_better,
        )


def fit_models(
    dataset: RatingsDataset,
    recipe: Recipe,
    test_dataset: RatingsDataset | None = None,
    seed: int = 0,
    shuffle: bool = False,
    max_pixels: int = MAX_PIXELS,
    track_progress: ProgressTracker = lambda items, total, description: items,
) -> FitResult:
    """Select by cross-validation alone. `shuffle` permutes the training ratings, as a control."""

    def extract_split(name: str, source: RatingsDataset, rows: Integers) -> DataSplit:
        items = [source.items[row] for row in rows]
        batches = [[item] for item in items] if items[0].image else [items]
        results = parallel_map(lambda batch: source.extractor.extract(batch, max_pixels), batches)
        features = np.concatenate(list(track_progress(results, len(batches), "Measuring")))
        data = LabeledData(features, source.ratings[rows], source.groups[rows])
        return DataSplit(name, items, data)

    def evaluate_model(learner: Learner) -> ModelEvaluation:
        subsets = chain(map(data.drop_rows, folds), [data])
        tracked = track_progress(subsets, len(folds) + 1, learner.name)
        *fold_pipelines, pipeline = map(learner.train, tracked)
        validation = CrossValidation(learner, data, folds, fold_pipelines)
        predictions = [validation.predictions, *(pipeline(test.data.features) for test in tests)]
        metrics = [
            compute_agreement(values, split.data.ratings, threshold, learner.is_classifier)
            for values, split in zip(predictions, splits, strict=True)
        ]
        names = [f"pc{index + 1}" for index in range(learner.pca or 0)] or dataset.extractor.names
        formula = None
        if hasattr(estimator := pipeline.estimator, "formula"):
            formula = estimator.formula(names[: estimator.n_features_in_])
        return ModelEvaluation(learner.name, validation, pipeline, predictions, metrics, formula)

    rows = np.flatnonzero(~dataset.test_mask)
    recipe = recipe.fill_defaults(len(rows))
    notes = [*dataset.notes, *(test_dataset.notes if test_dataset else ())]
    # Validate everything before the first image is read.
    _check_training_rows(dataset, rows, recipe)
    threshold = _resolve_threshold(dataset, rows, recipe.threshold)
    test_selections = _select_test_rows(dataset, rows, test_dataset, notes)
    training = extract_split(f"{dataset.path.name}, cross-validated", dataset, rows)
    tests, data = [extract_split(*selection) for selection in test_selections], training.data
    if shuffle:
        data = replace(data, ratings=np.random.default_rng(seed).permutation(data.ratings))
        notes.append("The ratings are shuffled, so every model should score near zero.")
    if not np.ptp(data.features, axis=0).any():
        raise HarmonizeError(f"{dataset.path}: all items have the same features. Add other items.")
    splits = [replace(training, data=data), *tests]
    folds = split_stratified_groups(data.groups, data.ratings, recipe.folds or 0, seed)
    results = [evaluate_model(Learner(name, threshold, recipe.pca, seed)) for name in recipe.models]
    validation, estimate = select_best_model([result.validation for result in results])
    best = next(result for result in results if result.validation is validation)
    return FitResult(dataset, splits, results, best, estimate, notes)


def _check_training_rows(dataset: RatingsDataset, rows: Integers, recipe: Recipe) -> None:
    path, feature_count = dataset.path, len(dataset.extractor.names)
    if len(rows) < MIN_ITEMS:
        raise HarmonizeError(
            f"{path}: too few rows: {len(rows)} distinct training items. Rate at least {MIN_ITEMS}."
        )
    if (group_count := len(np.unique(dataset.groups[rows]))) < MIN_GROUPS:
        raise HarmonizeError(
            f"{path}: too few groups: {group_count} by {dataset.grouped_by}. Cross-validation "
            f"needs at least {MIN_GROUPS}. Add groups, or name another column with --group."
        )
    _check_ratings_vary(dataset, rows)
    if (recipe.pca or 0) > feature_count:
        raise HarmonizeError(f"{path}: too few features. Use --pca {feature_count} or less.")
    if "equation37" in recipe.models and dataset.extractor.sets != ("color",):
        raise HarmonizeError("equation37 requires the 16 color features. Use --features color.")
    for name in recipe.models:
        if len(rows) > (limit := MODELS[name].max_items or len(rows)):
            raise HarmonizeError(f"{path}: {name} accepts up to {limit:,} items. Use boosting.")


def _resolve_threshold(dataset: RatingsDataset, rows: Integers, threshold: float | None) -> float:
    ratings = dataset.ratings[rows]
    if threshold is None:
        # The middle of the gap above the median, or below it if the median is the maximum.
        lower = ratings[(ratings <= np.median(ratings)) & (ratings < ratings.max())].max()
        threshold = float(lower + ratings[ratings > lower].min()) / 2
    if not ratings.min() <= threshold < ratings.max():
        raise HarmonizeError(
            f"{dataset.path}: --threshold {threshold:g} is out of range; the ratings run from "
            f"{ratings.min():g} to {ratings.max():g}."
        )
    return threshold


def _check_ratings_vary(dataset: RatingsDataset, rows: Integers) -> None:
    if np.ptp(ratings := dataset.ratings[rows]) <= 1e-12 * abs(ratings[0]):
        raise HarmonizeError(
            f"{dataset.path}: the column {dataset.rating_name} is constant: every item has "
            f"{ratings[0]:g}. Name another with --rating."
        )


def _select_test_rows(
    dataset: RatingsDataset, train_rows: Integers, external: RatingsDataset | None, notes: list[str]
) -> Sequence[tuple[str, RatingsDataset, Integers]]:
    """Return (name, dataset, rows) per test split, without content that occurs in training."""
    candidates, selections = [], []
    if dataset.test_mask.any():
        leaked = np.isin(dataset.groups, dataset.groups[train_rows])
        candidates.append((f"{dataset.path.name}, test split", dataset, dataset.test_mask, leaked))
    if external:
        if external.extractor != dataset.extractor:
            raise HarmonizeError(f"{external.path}: the features differ from {dataset.path}'s.")
        training_keys = {dataset.content_keys[row] for row in train_rows}
        leaked = np.array([key in training_keys for key in external.content_keys])
        has_split = bool(external.test_mask.any())
        mask = external.test_mask if has_split else ~external.test_mask
        candidates.append((f"{external.path}{', test split' * has_split}", external, mask, leaked))
    for name, source, mask, leaked in candidates:
        if leak_count := np.count_nonzero(mask & leaked):
            notes.append(f"{name}: {leak_count} items are excluded: their content is trained on.")
        if len(rows := np.flatnonzero(mask & ~leaked)) < MIN_TEST_ITEMS:
            raise HarmonizeError(
                f"{name}: too few rows: {len(rows)} items have content that is not trained on; "
                f"expected at least {MIN_TEST_ITEMS}."
            )
        _check_ratings_vary(source, rows)
        selections.append((name, source, rows))
    return selections
