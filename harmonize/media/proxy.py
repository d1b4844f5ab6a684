"""An RGB proxy for CMYK, CIELAB and LUT-based RGB, and the inverse mapping of its changes.

Converting the edited proxy through the profile would re-separate every pixel and change the black
plate. Instead, a solver starts from each changed pixel's samples and adjusts the first three.
"""

from functools import lru_cache

import numpy as np
import pyvips

from harmonize.arrays import FloatArray
from harmonize.media import icc, spaces
from harmonize.media.raster import (
    ColorModel,
    Pixels,
    Raster,
    float_to_samples,
    iter_strips,
    samples_to_float,
)
from harmonize.media.spaces import linear_to_srgb, srgb_to_linear

_PROPHOTO = (0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001), (0.3457, 0.3585)
_TO_XYZ = spaces.compute_xyz_matrix(*_PROPHOTO).astype(np.float32)
_FROM_XYZ = np.linalg.inv(_TO_XYZ)
SPACE = spaces.make_color_space(srgb_to_linear(spaces.CODES)[:, None], _TO_XYZ)

_LUT_SHAPES = {"lab": (2, 3), "rgb": (33, 3), "cmyk": (17, 4)}  # (points per axis, channels)
_MAX_ITERATIONS, _SWEEP_COUNT = 6, 4
_DAMPING = 25.0  # limits CMY changes under heavy black, where they have little effect
_STEP_TOLERANCE = 1 / 512  # step size below which a pixel has converged


def raster_to_proxy(raster: Raster) -> Pixels:
    """Convert `raster` to (H, W, 3) uint16 in `SPACE`."""
    lut = _build_lut(raster.metadata.icc, raster.model, raster.samples.itemsize)
    color = np.empty((*raster.samples.shape[:2], 3), np.uint16)
    for rows in iter_strips(*color.shape[:2]):
        lab, _ = _interpolate_lut(lut, _samples_to_codes(raster.samples[rows]))
        color[rows] = _lab_to_proxy(lab).reshape(color[rows].shape)
    return color


def apply_proxy_changes(raster: Raster, color: Pixels) -> Pixels:
    """Return `raster.samples` with the difference between `color` and its proxy applied."""
    lut = _build_lut(raster.metadata.icc, raster.model, raster.samples.itemsize)
    samples = raster.samples.copy()
    for rows in iter_strips(*color.shape[:2]):
        codes = _samples_to_codes(samples[rows])
        lab, _ = _interpolate_lut(lut, codes)
        before, after = _lab_to_proxy(lab), color[rows].reshape(-1, 3)
        changed = np.flatnonzero((before != after).any(axis=1))
        target_lab = lab[changed] + _proxy_to_lab(after[changed]) - _proxy_to_lab(before[changed])
        solved = _solve_codes(lut, codes[changed], target_lab)
        samples[rows].reshape(codes.shape)[changed, :3] = float_to_samples(
            solved[:, :3], samples.dtype
        )
    return samples


@lru_cache(maxsize=8)
def _build_lut(profile: bytes, model: ColorModel, sample_bytes: int) -> FloatArray:
    """Sample CIELAB on a uniform grid of codes, shape (size, ..., size, 3)."""
    lut_size, channel_count = _LUT_SHAPES[model]
    codes = spaces.make_code_grid(lut_size, channel_count)
    if model == "lab":
        span = 256 - 256 ** (1 - sample_bytes)  # the largest code is one step below +128
        lab = codes * (100, span, span) - (0, 128, 128)
    else:
        lab = icc.codes_to_lab(profile or pyvips.Image.profile_load("cmyk"), model, codes)
    return lab.astype(np.float32).reshape(*[lut_size] * channel_count, 3)


def _samples_to_codes(samples: Pixels) -> FloatArray:
    return np.nan_to_num(samples_to_float(samples)).clip(0, 1).reshape(-1, samples.shape[-1])


def _lab_to_proxy(lab: FloatArray) -> Pixels:
    return float_to_samples(linear_to_srgb(icc.lab_to_xyz(lab) @ _FROM_XYZ.T), np.dtype(np.uint16))


def _proxy_to_lab(color: Pixels) -> FloatArray:
    return icc.xyz_to_lab(srgb_to_linear(samples_to_float(color)) @ _TO_XYZ.T)


def _interpolate_lut(lut: FloatArray, codes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return CIELAB (N, 3) and its Jacobian (C, N, 3) at (N, C) `codes`.

    Simplex interpolation reads C + 1 corners of a cell; multilinear would read 2 ** C.
    """
    lut_size, nodes = len(lut), lut.reshape(-1, 3)
    strides = lut_size ** np.arange(codes.shape[1])[::-1]
    position = np.ascontiguousarray(codes.T) * (lut_size - 1)
    cell = np.minimum(np.floor(position), lut_size - 2)
    weights = position - cell
    origin = strides @ cell.astype(np.intp)

    # The simplex traverses the channels in order of decreasing weight.
    lab, jacobian = nodes.take(origin, axis=0), []
    for channel, weight in enumerate(weights):
        corner = origin.copy()
        for other, other_weight in enumerate(weights):
            if other != channel:
                precedes = other_weight >= weight if other < channel else other_weight > weight
                corner += strides[other] * precedes
        edge = nodes.take(corner + strides[channel], axis=0) - nodes.take(corner, axis=0)
        lab += weight[:, None] * edge
        jacobian.append(edge * (lut_size - 1))
    return lab, np.stack(jacobian)


def _solve_codes(lut: FloatArray, codes: FloatArray, target_lab: FloatArray) -> FloatArray:
    """Minimize the distance to `target_lab` over the first three channels of `codes`, in [0, 1].

    Damped Gauss-Newton. Each step is solved by coordinate descent, so the bounds are a clip.
    """
    codes, active = codes.copy(), np.arange(len(codes))
    for _ in range(_MAX_ITERATIONS):
        current = codes[active]
        lab, jacobian = _interpolate_lut(lut, current)
        jacobian = np.ascontiguousarray(jacobian[:3].transpose(0, 2, 1))
        hessian = np.einsum("ikn,jkn->ijn", jacobian, jacobian)
        error = np.ascontiguousarray((target_lab[active] - lab).T)
        gradient = np.einsum("ikn,kn->in", jacobian, error)
        start = np.ascontiguousarray(current[:, :3].T)
        step = np.zeros_like(start)
        for channel in (0, 1, 2) * _SWEEP_COUNT:
            coupling = (hessian[channel] * step).sum(axis=0)
            residual = gradient[channel] - coupling - _DAMPING * step[channel]
            update = step[channel] + residual / (hessian[channel, channel] + _DAMPING)
            step[channel] = update.clip(-start[channel], 1 - start[channel])
        codes[active, :3] = (start + step).T
        active = active[np.abs(step).max(axis=0) > _STEP_TOLERANCE]
    return codes
