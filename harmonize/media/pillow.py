"""Pillow adapter for the formats that libvips cannot decode: BMP, APNG and animated AVIF."""

from dataclasses import replace

import numpy as np
from PIL import Image

from harmonize.media import icc, vips
from harmonize.media.metadata import Metadata
from harmonize.media.raster import Raster


def decode_raster(image: Image.Image, metadata: Metadata) -> Raster:
    """Decode the current frame of `image` at 8 bits."""
    if image.mode == "I;16":  # which `convert` would clip rather than scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    gray = image.mode in ("1", "L", "LA") and not icc.matches_model(metadata.icc, "rgb")
    mode = ("L" if gray else "RGB") + ("A" if image.has_transparency_data else "")
    pixels = np.atleast_3d(np.asarray(image.convert(mode)))
    raster = vips.decode_raster(vips.wrap_array(pixels), metadata)
    return replace(raster, duration=round(image.info.get("duration", 0)))


def decode_frames(image: Image.Image, metadata: Metadata, first_index: int = 0) -> list[Raster]:
    rasters = []
    for index in range(first_index, getattr(image, "n_frames", 1)):
        image.seek(index)
        rasters.append(decode_raster(image, metadata))
    return rasters
