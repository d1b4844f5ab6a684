"""ICC profiles: conversions through libvips' color engine, and a matrix/TRC profile writer."""

import struct

import numpy as np
import pyvips

from harmonize.arrays import FloatArray
from harmonize.media import vips
from harmonize.media.raster import ColorModel, float_to_samples, samples_to_float

D50 = np.array([0.9642, 1.0, 0.8249])  # the white point of the profile connection space
_SIGNATURES = {"gray": b"GRAY", "rgb": b"RGB ", "cmyk": b"CMYK", "lab": b"Lab "}
# The default of image editors: media white maps to white, the darkest color to black.
_RENDERING_OPTIONS = {"intent": "relative", "black_point_compensation": True}
_LAB_KNEE = 6 / 29


def matches_model(profile: bytes, model: ColorModel) -> bool:
    return profile[16:20] == _SIGNATURES[model]


def codes_to_lab(profile: bytes, model: ColorModel, codes: FloatArray) -> FloatArray:
    """Convert (N, C) codes in [0, 1] to CIELAB (D50).

    The engine interpolates between 33 points per channel, so only multiples of 1/32 are exact.
    """
    image = vips.wrap_array(float_to_samples(codes, np.dtype(np.uint16))[None], model)
    image = vips.attach_blobs(image, {"icc-profile-data": profile})
    imported = image.icc_import(embedded=True, **_RENDERING_OPTIONS)
    if vips.get_field(imported, "icc-profile-data") != profile:
        raise pyvips.Error("unusable profile", "libvips used its fallback profile")
    return imported.numpy()[0]


def lab_to_codes(profile: bytes, lab: FloatArray) -> FloatArray:
    """Convert CIELAB (D50) to (N, C) codes in [0, 1], with 16-bit precision."""
    image = vips.wrap_array(lab.astype(np.float32)[None]).copy(interpretation="lab")
    image = vips.attach_blobs(image, {"icc-profile-data": profile})
    return samples_to_float(
        image.icc_export(depth=16, **_RENDERING_OPTIONS).numpy().reshape(len(lab), -1)
    )


def lab_to_xyz(lab: FloatArray) -> FloatArray:
    """Convert (..., 3) CIELAB to XYZ, both relative to D50."""
    y = (lab[..., 0] + 16) / 116
    f = np.stack([y + lab[..., 1] / 500, y, y - lab[..., 2] / 200], axis=-1)
    relative = np.where(f > _LAB_KNEE, f * f * f, 3 * _LAB_KNEE**2 * (f - 4 / 29))
    return relative * D50.astype(lab.dtype)


def xyz_to_lab(xyz: FloatArray) -> FloatArray:
    """Convert (..., 3) XYZ to CIELAB, both relative to D50."""
    relative = xyz / D50.astype(xyz.dtype)
    f = np.where(relative > _LAB_KNEE**3, np.cbrt(relative), relative / (3 * _LAB_KNEE**2) + 4 / 29)
    x, y, z = np.moveaxis(f, -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def build_profile(
    name: str, to_xyz: FloatArray, curves: FloatArray, model: ColorModel = "rgb"
) -> bytes:
    """Build an ICC v2 display profile from a matrix to XYZ (D50) and (N, 1 or 3) uniform curves."""
    text = name.encode() + b"\0"
    tables = [
        struct.pack(">4s4xI", b"curv", len(curve)) + curve.tobytes()
        for curve in np.broadcast_to(float_to_samples(curves, np.dtype(">u2")), (len(curves), 3)).T
    ]
    tags = {
        b"desc": struct.pack(">4s4xI", b"desc", len(text)) + text + bytes(78),
        b"cprt": b"text\0\0\0\0No copyright\0",
        b"wtpt": b"XYZ \0\0\0\0" + _pack_fixed_point(D50),
    }
    if model == "gray":
        tags[b"kTRC"] = tables[1]
    else:
        for channel, primary, table in zip((b"r", b"g", b"b"), to_xyz.T, tables, strict=True):
            tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _pack_fixed_point(primary)
            tags[channel + b"TRC"] = table

    tag_table, body = struct.pack(">I", len(tags)), b""
    start = 128 + 4 + 12 * len(tags)
    for signature, data in tags.items():
        tag_table += struct.pack(">4sII", signature, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    size = start + len(body)
    signatures = b"mntr" + _SIGNATURES[model] + b"XYZ "
    header = struct.pack(">I4xI12s12x4s28x", size, 0x02100000, signatures, b"acsp")
    return (header + _pack_fixed_point(D50)).ljust(128, b"\0") + tag_table + body


def _pack_fixed_point(values: FloatArray) -> bytes:
    return np.rint(values * 65536).astype(">i4").tobytes()
