"""Color spaces identified by ITU-T H.273 code points, as in AVIF, HEIC and PNG's cICP chunk."""

from dataclasses import replace
from functools import cache

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.media import icc, spaces
from harmonize.media.metadata import Metadata
from harmonize.media.raster import ColorModel
from harmonize.media.spaces import CODES, D65, SRGB, ColorSpace, compute_xyz_matrix

SRGB_CODE_POINTS = (1, 13)  # (primaries, transfer)
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
_ILLUMINANT_C = (0.310, 0.316)
_BT709 = ("BT.709", spaces.SRGB_TO_XYZ)
_NTSC = ("BT.601 NTSC", compute_xyz_matrix((0.630, 0.340), (0.310, 0.595), (0.155, 0.070), D65))
_PRIMARIES = {
    1: _BT709,
    4: ("BT.470 M", compute_xyz_matrix((0.67, 0.33), (0.21, 0.71), (0.14, 0.08), _ILLUMINANT_C)),
    5: ("BT.601 PAL", compute_xyz_matrix((0.64, 0.33), (0.29, 0.60), (0.15, 0.06), D65)),
    6: _NTSC,
    7: _NTSC,
    8: ("Film", compute_xyz_matrix((0.681, 0.319), (0.243, 0.692), (0.145, 0.049), _ILLUMINANT_C)),
    9: ("Rec. 2020", compute_xyz_matrix((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), D65)),
    11: ("DCI-P3", compute_xyz_matrix(*_P3, (0.314, 0.351))),
    12: ("Display P3", compute_xyz_matrix(*_P3, D65)),
    22: ("EBU 3213", compute_xyz_matrix((0.630, 0.340), (0.295, 0.605), (0.155, 0.077), D65)),
}
_SDR_TRANSFERS = (1, 6, 7, 11, 12, 13, 14, 15)
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_PQ, _HLG = 16, 18
HDR_TRANSFERS = (_PQ, _HLG)
# Reference white over the peak (BT.2408): 203 cd/m2 of display light for PQ, and the scene light of
# a 75% signal for HLG. HLG's OOTF preserves chromaticity and is left to the display.
_PQ_WHITE, _HLG_WHITE = 203 / 10_000, 0.26496256


def is_supported(primaries: int, transfer: int) -> bool:
    return primaries in _PRIMARIES and transfer in (*_SDR_TRANSFERS, *_GAMMAS, *HDR_TRANSFERS)


def apply_code_points(
    metadata: Metadata, primaries: int, transfer: int, model: ColorModel = "rgb"
) -> Metadata:
    """Store the code points in `metadata`: as `hdr` for PQ and HLG, else as an ICC profile."""
    if transfer in HDR_TRANSFERS:
        return replace(metadata, hdr=(primaries, transfer))
    if metadata.icc or get_color_space(primaries, transfer) is SRGB:
        return metadata
    return replace(metadata, icc=build_icc_profile(primaries, transfer, model))


@cache
def get_color_space(primaries: int, transfer: int) -> ColorSpace:
    return spaces.make_color_space(
        _compute_curve(transfer)[:, None], _PRIMARIES.get(primaries, _BT709)[1]
    )


@cache
def build_icc_profile(primaries: int, transfer: int, model: ColorModel = "rgb") -> bytes:
    """Build the equivalent ICC profile. It clips HDR at diffuse white."""
    curves = _compute_curve(transfer)[::5, None]
    return icc.build_profile(*_PRIMARIES.get(primaries, _BT709), curves, model)


def _compute_curve(transfer: int) -> FloatArray:
    """Return linear light at `CODES`, with diffuse white at 1."""
    if transfer == _PQ:
        power = CODES ** (32 / 2523)
        ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
        return ratio ** (8192 / 1305) / _PQ_WHITE
    if transfer == _HLG:
        upper = (np.exp((CODES - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(CODES > 0.5, upper, CODES**2 / 3) / _HLG_WHITE
    # SDR video transfer functions are treated as sRGB, as browsers do.
    gamma = _GAMMAS.get(transfer)
    return CODES**gamma if gamma else spaces.srgb_to_linear(CODES)
