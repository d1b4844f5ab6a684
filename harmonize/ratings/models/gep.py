"""Gene expression programming: evolves a formula for the ratings."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from harmonize.arrays import FloatArray
from harmonize.ratings.expressions import Expression, format_weighted_sum, quote_names
from harmonize.ratings.models.base import StepRegressor
from harmonize.ratings.models.genetics import Chromosomes, GeneticOperators
from harmonize.ratings.steps import Clip, GeneEvaluator, Linear, Product, Step, apply_steps

Terms = tuple[Expression, ...]

_MAX_EVOLUTION_ROWS = 2000
_TOURNAMENT_SIZE = 3
_TOLERANCE = 1e-9
"""An unexplained fraction of the variance below this is rounding error."""
_SIMPLIFICATION_GENERATIONS = 100
"""Generations that run after an exact fit, in which only a shorter formula can win."""


class GEP(StepRegressor):
    """Genes with a head of `head` symbols are joined by `link`, and weighted by least squares.

    Fitness is the error plus a penalty per symbol, which limits overfitting and formula length.
    Predictions are clipped to the training ratings' range, extended by its width on each side.
    """

    def __init__(
        self,
        genes: int = 6,
        head: int = 6,
        link: Literal["+", "*"] = "+",
        population: int = 100,
        generations: int = 200,
        random_state: int | None = 0,
    ) -> None:
        self.genes = genes
        self.head = head
        self.link = link
        self.population = population
        self.generations = generations
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.link not in ("+", "*"):
            raise ValueError(f"link must be '+' or '*', not {self.link!r}")
        features, ratings = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        rng = np.random.default_rng(self.random_state)
        rows = rng.permutation(len(features))[:_MAX_EVOLUTION_ROWS]
        best = self._run_evolution(_FitnessEvaluator(features[rows], ratings[rows], self.link), rng)
        best = _FitnessEvaluator(features, ratings, self.link).prune_genes(best)

        steps: list[Step] = [GeneEvaluator(best["symbol"].copy(), best["constant"].copy())]
        steps += [Product()] * (self.link == "*")
        terms = apply_steps(steps, features)
        means, stds = terms.mean(0), terms.std(0) + 1e-300
        self.coef_ = np.linalg.lstsq((terms - means) / stds, ratings - ratings.mean())[0] / stds
        self.intercept_ = ratings.mean() - means @ self.coef_
        self.expressions_ = _decode_genes(best)
        # A formula can diverge on unseen input, so its output is clipped.
        low, high, span = ratings.min(), ratings.max(), np.ptp(ratings)
        clip = Clip(np.array(low - span, float), np.array(high + span, float))
        self.steps_ = [*steps, Linear(self.coef_, np.array(self.intercept_)), clip]
        return self

    def formula(self, names: Sequence[str] | None = None) -> str:
        """Return the fitted formula as a Python expression."""
        check_is_fitted(self)
        default_names = [f"x{index}" for index in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", default_names) if names is None else names
        terms = [expression.to_python(quote_names(names)) for expression in self.expressions_]
        linked = terms if self.link == "+" else [" * ".join(terms) or "1"]
        return format_weighted_sum(self.coef_, linked, self.intercept_)

    def _run_evolution(self, fitness: "_FitnessEvaluator", rng: np.random.Generator) -> Chromosomes:
        operators = GeneticOperators(self.head, fitness.compute_feature_weights(), rng)
        population = operators.sample_genes(self.population, self.genes)
        exact_generations = 0
        for _ in range(self.generations):
            errors, costs = np.transpose(list(map(fitness.evaluate, map(_get_terms, population))))
            best = population[costs.argmin()].copy()
            exact_generations += errors[costs.argmin()] <= _TOLERANCE
            if exact_generations > _SIMPLIFICATION_GENERATIONS:
                break
            entrants = rng.integers(len(costs), size=(len(costs), _TOURNAMENT_SIZE))
            population = population[entrants[np.arange(len(entrants)), costs[entrants].argmin(1)]]
            operators.apply_all(population)
            population[0] = best
        return best


class _FitnessEvaluator:
    """Evaluates chromosomes on fixed data. Most genes recur, so their values are cached."""

    def __init__(self, features: FloatArray, ratings: FloatArray, link: str) -> None:
        self._columns, self._link = np.ascontiguousarray(features.T), link
        self._target = _normalize(ratings.astype(float))
        self._get_values = lru_cache(4096)(lambda term: term.evaluate(self._columns, False))
        self._get_normalized = lru_cache(4096)(lambda term: _normalize(self._get_values(term)))
        self.evaluate = lru_cache(4096)(self._compute_fitness)

    def compute_feature_weights(self) -> FloatArray:
        """Mix uniform and squared-correlation weights, to find relevant features among hundreds."""
        correlations = np.array([_normalize(column) @ self._target for column in self._columns])
        weights = correlations**2 + 1e-12
        return (weights / weights.sum() + 1 / len(weights)) / 2

    def prune_genes(self, chromosome: Chromosomes) -> Chromosomes:
        """Remove genes greedily while the cost does not increase."""
        while len(chromosome):
            candidates = [np.delete(chromosome, index, 0) for index in range(len(chromosome))]
            costs = [self.evaluate(_get_terms(candidate))[1] for candidate in candidates]
            if min(costs) > self.evaluate(_get_terms(chromosome))[1]:
                break
            chromosome = candidates[np.argmin(costs)]
        return chromosome

    def _compute_fitness(self, terms: Terms) -> tuple[float, float]:
        """Return the unexplained fraction of the variance, and the selection cost."""
        row_count, explained = len(self._target), 0.0
        if terms:
            if self._link == "+":
                vectors = np.array([self._get_normalized(term) for term in terms])
            else:
                with np.errstate(all="ignore"):
                    product = np.prod([self._get_values(term) for term in terms], 0)
                vectors = _normalize(product)[None]
            gram, moments = vectors @ vectors.T, vectors @ self._target
            gram.flat[:: len(gram) + 1] += _TOLERANCE / 100
            explained = float(moments @ np.linalg.solve(gram, moments))
        error = max(1 - explained, _TOLERANCE)
        # Akaike's criterion, with each symbol as a parameter.
        return error, row_count * math.log(error) + 2 * sum(len(term.symbols) for term in terms)


def _decode_genes(chromosome: Chromosomes) -> list[Expression]:
    return GeneEvaluator(chromosome["symbol"], chromosome["constant"]).decode_expressions()


def _get_terms(chromosome: Chromosomes) -> Terms:
    return tuple(sorted(_decode_genes(chromosome)))


def _normalize(values: FloatArray) -> FloatArray:
    """Center and scale to unit norm. Return zeros if `values` are constant or not finite."""
    with np.errstate(all="ignore"):
        centered = values - values.mean()
        norm = math.sqrt(centered @ centered)
        is_valid = norm > 1e-9 * math.sqrt(values @ values)
        return centered / norm if is_valid else np.zeros(len(values))
