"""Converts between (H, W, C) arrays in a file's dtype and (1, C, H, W) float tensors."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harmonize.color.encoding import SRGB_ENCODING, Encoding
from harmonize.media import SRGB, ColorSpace
from harmonize.media.picture import Frame

Pixels = NDArray[Any]


def pixels_to_tensor(pixels: Pixels) -> Tensor:
    """Copy `pixels`, scaling an integer dtype's range to [0, 1]."""
    planes = torch.from_numpy(np.array(pixels.transpose(2, 0, 1), np.float32, order="C"))[None]
    return planes if pixels.dtype.kind == "f" else planes.div_(np.iinfo(pixels.dtype).max)


def tensor_to_pixels(image: Tensor, dtype: np.dtype[Any]) -> Pixels:
    if dtype.kind != "f":
        image = (image.clamp(0, 1) * np.iinfo(dtype).max).round()
    return np.stack(list(image[0].numpy().astype(dtype)), 2)


def to_display_srgb(color: Pixels, alpha: Pixels | None, space: ColorSpace) -> Tensor:
    """Convert to sRGB and composite over white, so that transparent pixels have no hue."""
    rgb = pixels_to_tensor(color)
    if space is not SRGB or color.dtype.kind == "f":
        rgb = get_encoding(space).to_display_srgb(rgb)
    if alpha is None:
        return rgb
    opacity = pixels_to_tensor(alpha[..., None]).nan_to_num().clamp(0, 1)
    return torch.lerp(torch.ones_like(rgb), rgb, opacity)


@lru_cache(maxsize=16)
def get_encoding(space: ColorSpace) -> Encoding:
    if space is SRGB:
        return SRGB_ENCODING
    curves = None if space.curves is None else torch.from_numpy(space.curves.T.copy())
    matrix = None if space.to_srgb is None else tuple(map(tuple, space.to_srgb.tolist()))
    return Encoding(curves, matrix)


def frame_to_srgb(frame: Frame) -> Tensor:
    """(1, 3, H, W), over white. Plain sRGB stays in its integers, with no copy."""
    if frame.space is SRGB and frame.alpha is None and frame.color.dtype.kind == "u":
        return torch.from_numpy(frame.color).permute(2, 0, 1)[None]
    return to_display_srgb(frame.color, frame.alpha, frame.space)
