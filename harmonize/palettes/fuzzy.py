"""A partition of HSI into 93 named fuzzy colors, with a distance and a palette similarity.

There are 5 neutrals and 11 hues in 8 tones. Each axis is divided into trapezoids that sum to 1, so
their products also sum to 1. Colors are (..., 3) arrays of sRGB in the range 0 to 255.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harmonize.arrays import FloatArray
from harmonize.color.hex_colors import RGB
from harmonize.media import icc, spaces

TrapezoidCores = Mapping[str, tuple[float, float]]
"""The interval in which each fuzzy set has membership 1. Membership is linear between cores."""

NEUTRALS: TrapezoidCores = {
    "black": (0, 0.13),
    "dark gray": (0.24, 0.33),
    "gray": (0.45, 0.56),
    "light gray": (0.69, 0.8),
    "white": (0.91, 1),
}
HUES: TrapezoidCores = {
    "red": (-8, 10),
    "orange": (20, 40),
    "yellow": (48, 64),
    "lime": (74, 90),
    "green": (102, 152),
    "cyan": (168, 188),
    "azure": (198, 214),
    "blue": (224, 250),
    "violet": (262, 284),
    "magenta": (294, 314),
    "rose": (324, 342),
}
LEVELS: TrapezoidCores = {"dark": (0, 0.3), "medium": (0.42, 0.6), "light": (0.72, 1)}
# At equal chroma, HSI saturation increases as intensity decreases.
SATURATIONS: Mapping[str, TrapezoidCores] = {
    "dark": {"grayish": (0, 0.29), "muted": (0.37, 0.52), "saturated": (0.66, 1)},
    "medium": {"grayish": (0, 0.16), "muted": (0.28, 0.46), "saturated": (0.62, 1)},
    "light": {"muted": (0, 0.18), "saturated": (0.28, 1)},
}
# Saturation is unstable near black, so chromatic membership ramps over saturation * intensity.
_CHROMATIC_RAMP = (0.015, 0.05)
_TONES = [f"{level} {saturation}" for level in LEVELS for saturation in SATURATIONS[level]]
NAMES = (*NEUTRALS, *(f"{tone} {hue}" for hue in HUES for tone in _TONES))

_CHROMA_COMPRESSION = 0.045  # as in CIE94 and CIEDE2000
_KERNEL_SIGMA = 9.0  # in compressed CIELAB units
_CHUNK_SIZE = 8192


def srgb_to_hsi(colors: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Hue in degrees; saturation and intensity from 0 to 1."""
    rgb = np.asarray(colors, np.float32) / 255
    red, green, blue = np.moveaxis(rgb, -1, 0)
    intensity = (red + green + blue) / 3
    hue = np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue)) % 360
    return hue, (intensity - rgb.min(-1)) / np.maximum(intensity, 1e-6), intensity


def compute_memberships(colors: ArrayLike) -> FloatArray:
    """The membership of each color in each of `NAMES`, shape (..., 93), summing to 1."""
    hue, saturation, intensity = srgb_to_hsi(colors)
    chromatic = np.interp(saturation * intensity, _CHROMATIC_RAMP, (0, 1)).astype(np.float32)
    levels = _fuzzify_axis(_normalize_intensity(hue, intensity), LEVELS) * chromatic[..., None]
    tones = [
        levels[..., index, None] * _fuzzify_axis(saturation, SATURATIONS[level])
        for index, level in enumerate(LEVELS)
    ]
    grid = _fuzzify_axis(hue, HUES, 360)[..., None] * np.concatenate(tones, -1)[..., None, :]
    neutral = _fuzzify_axis(intensity, NEUTRALS) * (1 - chromatic[..., None])
    return np.concatenate([neutral, grid.reshape(*hue.shape, len(HUES) * len(_TONES))], -1)


def iterate_memberships(colors: NDArray[np.generic]) -> Iterator[FloatArray]:
    """Memberships of (N, 3) `colors` in consecutive chunks, which bounds memory."""
    return map(compute_memberships, np.array_split(colors, 1 + len(colors) // _CHUNK_SIZE))


def classify_colors(colors: NDArray[np.generic]) -> NDArray[np.intp]:
    """The index into `NAMES` of the largest membership of each of (N, 3) `colors`."""
    return np.concatenate([chunk.argmax(1) for chunk in iterate_memberships(colors)])


def name_of(color: RGB) -> str:
    return NAMES[compute_memberships(color).argmax()]


def srgb_to_compressed_lab(colors: ArrayLike) -> FloatArray:
    """CIELAB with logarithmic chroma, in which distance is closer to perceived difference."""
    linear = spaces.srgb_to_linear(np.asarray(colors, np.float32) / 255)
    lab = icc.xyz_to_lab(linear @ spaces.SRGB_TO_XYZ.T.astype(np.float32))
    scaled = _CHROMA_COMPRESSION * np.hypot(lab[..., 1:2], lab[..., 2:]) + 1e-6
    lab[..., 1:] *= np.log1p(scaled) / scaled
    return lab


@cache
def compute_centers() -> FloatArray:
    """The center of each fuzzy color, (93, 3): the mean of sRGB, weighted by membership."""
    colors = 255 * spaces.make_code_grid(22, 3)
    weights = compute_memberships(colors)
    return weights.T @ colors / weights.sum(0)[:, None]


def compute_distances(colors: ArrayLike) -> FloatArray:
    """Pairwise distances of (N, 3) `colors` in compressed CIELAB; black to white is 100."""
    points = srgb_to_compressed_lab(colors)
    return np.linalg.norm(points[:, None] - points, axis=-1)


@cache
def compute_center_distances() -> FloatArray:
    return compute_distances(compute_centers())


def compute_kernel() -> FloatArray:
    """The Gaussian kernel between fuzzy color centers, shape (93, 93)."""
    return np.exp(-0.5 * (compute_center_distances() / _KERNEL_SIGMA) ** 2)


def compute_signatures(histograms: FloatArray) -> FloatArray:
    """Unit vectors of fuzzy histograms (..., 93), whose dot product is the palettes' similarity.

    The product is the Bhattacharyya coefficient of the kernel-smoothed histograms, from 0 to 1.
    """
    kernel = compute_kernel()
    blurred = histograms @ (kernel / kernel.sum(1, keepdims=True)).astype(histograms.dtype)
    return np.sqrt(blurred / blurred.sum(-1, keepdims=True))


def _normalize_intensity(hue: FloatArray, intensity: FloatArray) -> FloatArray:
    """Rescale `intensity` so that every pure hue is at 0.5; in HSI, red is 1/3 and yellow 2/3."""
    pure_intensity = (1 + np.abs((hue + 60) % 120 - 60) / 60) / 3
    upper = 1 + (intensity - pure_intensity) / (1 - pure_intensity)
    return np.where(intensity < pure_intensity, intensity / pure_intensity, upper) / 2


def _fuzzify_axis(
    values: FloatArray, cores: TrapezoidCores, period: float | None = None
) -> FloatArray:
    edges = np.ravel(list(cores.values()))
    heights = np.eye(len(cores)).repeat(2, axis=1)
    columns = [np.interp(values, edges, height, period=period) for height in heights]
    return np.stack(columns, -1, dtype=np.float32)
