"""The data that codecs exchange with the rest of the package: pixels as a file stores them."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harmonize.errors import HarmonizeError
from harmonize.media.metadata import Metadata

ColorModel = Literal["gray", "rgb", "cmyk", "lab"]
Pixels = NDArray[Any]  # uint8 or uint16 over their whole range, or float32 with white at 1
CHANNELS: dict[ColorModel, int] = {"gray": 1, "rgb": 3, "cmyk": 4, "lab": 3}
MAX_FRAMES = 10_000
_STRIP_PIXELS = 1 << 17  # fits in the CPU cache


@dataclass(frozen=True, eq=False)
class Raster:
    """One frame or page, upright, in the file's own color model."""

    samples: Pixels  # (H, W, C); CMYK as ink coverage; CIELAB with a and b offset to be unsigned
    alpha: Pixels | None = None  # (H, W), straight
    model: ColorModel = "rgb"
    metadata: Metadata = field(default_factory=Metadata)
    bits: int = 8  # depth in the file, at most that of `samples`; bits per index if `indexed`
    duration: int = 0  # milliseconds
    indexed: bool = False
    premultiplied: bool = False
    tiff_compression: str = "deflate"
    extra_channels: Pixels | None = None  # (H, W, N): a TIFF's channels besides color and alpha

    def interleave_alpha(self) -> Pixels:
        return self.samples if self.alpha is None else np.dstack([self.samples, self.alpha])


@dataclass(frozen=True, eq=False)
class FileContents:
    rasters: list[Raster]
    animated: bool = False
    play_count: int = 0  # 0 loops forever
    lossless: bool = True
    notes: list[str] = field(default_factory=list)  # losses during decoding


@dataclass(frozen=True)
class SourceFile:
    """A memory-mapped input file."""

    path: Path
    data: mmap.mmap
    max_pixels: int

    def check_pixel_count(self, pixel_count: int) -> None:
        """Raise if `pixel_count`, the sum over all frames, exceeds `max_pixels`."""
        if pixel_count > self.max_pixels:
            raise HarmonizeError(
                f"the image has {pixel_count:,} pixels, over the limit of {self.max_pixels:,}. "
                "Raise max_pixels (--max-megapixels) or downscale the image."
            )


def check_frame_count(frame_count: int) -> None:
    """Raise above `MAX_FRAMES`: each frame has a fixed cost, however few pixels it has."""
    if frame_count > MAX_FRAMES:
        raise HarmonizeError(
            f"the image exceeds the limit of {MAX_FRAMES:,} frames or pages. "
            "Split it, or convert it to a video."
        )


def iter_strips(height: int, width: int) -> Iterator[slice]:
    """Yield row slices that cover an image, to avoid full-size temporary arrays."""
    row_count = max(16, _STRIP_PIXELS // width)
    return (slice(top, min(top + row_count, height)) for top in range(0, height, row_count))


def get_full_scale(pixels: Pixels) -> int:
    """Return the sample value of white, full ink or opaque."""
    return 1 if pixels.dtype.kind == "f" else int(np.iinfo(pixels.dtype).max)


def samples_to_float(pixels: Pixels) -> NDArray[np.floating]:
    """Convert samples to floats with full scale at 1."""
    return pixels / np.float32(get_full_scale(pixels))


def float_to_samples(values: NDArray[np.floating], dtype: np.dtype[Any]) -> Pixels:
    """Round floats with full scale at 1 to samples of type `dtype`."""
    if dtype.kind == "f":
        return values.astype(dtype)
    return np.rint(np.nan_to_num(values).clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def scale_by_alpha(raster: Raster, power: int) -> Raster:
    """Multiply (`power=1`) or divide (`power=-1`) the samples by alpha."""
    if raster.alpha is None:
        return raster
    samples = np.empty_like(raster.samples)
    scale = np.float64(get_full_scale(samples))  # double precision makes a 16-bit round trip exact
    for rows in iter_strips(*raster.alpha.shape):
        alpha = raster.alpha[rows, :, None] / scale
        factor = np.where(alpha > 0, alpha, 1) ** power
        samples[rows] = float_to_samples(raster.samples[rows] / scale * factor, samples.dtype)
    return replace(raster, samples=samples)
