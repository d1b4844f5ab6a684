"""The steps of a fitted model: plain arrays, each with its NumPy forward function.

Steps are what is evaluated, saved and loaded, so a saved model contains no code and needs no
scikit-learn. The keys of `STEP_TYPES` and the field names are part of the file format.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.ratings.expressions import Expression

Integers = NDArray[np.integer[Any]]
Step = Callable[[FloatArray], FloatArray]

_BATCH_SIZE = 512


def apply_steps(steps: Sequence[Step], rows: FloatArray) -> FloatArray:
    """Apply `steps` in batches, since kernel steps compare each row with all stored points."""
    batches = np.split(rows, range(_BATCH_SIZE, len(rows), _BATCH_SIZE))
    return np.concatenate([reduce(lambda x, step: step(x), steps, batch) for batch in batches])


@dataclass(frozen=True)
class Affine:
    gain: FloatArray | float
    offset: FloatArray | float

    def __call__(self, rows: FloatArray) -> FloatArray:
        return rows * self.gain + self.offset


@dataclass(frozen=True)
class Clip:
    low: FloatArray
    high: FloatArray

    def __call__(self, rows: FloatArray) -> FloatArray:
        return np.where(np.isnan(rows), (self.low + self.high) / 2, rows.clip(self.low, self.high))


@dataclass(frozen=True)
class Linear:
    weights: FloatArray
    bias: FloatArray

    def __call__(self, rows: FloatArray) -> FloatArray:
        return rows @ self.weights + self.bias


@dataclass(frozen=True)
class ReLU:
    def __call__(self, rows: FloatArray) -> FloatArray:
        return np.maximum(rows, 0)


@dataclass(frozen=True)
class Sigmoid:
    def __call__(self, rows: FloatArray) -> FloatArray:
        return (1 + np.tanh(rows / 2)) / 2


@dataclass(frozen=True)
class GaussianKernelSum:
    centers: FloatArray
    weights: FloatArray
    gamma: FloatArray

    def __call__(self, rows: FloatArray) -> FloatArray:
        return np.exp(-self.gamma * compute_squared_distances(rows, self.centers)) @ self.weights


@dataclass(frozen=True)
class KernelRegression:
    """The mean of `ratings`, weighted by a Gaussian of the distance to `points`."""

    points: FloatArray
    ratings: FloatArray
    bandwidths: FloatArray

    def __call__(self, rows: FloatArray) -> FloatArray:
        distances = compute_squared_distances(rows / self.bandwidths, self.points / self.bandwidths)
        return compute_softmin(distances / 2) @ self.ratings


@dataclass(frozen=True)
class TreeEnsemble:
    """Sums one leaf per tree. All trees share one node array, and a leaf is its own child."""

    roots: Integers
    features: Integers
    thresholds: FloatArray
    children: Integers
    """Shape (nodes, 2): the child for values up to the threshold, and for values above it."""
    values: FloatArray

    def __post_init__(self) -> None:
        if (self.children < np.arange(len(self.children))[:, None]).any():
            raise ValueError("a child index precedes its parent, so traversal might not terminate")

    def __call__(self, rows: FloatArray) -> FloatArray:
        nodes = np.tile(self.roots, len(rows))
        active = np.arange(len(nodes))
        while len(active):
            parents = nodes[active]
            values = rows[active // len(self.roots), self.features[parents]]
            branches = (values > self.thresholds[parents]).view(np.uint8)
            nodes[active] = children = self.children[parents, branches]
            active = active[children != parents]
        return self.values[nodes].reshape(len(rows), -1).sum(1)


@dataclass(frozen=True)
class GeneEvaluator:
    """Evaluates each gene: shape (N, D) to (N, genes)."""

    symbols: Integers
    constants: FloatArray

    def decode_expressions(self) -> list[Expression]:
        return list(map(Expression.from_gene, self.symbols.tolist(), self.constants.tolist()))

    def __call__(self, rows: FloatArray) -> FloatArray:
        values = [expression.evaluate(rows.T) for expression in self.decode_expressions()]
        return np.reshape(values, (-1, len(rows))).T


@dataclass(frozen=True)
class Product:
    def __call__(self, rows: FloatArray) -> FloatArray:
        return rows.prod(1, keepdims=True)


STEP_TYPES: dict[str, Any] = {
    "rescaled": Affine,
    "bounded": Clip,
    "linear": Linear,
    "rectified": ReLU,
    "logistic": Sigmoid,
    "kernels": GaussianKernelSum,
    "neighbors": KernelRegression,
    "trees": TreeEnsemble,
    "genes": GeneEvaluator,
    "product": Product,
}
STEP_KINDS = {step_type: kind for kind, step_type in STEP_TYPES.items()}


def compute_squared_distances(rows: FloatArray, points: FloatArray) -> FloatArray:
    """Return shape (N, M) for `rows` (N, D) and `points` (M, D)."""
    origin = points.mean(0) if len(points) else 0  # Dot products lose precision far from it.
    rows, points = rows - origin, points - origin
    return (rows**2).sum(1)[:, None] + (points**2).sum(1) - 2 * rows @ points.T


def compute_softmin(costs: FloatArray) -> FloatArray:
    """Return softmax(-costs) along each row, stable for large costs."""
    weights = np.exp(np.maximum(costs.min(1, keepdims=True) - costs, -80))
    return weights / weights.sum(1, keepdims=True)
