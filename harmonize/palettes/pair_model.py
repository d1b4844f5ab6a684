"""The log-odds that two colors occur in one item, relative to shuffled items."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harmonize.arrays import FloatArray
from harmonize.palettes import fuzzy

_BASIS_SIZE, _PROXIMITY_COUNT = 16, 8
_UPPER_TRIANGLE = np.triu_indices(_BASIS_SIZE)
FEATURE_COUNT = len(_UPPER_TRIANGLE[0]) + _PROXIMITY_COUNT


@dataclass(frozen=True, eq=False)
class PairModel:
    """Field names are keys in stored files."""

    coefficients: FloatArray
    """Shape (`FEATURE_COUNT`,)."""
    familiarity: FloatArray
    """Training coverage of each fuzzy color: 0 if no similar color occurred, 1 if many did."""

    def embed_colors(self, colors: ArrayLike) -> FloatArray:
        """`encode_colors` of (N, 3) sRGB colors, with their familiarity as the last column."""
        chunks = fuzzy.iterate_memberships(np.asarray(colors))
        familiarity = np.concatenate([memberships @ self.familiarity for memberships in chunks])
        return np.column_stack([encode_colors(colors), familiarity])

    def predict_log_odds(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Symmetric in the embeddings `first` and `second`, which broadcast.

        The regression extrapolates to unseen colors, so the result is scaled by familiarity.
        """
        upper = np.zeros((_BASIS_SIZE, _BASIS_SIZE), np.float32)
        upper[_UPPER_TRIANGLE] = self.coefficients[:-_PROXIMITY_COUNT]
        projected = second[..., 3:-1] @ (upper + upper.T)
        bilinear = np.einsum("...i,...i->...", first[..., 3:-1], projected)
        linear = _compute_proximity(first, second) @ self.coefficients[-_PROXIMITY_COUNT:]
        return (bilinear + linear) * np.minimum(first[..., -1], second[..., -1])


def encode_colors(colors: ArrayLike) -> FloatArray:
    """Compressed CIELAB of sRGB `colors`, followed by the basis of the model's bilinear term."""
    lightness, a, b = np.moveaxis(fuzzy.srgb_to_compressed_lab(colors), -1, 0)
    chroma, centered_lightness = np.hypot(a, b), (lightness - 50) / 25
    cosine, sine = a / (chroma + 6), b / (chroma + 6)  # of the hue, tending to 0 at gray
    # Scaled to similar variance, because one L2 penalty applies to all coefficients.
    basis = (
        np.full_like(a, 0.5),
        (lightness - 45) / 60,
        np.exp(-lightness / 15) / 2,  # near black
        np.exp(-2 * centered_lightness**2) / 2,  # near middle lightness
        np.exp((lightness - 100) / 15) / 2,  # near white
        np.exp(-chroma / 5) / 2,  # near neutral
        chroma / 30,
        a / 20,
        b / 20,
        a / (chroma + 2) / 2,  # the hue direction, even at low chroma
        b / (chroma + 2) / 2,
        cosine**2 - sine**2,
        2 * cosine * sine,
        centered_lightness * cosine,
        centered_lightness * sine,
        centered_lightness * chroma / 30,
    )
    return np.stack([lightness, a, b, *basis], -1)


def compute_pair_features(first: FloatArray, second: FloatArray) -> FloatArray:
    """The (N, `FEATURE_COUNT`) design matrix, in which the log-odds are linear."""
    rows, columns = (3 + indices for indices in _UPPER_TRIANGLE)
    products = first[:, rows] * second[:, columns] + first[:, columns] * second[:, rows]
    return np.hstack([products, _compute_proximity(first, second)])


def _compute_proximity(first: FloatArray, second: FloatArray) -> FloatArray:
    """Exponential kernels, at several scales, of the total, chromatic and lightness distance."""
    delta_l = np.abs(first[..., 0] - second[..., 0])
    delta_a, delta_b = first[..., 1] - second[..., 1], first[..., 2] - second[..., 2]
    delta_ab = np.sqrt(delta_a**2 + delta_b**2)
    delta_e = np.sqrt(delta_l**2 + delta_ab**2)
    kernels = (delta_e, (3, 8, 20)), (delta_ab, (1.5, 4, 12)), (delta_l, (4, 20))
    return np.stack([np.exp(delta / -scale) for delta, scales in kernels for scale in scales], -1)
