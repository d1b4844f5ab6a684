"""libvips adapter: converts between its images and rasters without a second copy of the pixels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from harmonize.errors import HarmonizeError
from harmonize.media.metadata import ORIENTATION, Metadata, parse_exif
from harmonize.media.raster import CHANNELS, ColorModel, Pixels, Raster, SourceFile, iter_strips

# No operation is ever repeated, so the cache would only keep files open and buffers alive.
pyvips.cache_set_max(0)
# A decoder keeps a few hundred rows for every thread, although it can use only one.
pyvips.concurrency_set(min(pyvips.concurrency_get(), 4))

_FETCH_PIXELS = 1 << 15  # each row that the decoder keeps pins a buffer the size of one fetch
_DTYPES: dict[str, type[np.generic]] = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32}
_INTERPRETATIONS = {  # keyed by bytes per sample
    "gray": {1: "b-w", 2: "grey16", 4: "b-w"},
    "rgb": {1: "srgb", 2: "rgb16", 4: "scrgb"},
    "cmyk": {1: "cmyk", 2: "cmyk", 4: "cmyk"},
}
# EXIF orientation -> (transposed, row step, column step)
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, -1, 1),
    7: (True, -1, -1),
    8: (True, 1, -1),
}


def load_image(loader: str, data: SourceFile | bytes | bytearray, **options: Any) -> pyvips.Image:
    """Open an image for sequential access. Reads only the header."""
    options = {"access": "sequential", "fail_on": "truncated", **options}
    if isinstance(data, SourceFile):
        # The file loader would parse brackets in the file name as options.
        source = pyvips.Source.new_from_file(os.fsencode(data.path))
    else:
        source = pyvips.Source.new_from_memory(data)  # the buffer loader would copy `data`
    return getattr(pyvips.Image, f"{loader}load_source")(source, **options)


def save_image(
    saver: str, image: pyvips.Image, path: Path, header: bytes = b"", skip: int = 0, **options: Any
) -> None:
    """Stream `image` to `path`, replacing the first `skip` bytes with `header`."""
    with path.open("wb") as file:
        file.seek(len(header) - skip)
        target = pyvips.Target.new_to_descriptor(file.fileno())
        getattr(image, f"{saver}save_target")(target, keep="none", **options)
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        file.write(header)


def encode_raster(saver: str, raster: Raster, **options: Any) -> bytes:
    return getattr(wrap_raster(raster), f"{saver}save_buffer")(keep="none", **options)


def get_field(image: pyvips.Image, name: str, default: Any = b"") -> Any:
    return image.get(name) if image.get_typeof(name) else default


def attach_blobs(image: pyvips.Image, blobs: dict[str, bytes]) -> pyvips.Image:
    """Return a copy of `image` with the non-empty `blobs` set as header fields."""
    image = image.copy()
    for name, blob in blobs.items():
        if blob:
            image.set_type(pyvips.GValue.blob_type, name, blob)
    return image


def read_metadata(image: pyvips.Image) -> Metadata:
    names = "icc-profile-data", "exif-data", "xmp-data"
    return Metadata.from_blocks(*(get_field(image, name) for name in names))


def wrap_array(pixels: Pixels, model: ColorModel = "rgb") -> pyvips.Image:
    """Wrap (H, W, C) `pixels` without copying them."""
    interpretation = _INTERPRETATIONS[model][pixels.itemsize]
    return pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation=interpretation)


def wrap_raster(raster: Raster) -> pyvips.Image:
    image = wrap_array(raster.samples, raster.model)
    for channels in (raster.alpha, raster.extra_channels):
        if channels is not None:
            image = image.bandjoin(wrap_array(np.atleast_3d(channels), "gray"))
    return image


def decode_raster(
    image: pyvips.Image, metadata: Metadata, rows: range | None = None, has_alpha: bool = True
) -> Raster:
    """Decode `rows` of `image` (default: all) and apply the EXIF orientation.

    If `has_alpha`, the first band after the color bands is alpha.
    """
    if image.format not in _DTYPES:
        raise HarmonizeError("signed and 32-bit integer samples are unsupported. Save as uint16.")
    rows = rows or range(image.height)
    height, width, dtype = len(rows), image.width, np.dtype(_DTYPES[image.format])
    model: ColorModel = "rgb"
    if image.interpretation == "cmyk":
        model = "cmyk"
    elif image.bands < 3 or image.interpretation in ("b-w", "grey16"):
        model = "gray"

    orientation = parse_exif(metadata.exif).get_int(ORIENTATION)
    transposed, row_step, column_step = _ORIENTATIONS.get(orientation, (False, 1, 1))
    shape = (width, height) if transposed else (height, width)
    samples = np.empty((*shape, CHANNELS[model]), dtype)
    alpha = np.empty(shape, dtype) if has_alpha and image.bands > CHANNELS[model] else None
    # Strips are written directly into the upright arrays, through inversely oriented views.
    planes = [*np.moveaxis(samples, -1, 0), *([] if alpha is None else [alpha])]
    extra_channels = np.empty((*shape, image.bands - len(planes)), dtype)
    planes += list(np.moveaxis(extra_channels, -1, 0))
    planes = [(plane.T if transposed else plane)[::row_step, ::column_step] for plane in planes]
    region, step = pyvips.Region.new(image), max(1, _FETCH_PIXELS // width)
    for strip in iter_strips(height, width):
        stop, tops = rows[strip].stop, rows[strip][::step]
        data = b"".join(region.fetch(0, top, width, min(step, stop - top)) for top in tops)
        decoded = np.frombuffer(data, dtype).reshape(-1, width, image.bands)
        if image.bands == CHANNELS[model] and orientation not in _ORIENTATIONS:
            samples[strip] = decoded
        else:
            # NumPy copies a strided plane several times as fast as it does strided pixels.
            for band, plane in enumerate(planes):
                plane[strip] = decoded[..., band]

    if orientation in _ORIENTATIONS:
        metadata = metadata.reset_orientation(transposed)
    bits = min(get_field(image, "bits-per-sample", 32), 8 * dtype.itemsize)
    raster = Raster(samples, alpha, model, metadata, bits)
    return replace(raster, extra_channels=extra_channels) if extra_channels.size else raster


def decode_frames(image: pyvips.Image, metadata: Metadata) -> list[Raster]:
    """Decode an animation, which libvips presents as vertically stacked frames."""
    height = image.get_page_height()
    tops = range(0, image.height, height)
    durations = get_field(image, "delay", [0] * len(tops))
    return [
        replace(decode_raster(image, metadata, range(top, top + height)), duration=duration)
        for top, duration in zip(tops, durations, strict=True)
    ]
