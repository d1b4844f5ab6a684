"""HEIC through pillow-heif, an optional dependency because its encoder is GPL-licensed."""

from pathlib import Path
from typing import Any

import numpy as np

from harmonize.errors import HarmonizeError, describe_missing_extra
from harmonize.media import cicp, heif, vips
from harmonize.media.metadata import EXIF_PREFIX, Metadata, build_exif_with_dpi
from harmonize.media.raster import FileContents, Raster, SourceFile, scale_by_alpha

try:
    import pillow_heif
except ImportError as error:
    raise HarmonizeError(describe_missing_extra(error) or str(error)) from error

QUALITY = 70

_RGB_MATRIX, _BT601_MATRIX = 0, 6


def decode(source: SourceFile) -> FileContents:
    file = pillow_heif.open_heif(source.data[:], convert_hdr_to_8bit=False)
    images = sorted(file, key=lambda image: not image.info["primary"])
    source.check_pixel_count(sum(image.size[0] * image.size[1] for image in images))
    items = heif.read_items(source.data, len(images))
    return heif.build_contents(list(map(_decode_raster, images, items)), source.data, items[0])


def encode(contents: FileContents, path: Path, quality: int | None) -> list[str]:
    notes: list[str] = []
    quality = heif.select_quality(contents, quality, QUALITY, notes)
    file = pillow_heif.HeifFile()
    for raster in contents.rasters:
        pixels, bits = raster.interleave_alpha(), heif.select_bit_depth(raster)
        mode = "RGB" if raster.alpha is None else "RGBA"
        if bits > 8:
            mode, pixels = f"{mode};{bits}", pixels >> (16 - bits)
        image = file.add_frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
        image.info.update(_build_info(raster.metadata, _BT601_MATRIX if quality else _RGB_MATRIX))
    options = {"preset": "ultrafast"}  # a third of the time of "fast", for a tenth more bytes
    file.save(path, quality=quality or -1, chroma=420 if quality else 444, enc_params=options)
    return notes


def _decode_raster(image: pillow_heif.HeifImage, item: heif.ImageItem) -> Raster:
    info: dict[str, Any] = image.info
    metadata = Metadata.from_blocks(*map(info.get, ("icc_profile", "exif", "xmp")))
    # libheif has applied the container's rotation, which the EXIF orientation duplicates.
    metadata = item.apply_code_points(metadata.reset_orientation())
    raster = vips.decode_raster(vips.wrap_array(np.atleast_3d(np.asarray(image))), metadata)
    raster = heif.expand_to_full_scale(raster, info["bit_depth"])
    return scale_by_alpha(raster, -1) if image.premultiplied_alpha else raster


def _build_info(metadata: Metadata, matrix: int) -> dict[str, Any]:
    primaries, transfer = metadata.hdr or cicp.SRGB_CODE_POINTS
    if metadata.icc and not metadata.hdr:
        primaries = transfer = 2  # unspecified, so that the ICC profile applies
    exif = build_exif_with_dpi(metadata)
    return {
        "icc_profile": metadata.icc or None,
        "exif": EXIF_PREFIX + exif if exif else None,
        "xmp": metadata.xmp or None,
        "color_primaries": primaries,
        "transfer_characteristics": transfer,
        "matrix_coefficients": matrix,
        "full_range_flag": 1,
    }
