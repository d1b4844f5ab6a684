"""ICC profiles for files that state chromaticities and a gamma: PNG, BMP and EXIF."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from harmonize.media import icc, ifd, spaces
from harmonize.media.metadata import parse_exif
from harmonize.media.raster import ColorModel, Raster
from harmonize.media.spaces import D65, SRGB_CHROMATICITIES

_ADOBE_RGB, _ADOBE_RGB_GAMMA = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06), D65), 563 / 256
_MIN_GAMMA, _MAX_GAMMA = 0.1, 10
_INTEROP_INDEX, _WHITE_POINT, _PRIMARIES, _COLOR_SPACE, _GAMMA = 1, 318, 319, 40961, 42240
_EXIF_SRGB, _EXIF_ADOBE_RGB, _EXIF_UNCALIBRATED = 1, 2, 0xFFFF


def build_gamma_profile(
    chromaticities: ArrayLike | None,
    gamma: ArrayLike | None,
    model: ColorModel = "rgb",
    name: str = "Calibrated",
) -> bytes:
    """Build a profile from (4, 2) xy of red, green, blue and white, and 1 or 3 decoding exponents.

    An argument that is None or invalid is replaced with sRGB's. Returns b"" for sRGB, and for its
    primaries with a gamma of 2.2, which is how encoders approximate it.
    """
    to_xyz = spaces.SRGB_TO_XYZ
    points = np.asarray(SRGB_CHROMATICITIES if chromaticities is None else chromaticities)
    if points[3].min() > 0 and not np.allclose(points, SRGB_CHROMATICITIES, atol=0.002):
        with suppress(np.linalg.LinAlgError):
            matrix = spaces.compute_xyz_matrix(*points)
            to_xyz = matrix if np.linalg.det(matrix) > 1e-3 else to_xyz
    exponents = np.asarray(0 if gamma is None else gamma)
    has_gamma = bool(((exponents >= _MIN_GAMMA) & (exponents <= _MAX_GAMMA)).all())
    has_srgb_primaries = model == "gray" or to_xyz is spaces.SRGB_TO_XYZ
    if has_srgb_primaries and (not has_gamma or np.allclose(exponents, 2.2, atol=0.03)):
        return b""
    codes = spaces.CODES[::5, None]
    curves = codes**exponents if has_gamma else spaces.srgb_to_linear(codes)
    return icc.build_profile(name, to_xyz, curves, model)


def apply_exif_profile(raster: Raster) -> Raster:
    """Give an RGB `raster` without a profile that of the color space in its EXIF."""
    metadata = raster.metadata
    if raster.model != "rgb" or metadata.icc or not metadata.exif:
        return raster
    return replace(raster, metadata=replace(metadata, icc=build_exif_profile(metadata.exif)))


def build_exif_profile(exif: bytes) -> bytes:
    """Build the profile of the color space that `exif` specifies; b"" for sRGB.

    Cameras embed no profile for Adobe RGB. They set ColorSpace to uncalibrated and the
    interoperability index to R03 (DCF 2.0), or use the nonstandard ColorSpace 2.
    """
    ifd0 = parse_exif(exif)
    exif_ifd = ifd0.children.get(ifd.EXIF_DIRECTORY, ifd.Directory())
    color_space = exif_ifd.get_int(_COLOR_SPACE)
    if color_space == _EXIF_SRGB:  # editors that convert to sRGB do not update the index
        return b""
    interop_ifd = exif_ifd.children.get(ifd.INTEROP_DIRECTORY, ifd.Directory())
    if color_space == _EXIF_ADOBE_RGB or interop_ifd.get_bytes(_INTEROP_INDEX)[:3] == b"R03":
        return build_gamma_profile(_ADOBE_RGB, _ADOBE_RGB_GAMMA, name="Adobe RGB compatible")
    points = [*ifd0.get_floats(_PRIMARIES, [0] * 6), *ifd0.get_floats(_WHITE_POINT, D65)]
    if color_space != _EXIF_UNCALIBRATED or not any(points[:6]):
        return b""
    return build_gamma_profile(np.reshape(points, (4, 2)), exif_ifd.get_floats(_GAMMA, [0]))
