"""Chromosomes and their operators.

Ferreira, "Gene Expression Programming: A New Adaptive Algorithm for Solving Problems". A gene is a
head of any symbols, and a tail of enough terminals to complete any head. Therefore every
operator that keeps functions out of the tails gives a valid program.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.ratings.expressions import CONSTANT, FUNCTION_SYMBOLS, FUNCTIONS

Chromosomes = NDArray[np.void]
"""Shape (..., genes, length) of `_LOCUS`. Each locus carries a constant, expressed or not."""

_LOCUS = np.dtype([("symbol", np.int32), ("constant", np.float64)])
_MAX_ARITY = max(function.arity for function in FUNCTIONS)
_FUNCTION_RATE, _CONSTANT_RATE = 0.5, 0.15
_MUTATION_COUNT = 2
"""The mean per chromosome. This and the following rates are Ferreira's."""
_TRANSPOSITION_RATE = 0.1
_POINT_RECOMBINATION_RATE, _GENE_RECOMBINATION_RATE = 0.3, 0.1
_MAX_TRANSPOSON_LENGTH = 3


@dataclass(frozen=True)
class GeneticOperators:
    """All operators modify their arguments in place."""

    head_length: int
    feature_weights: FloatArray
    rng: np.random.Generator

    def sample_genes(self, *shape: int) -> Chromosomes:
        """Return random genes of shape (*shape, gene length)."""
        length = self.head_length * _MAX_ARITY + 1
        return self._sample_loci(np.broadcast_to(np.arange(length), (*shape, length)))

    def apply_all(self, population: Chromosomes) -> None:
        self.mutate(population)
        for transpose in (self.transpose_sequence, self.transpose_root, self.transpose_gene):
            for index in self._sample_indices(len(population), _TRANSPOSITION_RATE):
                transpose(population[index])
        for recombine, rate in (
            (self.recombine_one_point, _POINT_RECOMBINATION_RATE),
            (self.recombine_two_points, _POINT_RECOMBINATION_RATE),
            (self.recombine_gene, _GENE_RECOMBINATION_RATE),
        ):
            for pair in self._sample_indices(len(population) // 2, rate):
                recombine(population[2 * pair], population[2 * pair + 1])

    def mutate(self, population: Chromosomes) -> None:
        """Resample some symbols, and perturb some constants."""
        rate = _MUTATION_COUNT / population[0].size
        resampled, perturbed = self.rng.random((2, *population.shape)) < rate
        population[resampled] = self._sample_loci(resampled.nonzero()[-1])
        constants = population["constant"]
        factors = self.rng.lognormal(0, 0.2, perturbed.sum())
        constants[perturbed] = np.round(constants[perturbed] * factors, 3)

    def transpose_sequence(self, chromosome: Chromosomes) -> None:
        """Copy a short sequence from any position into a head, after its root."""
        start = self._sample_index(chromosome.size)
        transposon = self._sample_transposon(chromosome.reshape(-1), start)
        gene = chromosome[self._sample_index(len(chromosome))]
        self._insert_transposon(gene, 1 + self._sample_index(self.head_length), transposon)

    def transpose_root(self, chromosome: Chromosomes) -> None:
        """Copy a short sequence that starts with a function to the root of its gene."""
        gene = chromosome[self._sample_index(len(chromosome))]
        start = self._sample_index(self.head_length)
        if len(functions := np.flatnonzero(gene["symbol"][start:] < CONSTANT)):
            transposon = self._sample_transposon(gene, start + int(functions[0]))
            self._insert_transposon(gene, 0, transposon)

    def transpose_gene(self, chromosome: Chromosomes) -> None:
        """Move a gene to the front."""
        prefix = chromosome[: 1 + self._sample_index(len(chromosome))]
        prefix[:] = np.roll(prefix, 1, axis=0)

    def recombine_one_point(self, first: Chromosomes, second: Chromosomes) -> None:
        _swap_segments(first, second, self._sample_index(first.size), first.size)

    def recombine_two_points(self, first: Chromosomes, second: Chromosomes) -> None:
        _swap_segments(first, second, *sorted(self._sample_index(first.size) for _ in range(2)))

    def recombine_gene(self, first: Chromosomes, second: Chromosomes) -> None:
        gene_count, length = first.shape
        start = length * self._sample_index(gene_count)
        _swap_segments(first, second, start, start + length)

    def _sample_loci(self, positions: NDArray[np.intp]) -> Chromosomes:
        """Return a random symbol and constant that are valid at each of the gene `positions`."""
        shape, rng = positions.shape, self.rng
        loci = np.empty(shape, _LOCUS)
        features = rng.choice(len(self.feature_weights), shape, p=self.feature_weights)
        terminals = np.where(rng.random(shape) < _CONSTANT_RATE, CONSTANT, features)
        functions = (positions < self.head_length) & (rng.random(shape) < _FUNCTION_RATE)
        loci["symbol"] = np.where(functions, rng.choice(FUNCTION_SYMBOLS, shape), terminals)
        loci["constant"] = np.round(rng.choice([-1, 1], shape) * rng.lognormal(0, 1.5, shape), 3)
        return loci

    def _insert_transposon(self, gene: Chromosomes, index: int, transposon: Chromosomes) -> None:
        """Symbols that are shifted past the end of the head are dropped."""
        suffix = gene[index : self.head_length]
        suffix[:] = np.concatenate([transposon, suffix])[: len(suffix)]

    def _sample_transposon(self, loci: Chromosomes, start: int) -> Chromosomes:
        return loci[start : start + 1 + self._sample_index(_MAX_TRANSPOSON_LENGTH)]

    def _sample_indices(self, count: int, rate: float) -> list[int]:
        return np.flatnonzero(self.rng.random(count) < rate).tolist()

    def _sample_index(self, limit: int) -> int:
        return int(self.rng.random() * limit)


def _swap_segments(first: Chromosomes, second: Chromosomes, start: int, stop: int) -> None:
    left, right = first.reshape(-1)[start:stop], second.reshape(-1)[start:stop]
    left[:], right[:] = right.copy(), left.copy()
