"""The statistics of a ratings table, as JSON and HTML."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes

from harmonize.evaluation.pairs import Pair
from harmonize.evaluation.result_cache import replace_nan
from harmonize.evaluation.scores import ScoreRecord
from harmonize.evaluation.statistics import TOLERANCE, Interval
from harmonize.evaluation.study import opinions, refit
from harmonize.evaluation.study.agreement import compute_ordinal_alpha, compute_rater_correlations
from harmonize.evaluation.study.criteria import CRITERIA
from harmonize.evaluation.study.opinions import GroupComparison, MethodContrast
from harmonize.evaluation.study.refit import PCHI_COMPONENTS, PCHIRefit
from harmonize.metrics import PCHIScores
from harmonize.reporting.pages import write_page
from harmonize.reporting.plots import render_plot
from harmonize.storage.tables import parse_path_column

SCALES = ("overall", *CRITERIA)
_RESULT_KEY = ["reference", "method"]


@dataclass(frozen=True)
class RaterSummary:
    designer: bool
    ratings: int
    mean: float
    correlation: float
    """With the mean of all other raters."""


@dataclass(frozen=True)
class StudyReport:
    ratings: int
    inputs: int
    """Inputs with identical content count once."""
    raters: dict[str, RaterSummary]
    scores: dict[str, dict[str, Interval]]
    """By method, best first, then by scale."""
    groups: list[GroupComparison]
    tests: dict[str, list[MethodContrast]]
    alpha: dict[str, float]
    pchi: PCHIRefit | None
    replaced: list[str]
    """Images modified after they were rated."""
    unweighted_means: dict[str, float]
    """The mean of each method's rows, as a spreadsheet computes it."""
    notes: list[str]

    @classmethod
    def from_ratings(
        cls, ratings: pd.DataFrame, metrics: Iterable[ScoreRecord], replaced: list[str], seed: int
    ) -> "StudyReport":
        """`metrics` follows the order of `list_rated_pairs`; if empty, PCHI is not refitted."""
        scores = {
            method: {scale: opinions.compute_opinion_score(rows, scale, seed) for scale in SCALES}
            for method, rows in ratings.groupby("method")
        }
        by_rater = {scale: ratings.pivot_table(scale, _RESULT_KEY, "rater") for scale in SCALES}
        correlations = compute_rater_correlations(by_rater["overall"])
        raters = {
            name: RaterSummary(bool(x.designer.any()), len(x), x.overall.mean(), correlations[name])
            for name, x in ratings.groupby("rater")
        }
        tests = {scale: opinions.compare_methods(ratings, scale, seed) for scale in SCALES}
        unweighted_means = ratings.groupby("method").overall.mean().to_dict()
        return cls(
            len(ratings),
            ratings.input_id.nunique(),
            raters,
            {method: scores[method] for method in opinions.rank_methods(ratings, "overall")},
            opinions.compare_rater_groups(ratings, seed),
            tests,
            {criterion: compute_ordinal_alpha(by_rater[criterion]) for criterion in CRITERIA},
            _refit_weights(ratings, list(metrics), seed),
            replaced,
            unweighted_means,
            list(_explain_imbalance(ratings, tests["overall"], unweighted_means)),
        )

    def to_dict(self) -> dict[str, Any]:
        """Convert to JSON values, with None for an undefined statistic."""
        return replace_nan(asdict(self))

    def write_html(self, path: Path) -> None:
        paper_weights = PCHIScores.from_parts(*torch.eye(len(PCHI_COMPONENTS))).pchi.tolist()
        write_page(
            path,
            "evaluation/study/pages/report.html",
            report=self,
            scales=SCALES,
            plot=render_plot(self._plot_scores, 8, 1.2 + 0.6 * len(self.scores)),
            paper_weights=dict(zip(PCHI_COMPONENTS, paper_weights, strict=True)),
            min_input_count=refit.MIN_INPUT_COUNT,
        )

    def _plot_scores(self, axes: Axes) -> None:
        rows = np.arange(len(self.scores))
        for offset, scale in zip(np.linspace(-0.28, 0.28, len(SCALES)), SCALES, strict=True):
            intervals = [scores[scale] for scores in self.scores.values()]
            means, lows, highs = np.array([(x.mean, x.low, x.high) for x in intervals]).T
            color = "black" if scale == "overall" else None
            positions = rows + offset
            (markers,) = axes.plot(means, positions, "o", color=color, label=scale, markersize=4)
            axes.hlines(positions, lows, highs, markers.get_color())
        axes.set_yticks(rows, list(self.scores))
        axes.set(xlim=(0.9, 5.1), ylim=(len(rows) - 0.5, -0.5), xlabel="mean opinion score")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def list_rated_pairs(ratings: pd.DataFrame) -> list[Pair]:
    """List each rated result once, with its input."""
    results = ratings.drop_duplicates(_RESULT_KEY)
    inputs, images = (parse_path_column(results, column) for column in ("reference", "image"))
    return list(map(Pair, inputs, images))


def _explain_imbalance(
    ratings: pd.DataFrame, contrasts: list[MethodContrast], unweighted_means: dict[str, float]
) -> Iterator[str]:
    """Name the incomplete raters, and each pair whose order depends on the estimator."""
    counts, result_count = ratings.groupby("rater").size(), ratings.groupby(_RESULT_KEY).ngroups
    if incomplete := [f"{name} ({n})" for name, n in counts[counts < result_count].items()]:
        yield (
            f"Not every rater rated all {result_count} results: {', '.join(incomplete)}. Scores "
            "weight each input equally, so they can differ from the unweighted means of the rows."
        )
    for contrast in contrasts:
        first, second = contrast.first, contrast.second
        if unweighted_means[first] < unweighted_means[second] - TOLERANCE:
            yield (
                f"{first} ranks above {second} by score, but below it by unweighted mean "
                f"({unweighted_means[first]:.2f} against {unweighted_means[second]:.2f}), which "
                "gives more weight to inputs with more ratings."
            )
        if contrast.difference.mean < -TOLERANCE:
            yield (
                f"{first} ranks above {second} by score, but raters who rated both on one input "
                f"prefer {second} by {-contrast.difference.mean:.2f}. Prefer this paired "
                "difference: it does not depend on which rater saw which result."
            )


def _refit_weights(ratings: pd.DataFrame, scores: list[ScoreRecord], seed: int) -> PCHIRefit | None:
    if not scores:
        return None
    by_result = ratings.groupby(_RESULT_KEY, sort=False, as_index=False)
    results = by_result.agg(opinion=("overall", "mean"), input_id=("input_id", "first"))
    metrics = pd.DataFrame(scores)[["pchi", *PCHI_COMPONENTS]]
    return refit.refit_pchi_weights(results.join(metrics), seed)
