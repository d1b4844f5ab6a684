"""Decodes an image file to a `Picture`."""

import mmap
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips

from harmonize.errors import HarmonizeError
from harmonize.media import cicp, icc, proxy
from harmonize.media.formats import FORMATS_BY_SUFFIX, detect_format
from harmonize.media.kinds import CAMERA_RAW_SUFFIXES
from harmonize.media.picture import Frame, Picture
from harmonize.media.raster import Raster, SourceFile, float_to_samples, samples_to_float
from harmonize.media.spaces import SRGB, parse_color_space

MAX_PIXELS = 500_000_000
# Raised by libvips, Pillow, pillow-heif and the container parsers for a corrupt file.
_PARSE_ERRORS = (struct.error, EOFError, LookupError, SyntaxError, ValueError)
_DECODE_ERRORS = (*_PARSE_ERRORS, pyvips.Error, OSError, RuntimeError)


def read(path: Path, max_pixels: int = MAX_PIXELS) -> Picture:
    """Decode every frame or page of an image file. The format is detected from the content."""
    try:
        if not path.is_file():
            raise HarmonizeError("there is no such file. Check the path.")
        if path.suffix.lower() in CAMERA_RAW_SUFFIXES:  # many would decode as their TIFF preview
            raise HarmonizeError("camera RAW files are not supported. Export it as TIFF or JPEG.")
        if path.stat().st_size == 0:
            raise HarmonizeError("the file is empty. Copy it again.")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _decode_file(SourceFile(path, data, max_pixels))
    except HarmonizeError as error:
        raise HarmonizeError(f"{path}: {error}") from error
    except OSError as error:
        raise HarmonizeError(
            f"{path}: cannot be read ({error.strerror}). Check its permissions."
        ) from error
    except MemoryError as error:
        raise HarmonizeError(f"{path}: out of memory. Downscale the image.") from error


def _decode_file(source: SourceFile) -> Picture:
    format = detect_format(source.data[:64])
    try:
        contents = format.codec.decode(source)
    except HarmonizeError:
        raise
    except _DECODE_ERRORS as error:
        # libvips' message is omitted: its error buffer is shared by all threads.
        raise HarmonizeError(
            f"the {format.name} data ends early or is damaged. Copy or export the file again."
        ) from error

    notes = list(contents.notes)
    if FORMATS_BY_SUFFIX.get(source.path.suffix.lower(), format) is not format:
        notes.append(f"the input is named {source.path.suffix} but holds {format.name}")
    frames = [_make_frame(raster) for raster in contents.rasters]
    for raster, frame in zip(contents.rasters, frames, strict=True):
        if raster.metadata.icc and not frame.raster.metadata.icc:
            notes.append("unusable color profile dropped")
    contents = replace(contents, rasters=[frame.raster for frame in frames], notes=notes)
    return Picture(frames, contents.animated, contents, format)


def _make_frame(raster: Raster) -> Frame:
    """Ignore a profile that is corrupt or does not match the color model, as viewers do."""
    profile = raster.metadata.icc
    if not profile or icc.matches_model(profile, raster.model):
        with suppress(pyvips.Error):
            return _raster_to_frame(raster)
    metadata = replace(raster.metadata, icc=b"", png_color_chunks=b"")
    return _raster_to_frame(replace(raster, metadata=metadata))


def _raster_to_frame(raster: Raster) -> Frame:
    profile, hdr = raster.metadata.icc, raster.metadata.hdr
    if raster.model in ("gray", "rgb"):
        space = cicp.get_color_space(*hdr) if hdr else parse_color_space(profile, raster.model)
        if raster.model == "gray":
            color = np.repeat(raster.samples, 3, axis=-1)
            raster = replace(raster, samples=color[..., :1])
            return Frame(color, raster.alpha, space or SRGB, raster)
        if space:
            return Frame(raster.samples, raster.alpha, space, raster)
    color = proxy.raster_to_proxy(raster)
    alpha = (
        None
        if raster.alpha is None
        else float_to_samples(samples_to_float(raster.alpha), color.dtype)
    )
    return Frame(color, alpha, proxy.SPACE, raster)
