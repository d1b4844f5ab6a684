"""Applies a LUT to NumPy arrays with OpenColorIO, which is several times faster than torch."""

from functools import lru_cache
from typing import Any

import numpy as np
import PyOpenColorIO as ocio
import torch
from numpy.typing import NDArray
from torch import Tensor

from harmonize.color.encoding import Encoding
from harmonize.color.srgb import linear_to_srgb, srgb_to_linear
from harmonize.lut.torch_backend import encode_like_lattice

_DEPTHS = {1: ocio.BIT_DEPTH_UINT8, 2: ocio.BIT_DEPTH_UINT16, 4: ocio.BIT_DEPTH_F32}
_CONFIG = ocio.Config.CreateRaw()
_CONFIG.setProcessorCacheFlags(ocio.PROCESSOR_CACHE_OFF)  # the cache would retain every LUT


def create_processor(*transforms: Any) -> Any:
    return _CONFIG.getProcessor(ocio.GroupTransform(list(transforms)))


class ArrayRenderer:
    """Applies a LUT from `bake_lut`, (3, 1, size ** 3), to uint8, uint16 or float32 pixels. If
    `encoding` is None, the LUT holds encoded values, like a `LUT3D`."""

    def __init__(self, lut: Tensor, encoding: Encoding | None, dtype: np.dtype[Any]) -> None:
        size = round(lut.shape[2] ** (1 / 3))
        transform = ocio.Lut3DTransform(gridSize=size, interpolation=ocio.INTERP_TETRAHEDRAL)
        transform.setData(lut[:, 0].T.cpu().numpy().ravel())
        curve_size = 4096 if dtype.itemsize == 1 else 65536
        before, after = _make_curves(encoding, curve_size) if encoding else ([], [])
        self.depth = _DEPTHS[dtype.itemsize]
        processor = create_processor(*before, transform, *after)
        self.processor = processor.getOptimizedCPUProcessor(
            self.depth, self.depth, ocio.OPTIMIZATION_LOSSLESS
        )

    def __call__(self, pixels: NDArray[Any]) -> None:
        """Modify C-contiguous (H, W, 3 or 4) `pixels` in place; floats must be in [0, 1]."""
        height, width, channels = pixels.shape
        size = pixels.itemsize
        strides = size, size * channels, size * channels * width
        self.processor.apply(
            ocio.PackedImageDesc(pixels, width, height, channels, self.depth, *strides)
        )


class CachedLUTRenderer(ArrayRenderer):
    """A uint8 renderer with a 64 MB cache of results. A large photograph repeats nearly all of its
    colors, and a cache lookup takes half the time of an interpolation."""

    def __init__(self, lut: Tensor, encoding: Encoding | None, dtype: np.dtype[Any]) -> None:
        super().__init__(lut, encoding, dtype)
        self.cache = np.zeros(1 << 24, "<u4")  # RGBA; alpha is 255 once computed

    def __call__(self, pixels: NDArray[Any]) -> None:
        # View each pixel except the last as a 32-bit word that ends with the next pixel's red.
        words = np.ndarray((pixels.size // 3 - 1,), "<u4", pixels, strides=(3,))
        colors = np.bitwise_and(words, 0xFFFFFF, dtype=np.intp)
        results = self.cache.take(colors, mode="wrap")
        if len(misses := np.flatnonzero(results == 0)):
            computed = (colors[misses] | 0xFF000000).astype("<u4")
            super().__call__(computed.view(np.uint8).reshape(1, -1, 4))
            self.cache[colors[misses]] = results[misses] = computed
        super().__call__(last := pixels[-1:, -1:])
        # Words overlap, so their shared bytes must be equal.
        results &= 0xFFFFFF
        results[:-1] |= results[1:] << 24
        results[-1:] |= int(last[0, 0, 0]) << 24
        words[:] = results


@lru_cache(maxsize=16)
def _make_curves(encoding: Encoding, size: int) -> tuple[list[Any], list[Any]]:
    """Return the 1D LUTs from file codes to LUT coordinates, and from linear RGB to file codes."""

    def make_lut1d(values: Tensor) -> Any:
        transform = ocio.Lut1DTransform(length=values.shape[3])
        transform.setData(values[0, :, 0].T.numpy().ravel())
        return transform

    coarse, ramp = (torch.linspace(0, 1, n).expand(1, 3, 1, -1) for n in (size, 65536))
    to_srgb = make_lut1d(encode_like_lattice(coarse))
    if encoding.curves is None:
        return [], [to_srgb]
    from_file = make_lut1d(linear_to_srgb(encoding.decode(ramp)))
    return [from_file], [to_srgb, make_lut1d(encoding.encode(srgb_to_linear(ramp)))]
