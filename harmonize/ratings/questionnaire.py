"""Reads a table of answers on rating scales, and reports its factor analysis."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.ratings.factors import FactorAnalysis, compute_entropy_weights, fit_factors
from harmonize.ratings.schema import find_numeric_columns, format_list, parse_matrix
from harmonize.reporting.pages import write_page
from harmonize.reporting.plots import render_plot
from harmonize.storage.tables import normalize_column_name, read_table, write_table

REPORT_FILE = "factors.html"
_TABLE_FILES = "scores.csv", "loadings.csv", "complete_rows.csv"
OUTPUT_FILES = REPORT_FILE, *_TABLE_FILES
MAX_SCALES = 300

_MIN_EIGENVALUE = 1e-9


@dataclass(frozen=True)
class Questionnaire:
    """The complete rows of a table: their `answers` on `scales`, and their other columns."""

    path: Path
    scales: Sequence[str]
    answers: FloatArray
    other_columns: pd.DataFrame
    notes: Sequence[str]

    def fit_factors(self, variance: float, factor_count: int | None = None) -> FactorAnalysis:
        if (factor_count or 0) > (limit := len(self.scales)):
            raise HarmonizeError(f"{self.path}: too few scales. Use --factors {limit} or less.")
        return fit_factors(self.answers, variance, factor_count)


def read_questionnaire(
    path: Path, columns: Sequence[str] = (), ignore: Sequence[str] = ()
) -> Questionnaire:
    """The scales are `columns` (by default, the numeric columns except ids) without `ignore`."""
    table = read_table(path, [*columns, *ignore])
    candidates = dict.fromkeys(map(normalize_column_name, columns)) or find_numeric_columns(table)
    scales = [name for name in candidates if name not in map(normalize_column_name, ignore)]
    _check_scale_count(path, scales)
    answers = parse_matrix(table, scales, allow_missing=True)
    complete = ~np.isnan(answers).any(1)
    answers, notes = answers[complete], []
    if len(answers) <= len(scales):
        raise HarmonizeError(
            f"{path}: too few rows: {len(answers)} complete rows for {len(scales)} scales. "
            "Provide more rows than scales, or select scales with --columns."
        )
    if not complete.all():
        notes.append(f"rows with empty cells are excluded: {format_list(table.index[~complete])}.")
    varying = np.ptp(answers, axis=0) > 0
    if constant := [name for name, varies in zip(scales, varying, strict=True) if not varies]:
        notes.append(f"constant columns are excluded: {format_list(constant)}.")
    if not columns and (unused := [name for name in table if name not in scales]):
        notes.append(f"not used as scales: {format_list(unused)}.")
    scales, answers = [name for name in scales if name not in constant], answers[:, varying]
    _check_scale_count(path, scales, constant)
    _check_full_rank(path, scales, answers)
    notes = [f"{path.name}: {note}" for note in notes]
    return Questionnaire(path, scales, answers, table[complete].drop(columns=scales), notes)


def build_loadings_table(questionnaire: Questionnaire, factors: FactorAnalysis) -> pd.DataFrame:
    """Return one row per scale, sorted by its dominant factor and then by its loading."""
    table = pd.DataFrame(factors.loadings, questionnaire.scales, factors.names)
    table = table.assign(communality=np.square(factors.loadings).sum(1), kmo=factors.scale_kmo)
    magnitudes = abs(factors.loadings)
    return table.iloc[np.lexsort((-magnitudes.max(1), magnitudes.argmax(1)))]


def build_weights_table(factors: FactorAnalysis) -> pd.DataFrame:
    columns = {
        "variance": factors.variance_ratios,
        "entropy weight": compute_entropy_weights(factors.scores),
        "weight": factors.weights,
        "alpha": np.array(factors.factor_alphas, float),
    }
    return pd.DataFrame(columns, factors.names)


def format_summary(questionnaire: Questionnaire, factors: FactorAnalysis) -> list[str]:
    test, (row_count, scale_count) = factors.bartlett, questionnaire.answers.shape
    alpha = "undefined" if factors.alpha is None else f"{factors.alpha:.3f}"
    p_value = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
    suitability = "suited" if factors.kmo >= 0.6 and test.p < 0.05 else "poorly suited"
    return [
        f"{row_count:,} rows, {scale_count} scales. Cronbach's alpha, with no scale reversed: "
        f"{alpha}.",
        f"KMO {factors.kmo:.4f}. Bartlett's chi-square {test.chi_square:.2f} (df {test.df}, "
        f"{p_value}). The scales are {suitability} to factor analysis.",
        f"Eigenvalues: {format_list([f'{value:.4f}' for value in factors.eigenvalues])}.",
        f"Factors kept: {len(factors.names)}, with {factors.variance_ratios.sum():.1%} of the "
        f"variance. Eigenvalues above 1: {np.count_nonzero(factors.eigenvalues > 1)}.",
    ]


def build_record(questionnaire: Questionnaire, factors: FactorAnalysis) -> dict[str, Any]:
    return {
        "rows": len(questionnaire.answers),
        "alpha": factors.alpha,
        "kmo": factors.kmo,
        "bartlett": asdict(factors.bartlett),
        "eigenvalues": factors.eigenvalues.tolist(),
        "factors": len(factors.names),
        "variance": factors.variance_ratios.tolist(),
        "entropy_weights": compute_entropy_weights(factors.scores).tolist(),
        "weights": factors.weights.tolist(),
        "factor_alphas": factors.factor_alphas,
        "loadings": dict(zip(questionnaire.scales, factors.loadings.tolist(), strict=True)),
        "coefficients": dict(zip(questionnaire.scales, factors.coefficients.tolist(), strict=True)),
    }


def write_results(directory: Path, questionnaire: Questionnaire, factors: FactorAnalysis) -> None:
    columns = {"row": questionnaire.other_columns.index, **questionnaire.other_columns}
    columns |= zip(factors.names, factors.scores.T, strict=True)
    scores = pd.DataFrame(columns).assign(combined=factors.scores @ factors.weights)
    loadings = build_loadings_table(questionnaire, factors)
    answers = pd.DataFrame(questionnaire.answers, columns=questionnaire.scales)
    tables = scores, loadings.reset_index(names="scale"), answers
    for name, table in zip(_TABLE_FILES, tables, strict=True):
        write_table(directory / name, table)
    write_page(
        directory / REPORT_FILE,
        "ratings/factors.html",
        questionnaire=questionnaire,
        summary=format_summary(questionnaire, factors),
        weights=build_weights_table(factors),
        scree_plot=render_plot(partial(_draw_scree_plot, factors), 5.6),
        loadings=loadings,
    )


def _check_scale_count(path: Path, scales: Sequence[str], constant: Sequence[str] = ()) -> None:
    if not 2 <= len(scales) <= MAX_SCALES:
        detail = f", besides the constant {format_list(constant)}" * bool(constant)
        raise HarmonizeError(
            f"{path}: the table has {len(scales)} scales{detail}; expected 2 to {MAX_SCALES}. "
            "Add numeric columns, or select them with --columns."
        )


def _check_full_rank(path: Path, scales: Sequence[str], answers: FloatArray) -> None:
    eigenvalues, eigenvectors = np.linalg.eigh(np.corrcoef(answers.T))
    if eigenvalues[0] < _MIN_EIGENVALUE:
        dependent = np.array(scales)[abs(eigenvectors[:, 0]) > 1e-4].tolist()
        raise HarmonizeError(
            f"{path}: the columns {format_list(dependent)} are linearly dependent, as with a "
            "copy or a total. Exclude one with --ignore."
        )


def _draw_scree_plot(factors: FactorAnalysis, axes: Axes) -> None:
    values, kept_count = factors.eigenvalues, len(factors.names)
    ranks = np.arange(1, len(values) + 1)
    axes.axhline(1, color="#888", lw=1, ls=":")
    axes.plot(ranks, values, "o-", color="#aaa", label="dropped")
    axes.plot(ranks[:kept_count], values[:kept_count], "o-", color="#2f5d8a", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="factor", ylabel="eigenvalue", ylim=(0, None))
    axes.legend(frameon=False)
