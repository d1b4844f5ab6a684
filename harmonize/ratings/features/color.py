"""The 16 color features of an image.

Wang et al., "Attribute analysis and modeling of color harmony based on multi-color feature
extraction in real-life scenes", equations 10 to 30.
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d, interpolate, pad

from harmonize.color.kmeans import fit_kmeans
from harmonize.color.lab import lab_to_chroma, srgb_to_lab
from harmonize.media import Frame
from harmonize.media.thumbnail import THUMBNAIL_SIZE, make_thumbnail
from harmonize.metrics.fsim import srgb_to_yiq
from harmonize.ratings.features.watershed import compute_basin_areas

FEATURE_NAMES = (
    *(f"{moment} {axis}" for moment in ("mean", "spread", "skew") for axis in ("L*", "a*", "b*")),
    "richness",
    "regions",
    "region sizes",
    "tone contrast",
    "lightness contrast",
    "cool/warm contrast",
    "area difference",
)
"""The paper's f1 to f16."""

_WORKING_SIDE = 120
"""The geometric mean of the sides: 160 x 90, for the paper's 1280 x 720."""
_BLUR_RADIUS = 50 * _WORKING_SIDE / math.sqrt(1280 * 720)
_PALETTE_SIZE = 8


def compute_color_features(frame: Frame) -> NDArray[np.float64]:
    """Return one value per `FEATURE_NAMES`, independent of the image's resolution."""
    height, width = frame.color.shape[:2]
    rgb = blur_thumbnail(make_thumbnail(frame), width / height)
    lab = srgb_to_lab(rgb)
    pixels = lab[0].flatten(1).double().numpy()
    centered = pixels - pixels.mean(1, keepdims=True)
    variances = (centered**2).mean(1)
    gray = srgb_to_yiq(rgb)[0, 0].round().clamp(0, 255).byte().numpy()
    histogram = np.unique_counts(gray).counts / gray.size
    basins = compute_basin_areas(gray) / gray.size
    # After the blur, every second pixel suffices. Rounding keeps a flat color in one cluster.
    points = lab[..., ::2, ::2].flatten(2).round(decimals=1)
    labels = fit_kmeans(points, _PALETTE_SIZE)[1][0].numpy()
    features = (
        *pixels.mean(1),
        *np.sqrt(variances),
        *np.cbrt((centered**2 * centered).mean(1)),
        -(histogram * np.log2(histogram)).sum(),
        len(basins),
        basins.std(),
        np.sqrt(variances[1:].sum()),
        compute_neighbor_contrast(lab[0, 0]),
        compute_neighbor_contrast(compute_warmth(lab)[0, 0]),
        np.bincount(labels, minlength=_PALETTE_SIZE).std() / len(labels),
    )
    return np.array(features)


def blur_thumbnail(thumbnail: Tensor, aspect: float) -> Tensor:
    """Restore the `aspect` ratio of a square thumbnail, and apply the paper's disk filter."""
    limit = THUMBNAIL_SIZE / _WORKING_SIDE
    stretch = min(max(math.sqrt(aspect), 1 / limit), limit)
    size = round(_WORKING_SIDE / stretch), round(_WORKING_SIDE * stretch)
    resized = interpolate(thumbnail, size, mode="bilinear", antialias=True)
    disk = _make_disk_kernel()
    return conv2d(pad(resized, [disk.shape[-1] // 2] * 4, mode="replicate"), disk, groups=3)


def compute_warmth(lab: Tensor) -> Tensor:
    """Ou's cool to warm scale (equation 28), (..., 1, H, W)."""
    hue = torch.atan2(lab[..., 2:, :, :], lab[..., 1:2, :, :])
    hue_term = torch.cos(hue - math.radians(50)) + 0.16 * torch.cos(2 * hue - math.radians(350))
    return -0.89 + 0.052 * lab_to_chroma(lab) * hue_term


def compute_neighbor_contrast(plane: Tensor) -> float:
    """The mean squared difference between a pixel of (H, W) and each of its 8 neighbors."""
    diagonals = plane[1:, 1:] - plane[:-1, :-1], plane[1:, :-1] - plane[:-1, 1:]
    differences = plane.diff(dim=0), plane.diff(dim=1), *diagonals
    return torch.cat([delta.flatten() for delta in differences]).square().mean().item()


@cache
def _make_disk_kernel() -> Tensor:
    """Weight each boundary pixel by its approximate coverage."""
    offsets = torch.arange(-round(_BLUR_RADIUS), round(_BLUR_RADIUS) + 1.0)
    disk = (_BLUR_RADIUS + 0.5 - torch.hypot(offsets[:, None], offsets)).clamp(0, 1)
    return (disk / disk.sum()).repeat(3, 1, 1, 1)
