"""Rasterization of brush strokes to an int16 mask: 255 protects, -255 removes protection."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from harmonize.errors import HarmonizeError
from harmonize.media.tensors import Pixels

MAX_RADIUS = 0.1
MAX_STROKES, MAX_POINTS = 2_000, 100_000
BLUR_SIGMA_PER_RADIUS = 0.12


@dataclass(frozen=True)
class Stroke:
    """`radius` is a fraction of the image's longer side; `points`, of its width and height."""

    protects: bool
    radius: float
    points: tuple[tuple[float, float], ...]


Strokes = tuple[Stroke, ...]


def parse_strokes(records: Any) -> Strokes:
    try:
        strokes = tuple(
            Stroke(
                bool(record["protects"]),
                float(record["radius"]),
                tuple((float(x), float(y)) for x, y in record["points"]),
            )
            for record in records
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        raise HarmonizeError(
            "a stroke needs protects, radius and points. Reload the page."
        ) from None
    if len(strokes) > MAX_STROKES or sum(len(stroke.points) for stroke in strokes) > MAX_POINTS:
        raise HarmonizeError(f"over {MAX_STROKES} strokes or {MAX_POINTS} points. Clear strokes.")
    for index, stroke in enumerate(strokes):
        in_bounds = all(0 <= x <= 1 and 0 <= y <= 1 for x, y in stroke.points)
        if not (stroke.points and in_bounds and 0 < stroke.radius <= MAX_RADIUS):
            raise HarmonizeError(f"stroke {index}: radius or points out of range. Reload the page.")
    return strokes


def paint_strokes(mask: Pixels, strokes: Strokes) -> Pixels:
    """Return a copy of `mask` with `strokes` composited over it in order."""
    mask = mask.copy()
    for stroke in strokes:
        radius, points = stroke.radius * max(mask.shape), np.array(stroke.points) * mask.shape[::-1]
        margin = math.ceil(radius * (1 + 3 * BLUR_SIGMA_PER_RADIUS)) + 1
        left, top = (points.min(0).astype(int) - margin).clip(0)
        right, bottom = points.max(0).astype(int) + margin
        region, points = mask[top:bottom, left:right], points - (left, top)
        coverage = Image.new("L", (region.shape[1], region.shape[0]))
        draw = ImageDraw.Draw(coverage)
        draw.line(points.ravel().tolist(), 255, round(2 * radius))
        for point in points.tolist():
            draw.circle(point, radius, 255)
        blurred = coverage.filter(ImageFilter.GaussianBlur(BLUR_SIGMA_PER_RADIUS * radius))
        alpha = np.asarray(blurred) / np.float32(255)
        region[:] = np.rint(region + alpha * ((255 if stroke.protects else -255) - region))
    return mask
