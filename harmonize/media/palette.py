"""Lossless palettes for indexed images."""

import numpy as np

from harmonize.media.raster import Pixels


def find_exact_palette(pixels: Pixels, limit: int = 256) -> tuple[Pixels, Pixels] | None:
    """Return indices (...) and colors (N, C) of (..., C) uint8 `pixels`; None if N > `limit`."""
    channel_count = pixels.shape[-1]
    padded = np.zeros((*pixels.shape[:-1], 4), np.uint8)
    padded[..., :channel_count] = pixels
    keys = padded.view(np.uint32)[..., 0]
    colors = np.unique(keys)
    if len(colors) > limit:
        return None
    indices = np.searchsorted(colors, keys).astype(np.uint8)
    return indices, colors.view(np.uint8).reshape(-1, 4)[:, :channel_count]


def indices_to_gray(indices: Pixels, color_count: int, min_bits: int) -> tuple[Pixels, int]:
    """Scale (H, W) indices to gray samples that pack to the same bits. Also return the depth."""
    bits = next(bits for bits in (1, 2, 4, 8) if bits >= min_bits and color_count <= 1 << bits)
    return indices[..., None] * np.uint8(255 // ((1 << bits) - 1)), bits
