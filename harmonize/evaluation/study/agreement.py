"""Inter-rater agreement, on tables with one row per result and one column per rater."""

import math

import numpy as np
import pandas as pd

from harmonize.evaluation.study.criteria import GRADES

MIN_PAIR_COUNT = 3


def compute_ordinal_alpha(grades: pd.DataFrame) -> float:
    """Krippendorff's alpha for ordinal data ("Computing Krippendorff's Alpha-Reliability", 2011).

    1 is full agreement and 0 is chance. Unlike kappa or the ICC, it allows missing ratings.
    """
    counts = (grades.to_numpy(float)[..., None] == GRADES).sum(1)
    counts = counts[counts.sum(1) > 1]
    totals = counts.sum(0)
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    observed = np.einsum("uc,ck,uk,u->", counts, distances, counts, 1 / (counts.sum(1) - 1))
    expected = totals @ distances @ totals
    return float(1 - (totals.sum() - 1) * observed / expected) if expected else math.nan


def compute_rater_correlations(scores: pd.DataFrame) -> dict[str, float]:
    """Correlate each rater with the mean of the others, to detect random responses."""
    others = {rater: scores.drop(columns=rater).mean(axis=1) for rater in scores}
    return {rater: compute_correlation(scores[rater], mean) for rater, mean in others.items()}


def compute_correlation(first: pd.Series, second: pd.Series) -> float:
    """Pearson's r over complete pairs; NaN for too few pairs or zero variance."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(first.corr(second, min_periods=MIN_PAIR_COUNT))
