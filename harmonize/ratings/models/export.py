"""Converts fitted scikit-learn estimators to equivalent NumPy steps."""

from collections.abc import Iterable
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from harmonize.ratings import steps
from harmonize.ratings.models.base import StepRegressor
from harmonize.ratings.steps import Affine, Linear, Sigmoid, Step, TreeEnsemble


def estimator_to_steps(estimator: Any) -> list[Step]:
    """A classifier's steps return a score in [0, 1], which is above 0.5 for class 1."""
    match estimator:
        case StandardScaler():
            return [Affine(1 / estimator.scale_, -estimator.mean_ / estimator.scale_)]
        case PCA():
            return [Linear(estimator.components_.T, -estimator.components_ @ estimator.mean_)]
        case Ridge():
            return [Linear(estimator.coef_, np.array(estimator.intercept_))]
        case LogisticRegression():
            return [Linear(estimator.coef_[0], np.array(estimator.intercept_[0])), Sigmoid()]
        case SVR():
            return _svm_to_steps(estimator)
        case SVC():
            return [*_svm_to_steps(estimator), Sigmoid()]
        case MLPRegressor():
            return _mlp_to_steps(estimator)
        case MLPClassifier():
            return [*_mlp_to_steps(estimator), Sigmoid()]
        case ensemble.RandomForestRegressor() | ensemble.RandomForestClassifier():
            return _forest_to_steps(estimator)
        case ensemble.HistGradientBoostingRegressor():
            return _boosting_to_steps(estimator)
        case StepRegressor():
            return estimator.steps_
    raise TypeError(f"{type(estimator).__name__} cannot be converted to steps")


def _svm_to_steps(svm: Any) -> list[Step]:
    kernels = steps.GaussianKernelSum(svm.support_vectors_, svm.dual_coef_[0], np.array(svm.gamma))
    return [kernels, Affine(1.0, svm.intercept_[0])]


def _mlp_to_steps(network: Any) -> list[Step]:
    *hidden, (weights, bias) = zip(network.coefs_, network.intercepts_, strict=True)
    layers: list[list[Step]] = [[Linear(*layer), steps.ReLU()] for layer in hidden]
    return [*chain(*layers), Linear(weights[:, 0], np.array(bias[0]))]


def _forest_to_steps(forest: Any) -> list[Step]:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    get_splits = attrgetter("feature", "threshold", "children_left", "children_right")
    nodes = ((*get_splits(tree), tree.value[:, 0, -1]) for tree in trees)
    return [_merge_trees(nodes), Affine(1 / len(trees), 0.0)]


def _boosting_to_steps(boosting: Any) -> list[Step]:
    # scikit-learn has no public accessor for these trees. A test compares the predictions.
    trees = (predictor.nodes for (predictor,) in boosting._predictors)
    nodes = map(itemgetter("feature_idx", "num_threshold", "left", "right", "value"), trees)
    return [_merge_trees(nodes), Affine(1.0, boosting._baseline_prediction.item())]


def _merge_trees(trees: Iterable[tuple[Any, ...]]) -> TreeEnsemble:
    """Merge (features, thresholds, left, right, values) of each tree. Leaves have `left` <= 0."""
    roots, arrays, offset = [], [], 0
    for features, thresholds, left, right, values in trees:
        leaves = left <= 0
        children = np.where(leaves, np.arange(len(left)), [left, right]).T + offset
        arrays.append((np.where(leaves, 0, features), thresholds, children, values))
        roots.append(offset)
        offset += len(left)
    features, thresholds, children, values = map(np.concatenate, zip(*arrays, strict=True))
    features, children = features.astype(np.int32), children.astype(np.int32)
    return TreeEnsemble(np.array(roots, np.int32), features, thresholds, children, values)
