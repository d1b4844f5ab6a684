"""The image formats: suffixes, signatures and capabilities."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from harmonize.errors import HarmonizeError
from harmonize.media.raster import ColorModel, FileContents, SourceFile


class Codec(Protocol):
    """The interface of each module in `codecs`."""

    def decode(self, source: SourceFile) -> FileContents:
        """Decode all frames, upright. Calls `source.check_pixel_count` before decoding pixels."""

    def encode(self, contents: FileContents, path: Path, quality: int | None) -> list[str]:
        """Write `contents`, already fitted to the format, and return notes on further losses."""


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes  # a regular expression for the start of the file
    max_dimension: int
    max_bits: int = 8
    models: tuple[ColorModel, ...] = ("rgb",)
    alpha: bool = True
    animation: bool = False
    pages: bool = False
    metadata: tuple[str, ...] = ()  # fields of `Metadata`
    # Fields that many viewers ignore, so they are written only if the input has this format.
    native_metadata: tuple[str, ...] = ()
    extra_channels: bool = False

    @property
    def codec(self) -> Codec:
        # Imported lazily: some codecs import Pillow, which JPEG files do not need.
        return import_module(f"harmonize.media.codecs.{self.name.lower()}")


_COMMON_METADATA = ("icc", "exif", "xmp", "dpi")
FORMATS = (
    Format(
        "JPEG",
        (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
        rb"\xff\xd8\xff",
        max_dimension=65_500,
        models=("rgb", "gray", "cmyk"),
        alpha=False,
        metadata=(*_COMMON_METADATA, "iptc", "photoshop", "jpeg_segments", "gain_map"),
        native_metadata=("mpf_type", "mpf_attributes"),
    ),
    Format(
        "PNG",
        (".png", ".apng"),
        rb"\x89PNG",
        max_dimension=10_000_000,
        max_bits=16,
        models=("rgb", "gray"),
        animation=True,
        metadata=(*_COMMON_METADATA, "iptc", "hdr", "png_chunks", "png_color_chunks"),
    ),
    Format(
        "TIFF",
        (".tif", ".tiff"),
        rb"II[*+]\0|MM\0[*+]",
        max_dimension=10_000_000,
        max_bits=32,
        models=("rgb", "gray", "cmyk", "lab"),
        pages=True,
        metadata=(*_COMMON_METADATA, "iptc", "photoshop"),
        extra_channels=True,
    ),
    Format("WebP", (".webp",), rb"RIFF....WEBP", 16_383, animation=True, metadata=_COMMON_METADATA),
    Format(
        "AVIF",
        (".avif", ".avifs"),
        rb"....ftyp(?:....){0,10}avi[fs]",
        max_dimension=16_384,
        max_bits=12,
        animation=True,
        pages=True,
        metadata=(*_COMMON_METADATA, "hdr"),
    ),
    Format(
        "HEIC",
        (".heic", ".heif", ".hif"),
        rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
        max_dimension=16_384,
        max_bits=12,
        pages=True,
        metadata=(*_COMMON_METADATA, "hdr"),
    ),
    Format(
        "GIF",
        (".gif",),
        rb"GIF8[79]a",
        65_535,
        animation=True,
        metadata=("xmp", "gif_extensions"),
        native_metadata=("icc",),
    ),
    Format(
        "BMP",
        (".bmp",),
        rb"BM.{12}[\x0c-\x7c]\0\0\0",
        32_767,
        metadata=("dpi",),
        native_metadata=("icc",),
    ),
)
FORMATS_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes}
SUFFIX_CHOICES = ", ".join(format.suffixes[0][1:] for format in FORMATS)


def detect_format(header: bytes) -> Format:
    for format in FORMATS:
        if re.match(format.signature, header, re.DOTALL):
            return format
    names = ", ".join(format.name for format in FORMATS)
    raise HarmonizeError(f"the file is not an image in a supported format. Use one of {names}.")
