"""BMP: Pillow decodes it; the encoder is implemented here."""

import struct
from pathlib import Path

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from harmonize.media import ifd, pillow
from harmonize.media.colorimetry import build_gamma_profile
from harmonize.media.metadata import Metadata
from harmonize.media.raster import FileContents, SourceFile, iter_strips
from harmonize.media.spaces import D65

_FILE_HEADER_SIZE = 14
_V4_HEADER_SIZE, _V5_HEADER_SIZE = 108, 124
_BGRA_MASKS = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
# Color space types, as little-endian bytes.
_CALIBRATED, _SRGB, _EMBEDDED, _LINKED = bytes(4), b"BGRs", b"DEBM", b"KNIL"
_PERCEPTUAL_INTENT = 4
_BI_RGB, _BI_BITFIELDS = 0, 3


def decode(source: SourceFile) -> FileContents:
    # Not `Image.open`, which has a pixel limit of its own.
    with BmpImageFile(source.path) as image:
        source.check_pixel_count(image.width * image.height)
        dpi = image.info.get("dpi", (0, 0))
        notes: list[str] = []
        metadata = Metadata(icc=_read_profile(source.data, notes), dpi=dpi if all(dpi) else None)
        return FileContents([pillow.decode_raster(image, metadata)], notes=notes)


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    """Pillow's encoder omits the channel masks, without which readers ignore alpha."""
    (raster,) = contents.rasters
    pixels = raster.interleave_alpha()[::-1]
    height, width, channels = pixels.shape
    profile, compression = raster.metadata.icc, _BI_RGB if raster.alpha is None else _BI_BITFIELDS
    padding = bytes(-width * channels % 4)
    size = height * (width * channels + len(padding))
    density = [round(value / 0.0254) for value in raster.metadata.dpi or (0, 0)]
    info = struct.pack("<iiHHIIII8x", width, height, 1, 8 * channels, compression, size, *density)
    if profile or raster.alpha is not None:
        info += struct.pack("<16s4s48x", _BGRA_MASKS, _EMBEDDED if profile else _SRGB)
    if profile:
        info += struct.pack("<III4x", _PERCEPTUAL_INTENT, _V5_HEADER_SIZE + size, len(profile))
    info = struct.pack("<I", 4 + len(info)) + info
    start = _FILE_HEADER_SIZE + len(info)
    with path.open("wb") as file:
        file.write(struct.pack("<2sI4xI", b"BM", start + size + len(profile), start) + info)
        for rows in iter_strips(height, width):
            for row in pixels[rows][..., [2, 1, 0, 3][:channels]]:
                file.write(row.tobytes() + padding)
        file.write(profile)
    return []


def _read_profile(data: ifd.Buffer, notes: list[str]) -> bytes:
    """Return the profile of a version 4 or 5 header's color space; b"" for sRGB."""
    header = bytes(data[_FILE_HEADER_SIZE : _FILE_HEADER_SIZE + _V5_HEADER_SIZE])
    header_size = int.from_bytes(header[:4], "little")
    color_space = header[56:60] if header_size >= _V4_HEADER_SIZE else _SRGB
    if color_space == _EMBEDDED and header_size == _V5_HEADER_SIZE:
        offset, size = struct.unpack_from("<II", header, 112)
        return bytes(data[_FILE_HEADER_SIZE + offset : _FILE_HEADER_SIZE + offset + size])
    if color_space == _CALIBRATED:
        endpoints = np.frombuffer(header, "<i4", 9, 60).reshape(3, 3).astype(float)  # XYZ
        totals = endpoints.sum(axis=1, keepdims=True)
        if totals.all():
            gammas = np.frombuffer(header, "<u4", 3, 96) / 65536
            return build_gamma_profile(np.vstack([(endpoints / totals)[:, :2], D65]), gammas)
    if color_space == _LINKED:
        notes.append("linked color profile ignored")
    return b""
