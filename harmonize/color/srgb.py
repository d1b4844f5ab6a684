"""sRGB (IEC 61966-2-1): its transfer curve, luminance and XYZ."""

import math
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch
from torch import Tensor

SRGB_TO_XYZ = ((0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505))
D65 = (0.9505, 1.0, 1.089)
_KNEE = 0.0404482362771082  # where the two branches intersect; the standard prints 0.04045


@cache
def get_constant(values: tuple[object, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Return `values` as a tensor, cached per device because each upload stalls a GPU."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)


def colors_to_tensor(colors: Iterable[tuple[int, ...]]) -> Tensor:
    """Convert 8-bit colors to sRGB, (1, 3, 1, N)."""
    return torch.tensor(list(colors)).view(-1, 3).T[None, :, None] / 255


def tensor_to_colors(rgb: Tensor) -> list[tuple[int, int, int]]:
    """The inverse of `colors_to_tensor`."""
    return list(map(tuple, (rgb.clamp(0, 1) * 255).round().int().reshape(3, -1).T.tolist()))


def disable_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Half precision cannot distinguish adjacent 8-bit colors."""
    if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
        return torch.autocast(device.type, enabled=False)
    return nullcontext()


def mix_channels(matrix: tuple[tuple[float, ...], ...], image: Tensor) -> Tensor:
    """Multiply each pixel of `image`, (..., C, H, W), by `matrix`, with autocast disabled."""
    with disable_autocast(image.device):
        mixed = get_constant(matrix, image.dtype, image.device) @ image.flatten(-2)
    return mixed.unflatten(-1, image.shape[-2:])


def compute_power(positive_base: Tensor, exponent: float) -> Tensor:
    """Nearly twice as fast on a CPU as `pow`, whose gradient also needs a second power."""
    return (exponent / math.log(2) * positive_base.log()).exp2()


def srgb_to_linear(rgb: Tensor) -> Tensor:
    # The two branches are added, not selected: on a CPU, `where` costs more than the power.
    clamped = rgb.clamp(min=_KNEE)
    return compute_power((clamped + 0.055) / 1.055, 2.4).add(rgb - clamped, alpha=1 / 12.92)


def linear_to_srgb(linear: Tensor) -> Tensor:
    clamped = linear.clamp(min=_KNEE / 12.92)
    return (1.055 * compute_power(clamped, 1 / 2.4) - 0.055).add(linear - clamped, alpha=12.92)


def linear_to_luminance(linear: Tensor) -> Tensor:
    """Return Y, (..., 1, H, W), with white at 1."""
    return mix_channels(SRGB_TO_XYZ[1:2], linear)


def srgb_to_xyz(rgb: Tensor) -> Tensor:
    """White has Y = 1."""
    return mix_channels(SRGB_TO_XYZ, srgb_to_linear(rgb))
