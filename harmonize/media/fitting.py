"""Converts a `Picture` to what a format supports, with a note for each loss."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.media import cicp, proxy
from harmonize.media.colorimetry import build_exif_profile
from harmonize.media.formats import Format
from harmonize.media.metadata import Metadata, remove_xmp_properties
from harmonize.media.picture import Frame, Picture
from harmonize.media.raster import (
    FileContents,
    Pixels,
    Raster,
    float_to_samples,
    iter_strips,
    samples_to_float,
)
from harmonize.media.spaces import SRGB, codes_to_srgb

_METADATA_LABELS = {
    "exif": "EXIF",
    "xmp": "XMP",
    "iptc": "IPTC",
    "photoshop": "Photoshop settings",
    "dpi": "resolution",
    "gain_map": "HDR gain map",
    "jpeg_segments": "JPEG comments and extensions",
    "png_chunks": "PNG text and private chunks",
    "gif_extensions": "GIF comments and extensions",
}
_MODEL_NAMES = {"gray": "gray", "rgb": "colors", "cmyk": "CMYK", "lab": "CIELAB"}


def fit_to_format(picture: Picture, format: Format) -> FileContents:
    frames, notes = picture.frames, list(picture.contents.notes)
    animated = picture.animated and format.animation
    # JPEG does not support pages, but an MPO written as JPEG keeps its views.
    if len(frames) > 1 and not (animated or format is picture.format):
        if not format.pages:
            notes.append(f"only the first of {len(frames)} frames or pages kept")
            frames = frames[:1]
        elif picture.animated:
            notes.append("timing dropped: the frames became pages")

    if format is picture.format:
        format = replace(format, metadata=format.metadata + format.native_metadata)
    rasters = []
    for frame in frames:
        raster = _fit_color(frame, format, notes)
        if raster.extra_channels is not None and not format.extra_channels:
            notes.append("extra channels dropped")
            raster = replace(raster, extra_channels=None)
        raster = _fit_alpha(raster, format, notes)
        raster = _fit_depth(raster, format.max_bits, notes)
        rasters.append(replace(raster, metadata=_fit_metadata(raster.metadata, format, notes)))
    return replace(picture.contents, rasters=rasters, animated=animated, notes=notes)


def _fit_color(frame: Frame, format: Format, notes: list[str]) -> Raster:
    """Keep the source's color model and profile if `format` supports them, else convert to sRGB."""
    raster, metadata = frame.raster, frame.raster.metadata
    if raster.model in format.models and "icc" in format.metadata:
        if metadata.hdr and "hdr" not in format.metadata:
            notes.append("HDR highlights show clipped")
            metadata = replace(metadata, icc=cicp.build_icc_profile(*metadata.hdr, raster.model))
        elif raster.model == "rgb" and not metadata.icc and build_exif_profile(metadata.exif):
            # The source's color tags overrode its EXIF, which would apply without a profile.
            metadata = replace(metadata, icc=cicp.build_icc_profile(*cicp.SRGB_CODE_POINTS))
        samples = frame.color[..., : raster.samples.shape[-1]]
        if frame.space is proxy.SPACE:
            samples = proxy.apply_proxy_changes(raster, frame.color)
        return replace(raster, samples=samples, metadata=metadata)

    samples = frame.color
    if frame.space is not SRGB:
        notes.append(f"{_MODEL_NAMES[raster.model]} converted to sRGB")
        dtype = raster.samples.dtype
        samples = _map_pixels(samples, dtype, lambda codes, _: codes_to_srgb(codes, frame.space))
    metadata = replace(metadata, icc=b"", hdr=None)
    return replace(raster, samples=samples, model="rgb", metadata=metadata)


def _fit_alpha(raster: Raster, format: Format, notes: list[str]) -> Raster:
    alpha = raster.alpha
    if alpha is None or format.alpha:
        return raster
    if samples_to_float(alpha.min(keepdims=True)).item() >= 1:
        return replace(raster, alpha=None)
    notes.append("transparency flattened onto white")
    white = 0 if raster.model == "cmyk" else 1

    def flatten_alpha(codes: FloatArray, rows: slice) -> FloatArray:
        return white + (codes - white) * samples_to_float(alpha[rows, :, None])

    samples = _map_pixels(raster.samples, raster.samples.dtype, flatten_alpha)
    return replace(raster, samples=samples, alpha=None)


def _fit_depth(raster: Raster, max_bits: int, notes: list[str]) -> Raster:
    if raster.bits <= max_bits:
        return raster
    depth = "float" if raster.samples.dtype.kind == "f" else f"{raster.bits} bits"
    notes.append(f"{depth} reduced to {max_bits} bits")
    dtype = np.dtype(np.uint8 if max_bits == 8 else np.uint16)
    alpha = None if raster.alpha is None else _map_pixels(raster.alpha, dtype)
    return replace(raster, samples=_map_pixels(raster.samples, dtype), alpha=alpha, bits=max_bits)


def _fit_metadata(metadata: Metadata, format: Format, notes: list[str]) -> Metadata:
    metadata = metadata.remove_previews()
    defaults = {f.name: f.default for f in fields(Metadata) if f.name not in format.metadata}
    dropped = (name for name in _METADATA_LABELS if name in defaults and getattr(metadata, name))
    notes += [f"{_METADATA_LABELS[name]} dropped" for name in dropped]
    fitted = replace(metadata, **defaults)  # type: ignore[arg-type]
    if fitted.gain_map:
        return fitted
    xmp = remove_xmp_properties(fitted.xmp, rb"hdrgm:\w+", rb"G?Container:Directory")
    return replace(fitted, xmp=xmp)


def _map_pixels(
    pixels: Pixels,
    dtype: np.dtype[np.generic],
    function: Callable[[FloatArray, slice], FloatArray] = lambda codes, _: codes,
) -> Pixels:
    """Convert `pixels` to `dtype` in strips, applying `function(codes in [0, 1], rows)`."""
    result = np.empty(pixels.shape, dtype)
    for rows in iter_strips(*pixels.shape[:2]):
        result[rows] = float_to_samples(function(samples_to_float(pixels[rows]), rows), dtype)
    return result
