"""Metrics of agreement between predictions and ratings."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import kendalltau, rankdata

from harmonize.arrays import FloatArray


@dataclass(frozen=True)
class AgreementMetrics:
    plcc: float
    srocc: float
    krocc: float
    rmse: float
    mae: float
    r2: float
    accuracy: float


def compute_agreement(
    predictions: FloatArray, ratings: FloatArray, threshold: float, is_classifier: bool = False
) -> AgreementMetrics:
    """A classifier's `predictions` are in [0, 1], and its targets are `ratings > threshold`."""
    classes = ratings > threshold
    targets = classes.astype(float) if is_classifier else ratings
    errors = predictions - targets
    both_vary = np.ptp(predictions) and np.ptp(ratings)
    return AgreementMetrics(
        plcc=compute_pearson(predictions, ratings),
        srocc=compute_spearman(predictions, ratings),
        krocc=float(kendalltau(predictions, ratings).statistic) if both_vary else 0.0,
        rmse=float(np.sqrt(np.mean(errors**2))),
        mae=float(np.mean(abs(errors))),
        r2=float(1 - np.mean(errors**2) / targets.var()) if np.ptp(targets) else 0.0,
        accuracy=float(np.mean((predictions > (0.5 if is_classifier else threshold)) == classes)),
    )


def compute_pearson(x: FloatArray, y: FloatArray) -> float:
    """Return 0 if `x` or `y` is constant, since a constant predicts nothing."""
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def compute_spearman(x: FloatArray, y: FloatArray) -> float:
    return compute_pearson(rankdata(x), rankdata(y))
