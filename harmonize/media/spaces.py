"""Matrix/TRC color spaces, and their estimation from ICC profiles."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyvips
from numpy.typing import NDArray

from harmonize.arrays import FloatArray
from harmonize.media import icc
from harmonize.media.raster import ColorModel

CODES = np.linspace(0, 1, 4096)  # the codes at which curves are sampled
D65 = (0.3127, 0.3290)
SRGB_CHROMATICITIES = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06), D65
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
# Deviations from the standard that still count as sRGB; common sRGB profiles differ slightly.
_CURVE_TOLERANCE, _MATRIX_TOLERANCE = 1 / 255, 0.005
_MAX_FIT_ERROR = 1.0  # CIELAB distance between a profile and its matrix/TRC fit

Chromaticity = tuple[float, float]


@dataclass(frozen=True, eq=False)
class ColorSpace:
    """Maps RGB codes to linear light. Equal profiles share one instance, usable as a cache key."""

    # (N, 3) linear light of N evenly spaced codes from 0 to 1; None for the sRGB curve. White is
    # 1, which the upper codes of an HDR curve exceed.
    curves: NDArray[np.float32] | None = None
    # From linear RGB to linear sRGB, with white to (1, 1, 1); None for the sRGB primaries.
    to_srgb: NDArray[np.float32] | None = None


SRGB = ColorSpace()


def srgb_to_linear(codes: FloatArray) -> FloatArray:
    return np.where(codes > 0.04045, ((codes.clip(0) + 0.055) / 1.055) ** 2.4, codes / 12.92)


def linear_to_srgb(linear: FloatArray) -> FloatArray:
    return np.where(linear > 0.0031308, 1.055 * linear.clip(0) ** (1 / 2.4) - 0.055, linear * 12.92)


def compute_xyz_matrix(
    red: Chromaticity, green: Chromaticity, blue: Chromaticity, white: Chromaticity
) -> FloatArray:
    """Return the matrix from linear RGB with these chromaticities to XYZ, adapted to D50."""
    xyz = np.array([(x, y, 1 - x - y) for x, y in (red, green, blue, white)]).T
    primaries, white_xyz = xyz[:, :3], xyz[:, 3] / xyz[1, 3]
    gains = (_BRADFORD @ icc.D50) / (_BRADFORD @ white_xyz)
    adaptation = np.linalg.inv(_BRADFORD) @ np.diag(gains) @ _BRADFORD
    return adaptation @ (primaries * np.linalg.solve(primaries, white_xyz))


SRGB_TO_XYZ = compute_xyz_matrix(*SRGB_CHROMATICITIES)


def make_color_space(curves: FloatArray, to_xyz: FloatArray) -> ColorSpace:
    """Make a space from `curves` at `CODES`. A part that matches sRGB is stored as None."""
    to_srgb = np.linalg.solve(SRGB_TO_XYZ, to_xyz)
    to_srgb /= to_srgb.sum(axis=1, keepdims=True)
    srgb_curve = np.abs(linear_to_srgb(curves) - CODES[:, None]).max() < _CURVE_TOLERANCE
    srgb_primaries = np.abs(to_srgb - np.eye(3)).max() < _MATRIX_TOLERANCE
    if srgb_curve and srgb_primaries:
        return SRGB
    return ColorSpace(
        None if srgb_curve else np.broadcast_to(curves, (len(CODES), 3)).astype(np.float32, "C"),
        None if srgb_primaries else to_srgb.astype(np.float32),
    )


@lru_cache(maxsize=64)
def parse_color_space(profile: bytes, model: ColorModel) -> ColorSpace | None:
    """Fit curves and a matrix to a gray or RGB `profile`; return None if they do not match it."""
    if not profile:
        return SRGB
    try:
        curves = _probe_curves(profile)
    except pyvips.Error:
        return None  # an input profile, such as a scanner's, has no inverse tables
    if model == "gray":
        return make_color_space(curves, SRGB_TO_XYZ)

    codes = make_code_grid(9, 3)
    lab = icc.codes_to_lab(profile, model, codes)
    unclipped = (np.abs(lab[:, 1:]) < 127).all(axis=1) & (lab[:, 0] > 0)
    linear, lab = _apply_curves(curves, codes[unclipped]), lab[unclipped]
    to_xyz = np.linalg.lstsq(linear, icc.lab_to_xyz(lab))[0].T
    fit_error = np.abs(icc.xyz_to_lab(linear @ to_xyz.T) - lab).max(initial=0)
    return make_color_space(curves, to_xyz) if len(lab) and fit_error < _MAX_FIT_ERROR else None


def codes_to_srgb(codes: FloatArray, space: ColorSpace) -> FloatArray:
    """Convert (..., 3) codes in `space` to sRGB. Out-of-gamut colors are outside [0, 1]."""
    linear = srgb_to_linear(codes) if space.curves is None else _apply_curves(space.curves, codes)
    return linear_to_srgb(linear if space.to_srgb is None else linear @ space.to_srgb.T)


def make_code_grid(points: int, channels: int) -> FloatArray:
    """Return uniform codes, (points ** channels, channels). The last channel varies fastest."""
    return np.indices((points,) * channels).reshape(channels, -1).T / (points - 1)


def _probe_curves(profile: bytes) -> FloatArray:
    """Measure the curves with a gray ramp, in which each linear channel equals the luminance."""
    ramp = np.zeros((len(CODES), 3))
    ramp[:, 0] = 100 * CODES**2  # dense near black, where a pure power is steepest
    linear = icc.lab_to_xyz(ramp)[:, 1]
    codes = np.maximum.accumulate(icc.lab_to_codes(profile, ramp))
    curves = np.stack([np.interp(CODES, channel, linear) for channel in codes.T], axis=-1)
    curves[0], curves[-1] = 0, 1
    return curves


def _apply_curves(curves: FloatArray, codes: FloatArray) -> FloatArray:
    return np.stack([np.interp(codes[..., c], CODES, curves[:, c]) for c in range(3)], axis=-1)
