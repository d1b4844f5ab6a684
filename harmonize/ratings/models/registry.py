"""The registry of models: how each is built for a data size, and its hyperparameter grid."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR

from harmonize.ratings.models.equation37 import Equation37
from harmonize.ratings.models.gep import GEP
from harmonize.ratings.models.grnn import GRNN
from harmonize.ratings.models.m5 import M5Regression

_KERNEL_LIMIT = 50_000  # Items.


@dataclass(frozen=True)
class ModelSpec:
    build_estimator: Callable[[int, int], Any]  # Takes the item count and the feature count.
    make_grid: Callable[[int], Mapping[str, Sequence[float]]] = lambda feature_count: {}
    is_classifier: bool = False
    keeps_units: bool = False
    """If true, features and ratings are not standardized, so the formula uses their units."""
    max_items: int | None = None  # Set where the time is quadratic in the item count.


def _make_forest_spec(estimator_type: type, is_classifier: bool = False) -> ModelSpec:
    def build_forest(item_count: int, feature_count: int) -> Any:
        max_features, leaf_size = max(1, min(feature_count // 3, 30)), 1 + min(item_count // 200, 4)
        return estimator_type(100, max_features=max_features, min_samples_leaf=leaf_size)

    return ModelSpec(build_forest, is_classifier=is_classifier)


def _build_boosting(item_count: int, feature_count: int) -> Any:
    """Use more and larger trees and a lower learning rate as `item_count` grows to 6,000."""
    scale = min(item_count / 6000, 1)
    return ensemble.HistGradientBoostingRegressor(
        learning_rate=0.05 - 0.025 * scale,
        max_iter=round(100 + 1400 * scale),
        max_leaf_nodes=round(6 + 6 * scale),
        min_samples_leaf=max(2, min(item_count // 20, 30)),
        l2_regularization=30.0 * scale,
        max_features=min(0.5, 22 / feature_count),
        max_bins=63,
        early_stopping=False,
    )


def _make_kernel_grid(feature_count: int) -> dict[str, list[float]]:
    return {"C": [0.3, 1, 10], "gamma": [gamma / feature_count for gamma in (0.03, 0.15, 0.6)]}


def _make_mlp_spec(estimator_type: type, is_classifier: bool = False) -> ModelSpec:
    build = partial(estimator_type, hidden_layer_sizes=(16,), solver="lbfgs", max_iter=150)
    return ModelSpec(lambda *_: build(), lambda _: {"alpha": [0.3, 3, 30, 100]}, is_classifier)


MODELS = {
    "linear": ModelSpec(lambda *_: Ridge(), lambda _: {"alpha": [1e-6, 0.1, 1, 10, 100, 1000]}),
    "m5": ModelSpec(lambda *_: M5Regression(), keeps_units=True),
    "svr": ModelSpec(lambda *_: SVR(epsilon=0.2), _make_kernel_grid, max_items=_KERNEL_LIMIT),
    "forest": _make_forest_spec(ensemble.RandomForestRegressor),
    "boosting": ModelSpec(_build_boosting),
    "mlp": _make_mlp_spec(MLPRegressor),
    "grnn": ModelSpec(lambda *_: GRNN(), max_items=_KERNEL_LIMIT),
    "gep": ModelSpec(lambda *_: GEP(), keeps_units=True),
    "equation37": ModelSpec(lambda *_: Equation37(), keeps_units=True),
    "logistic": ModelSpec(
        lambda *_: LogisticRegression(max_iter=500), lambda _: {"alpha": [100, 10, 1, 0.1]}, True
    ),
    "svm-classifier": ModelSpec(lambda *_: SVC(), _make_kernel_grid, True, max_items=_KERNEL_LIMIT),
    "forest-classifier": _make_forest_spec(ensemble.RandomForestClassifier, is_classifier=True),
    "mlp-classifier": _make_mlp_spec(MLPClassifier, is_classifier=True),
}
