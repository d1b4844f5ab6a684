"""Equation 37 of Wang et al.: the published linear model of harmony on the 16 color features."""

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.ratings.features.color import FEATURE_NAMES
from harmonize.ratings.steps import Clip, Linear, Step

WEIGHTS = {
    "mean L*": 1.499,
    "spread L*": 0.408,
    "spread a*": -0.594,
    "regions": -0.52,
    "tone contrast": -0.47,
    "lightness contrast": -1.386,
    "cool/warm contrast": 0.862,
}
INTERCEPT = 0.249

PHOTO_STATISTICS = {
    "mean L*": (14.97, 47.72, 81.33),
    "spread L*": (4.418, 16.12, 30.76),
    "spread a*": (0.7639, 6.491, 22.38),
    "regions": (8, 34.28, 88.56),
    "tone contrast": (2.921, 13.11, 32.55),
    "lightness contrast": (0.2235, 3.218, 10.88),
    "cool/warm contrast": (7.26e-05, 0.00297, 0.01851),
}
"""Lower bound, mean and upper bound over 1,025 unrated photographs; see `fit_bounds`."""

_PAPER_IMAGE_COUNT = 164


def fit_bounds(features: FloatArray) -> FloatArray:
    """Return the expected minimum and maximum of each feature among 164 images, shape (2, 16).

    The true extremes would widen with the dataset and compress the scores of ordinary images.
    """
    tail = 1 / (_PAPER_IMAGE_COUNT + 1)
    return np.quantile(features, [tail, 1 - tail], axis=0, method="weibull")


def build_equation37_steps(low: FloatArray, high: FloatArray) -> list[Step]:
    """Map the 16 features, scaled by `low` and `high`, to harmony from -2 to 2."""
    ranges = np.where(high > low, high - low, np.inf)
    weights = np.array([WEIGHTS.get(name, 0) for name in FEATURE_NAMES]) / ranges
    return [Clip(low, high), Linear(weights, np.array(INTERCEPT - low @ weights))]
