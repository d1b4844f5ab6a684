"""Factor analysis of rating scales, and the weights that combine the factors into one score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr
from scipy.stats import chi2

from harmonize.arrays import FloatArray

_MAX_VARIMAX_ITERATIONS = 1000


@dataclass(frozen=True)
class BartlettTest:
    chi_square: float
    df: int
    p: float


@dataclass(frozen=True)
class FactorAnalysis:
    alpha: float | None
    kmo: float
    scale_kmo: FloatArray
    bartlett: BartlettTest
    eigenvalues: FloatArray
    loadings: FloatArray
    """Shape (scales, factors), after rotation, in descending order of explained variance."""
    coefficients: FloatArray
    """Maps standardized answers to factor scores (regression method)."""
    scores: FloatArray
    factor_alphas: list[float | None]
    """Cronbach's alpha of each factor's dominant scales, reversed where they load negatively."""

    @property
    def names(self) -> list[str]:
        return [f"factor{index + 1}" for index in range(self.loadings.shape[1])]

    @property
    def variance_ratios(self) -> FloatArray:
        return np.square(self.loadings).mean(0)

    @property
    def weights(self) -> FloatArray:
        """Each factor's variance ratio times its entropy weight, normalized to sum to 1."""
        products = self.variance_ratios * compute_entropy_weights(self.scores)
        return products / products.sum()


def fit_factors(
    answers: FloatArray, variance: float, factor_count: int | None = None
) -> FactorAnalysis:
    """Keep `factor_count` principal factors of (rows, scales), or enough to explain `variance`."""
    standardized = (answers - answers.mean(0)) / answers.std(0, ddof=1)
    correlations = standardized.T @ standardized / (len(answers) - 1)
    eigenvalues, eigenvectors = (np.flip(array, -1) for array in np.linalg.eigh(correlations))
    explained = eigenvalues.cumsum() / len(eigenvalues)
    factor_count = factor_count or 1 + int(np.searchsorted(explained, variance - 1e-12))
    loadings = rotate_varimax(eigenvectors[:, :factor_count] * np.sqrt(eigenvalues[:factor_count]))
    loadings = loadings[:, np.argsort(-np.square(loadings).sum(0))]
    loadings *= np.sign(loadings[abs(loadings).argmax(0), range(factor_count)])
    coefficients = np.linalg.solve(correlations, loadings)
    dominant = abs(loadings).argmax(1)
    keyed = answers * np.sign(loadings[range(len(dominant)), dominant])
    return FactorAnalysis(
        compute_cronbach_alpha(answers),
        *compute_kmo(correlations),
        compute_bartlett_test(eigenvalues, len(answers)),
        eigenvalues,
        loadings,
        coefficients,
        standardized @ coefficients,
        [compute_cronbach_alpha(keyed[:, dominant == factor]) for factor in range(factor_count)],
    )


def compute_cronbach_alpha(answers: FloatArray) -> float | None:
    """Return None for fewer than two columns, or if their sum is constant."""
    scale_count = answers.shape[1]
    if scale_count < 2 or not (total := answers.sum(1).var()):
        return None
    return float(scale_count / (scale_count - 1) * (1 - answers.var(0).sum() / total))


def compute_kmo(correlations: FloatArray) -> tuple[float, FloatArray]:
    """Return the Kaiser-Meyer-Olkin measure of sampling adequacy: overall, and per scale."""
    inverse = np.linalg.inv(correlations)
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    off_diagonal = (matrix - np.diag(matrix.diagonal()) for matrix in (correlations, partial))
    squares, partial_squares = (np.square(matrix).sum(0) + 1e-300 for matrix in off_diagonal)
    totals = squares + partial_squares
    return float(squares.sum() / totals.sum()), squares / totals


def compute_bartlett_test(eigenvalues: FloatArray, row_count: int) -> BartlettTest:
    """Test sphericity, given the `eigenvalues` of the correlation matrix."""
    scale_count = len(eigenvalues)
    statistic = -(row_count - 1 - (2 * scale_count + 5) / 6) * np.log(eigenvalues).sum()
    df = scale_count * (scale_count - 1) // 2
    return BartlettTest(float(statistic), df, float(chi2.sf(statistic, df)))


def rotate_varimax(loadings: FloatArray) -> FloatArray:
    """Apply the varimax rotation with Kaiser normalization."""
    norms = np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-300
    rotated = normalized = loadings / norms
    criterion = 0.0
    for _ in range(_MAX_VARIMAX_ITERATIONS):
        # The term 0.25 * rotated does not move the optimum, and prevents oscillation.
        gradient = rotated**3 - rotated * np.square(rotated).mean(0) + 0.25 * rotated
        left, singular, right = np.linalg.svd(normalized.T @ gradient)
        rotated, previous, criterion = normalized @ left @ right, criterion, singular.sum()
        if abs(criterion - previous) < 1e-13 * criterion:
            break
    return rotated * norms


def compute_entropy_weights(scores: FloatArray) -> FloatArray:
    """Weight each column by 1 minus the normalized entropy of its values above their minimum."""
    shifted = scores - scores.min(0)
    diversity = 1 - entr(shifted / shifted.sum(0)).sum(0) / np.log(len(scores))
    return diversity / diversity.sum()
