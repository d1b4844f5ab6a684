"""Rendering of values above reference white: float images, PQ and HLG."""

import numpy as np
import torch

from harmonize.color.encoding import Encoding, normalize_range
from harmonize.color.hue_rotation import clip_to_gamut
from harmonize.color.srgb import srgb_to_linear
from harmonize.lut.ocio_backend import ArrayRenderer
from harmonize.lut.torch_backend import LUT_SIZE
from harmonize.media.tensors import Pixels, pixels_to_tensor, tensor_to_pixels
from harmonize.pipeline.compositing import Renderer

FLOAT32 = np.dtype(np.float32)
HIGHLIGHT_LEVEL = 2.0
"""The largest channel, relative to reference white, from which a color keeps its luminance."""
HIGHLIGHT_NODE_COUNT = 32
"""The lattice points per axis that `HDRRenderer` adds above reference white."""


def render_unbounded(pixels: Pixels, render: Renderer, encoding: Encoding) -> None:
    """Scale values above white into the domain of `render`, and scale the result back, in place.

    `render` takes float32 pixels in `encoding.primaries_only`.
    """
    codes, bounded_encoding = pixels_to_tensor(pixels), encoding.primaries_only
    before, excess = encoding.normalize_highlights(encoding.decode(codes.nan_to_num(0.0, 1.0, 0.0)))
    bounded = tensor_to_pixels(bounded_encoding.encode(before).clamp(0, 1), FLOAT32)
    render(bounded)
    after = bounded_encoding.decode(pixels_to_tensor(bounded))

    # A change of lightness fades out between reference white and `HIGHLIGHT_LEVEL`.
    fade = ((HIGHLIGHT_LEVEL - excess) / (HIGHLIGHT_LEVEL - 1)).clamp(min=0) / excess
    old_luminance, new_luminance = map(encoding.compute_luminance, (before, after))
    luminance = old_luminance.lerp(new_luminance, fade)
    # No channel rises above the pixel's largest, so the peak of the encoding and MaxCLL still hold.
    limit = normalize_range(before * excess)[1] / excess
    highlights = clip_to_gamut((after + luminance - new_luminance) / limit, luminance / limit)
    after = torch.where(excess > 1, highlights * limit, after)

    change = encoding.encode(after * excess) - encoding.encode(before * excess)
    pixels[:] = tensor_to_pixels(codes + change, pixels.dtype)


class HDRRenderer:
    """`render_unbounded` for integer PQ or HLG pixels, baked into one LUT with a shaper curve.

    Up to reference white, its lattice is that of `bake_lut`, so protected and kept colors have the
    same boundaries as in SDR. A lattice of evenly spaced PQ codes would blur them.
    """

    def __init__(self, render: Renderer, encoding: Encoding, dtype: np.dtype[np.integer]) -> None:
        sdr_linear = srgb_to_linear(torch.linspace(0, 1, LUT_SIZE)).expand(1, 3, 1, -1)
        sdr_nodes = encoding.encode(sdr_linear)[0, 0, 0].numpy()
        highlight_nodes = np.linspace(sdr_nodes[-1], 1, HIGHLIGHT_NODE_COUNT + 1)[1:]
        nodes = np.concatenate([sdr_nodes, highlight_nodes], dtype=FLOAT32)
        lattice = np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"), 3).reshape(1, -1, 3)
        render_unbounded(lattice, render, encoding)
        self._render = ArrayRenderer(pixels_to_tensor(lattice)[0].clamp(0, 1), None, FLOAT32)
        self._max_code = np.iinfo(dtype).max
        # Linear between the nodes, like the LUT, so that the identity survives interpolation.
        codes, coordinates = np.linspace(0, 1, self._max_code + 1), np.linspace(0, 1, len(nodes))
        self._shaper = np.interp(codes, nodes, coordinates).astype(FLOAT32)

    def __call__(self, pixels: Pixels) -> None:
        self._render(values := self._shaper.take(pixels))
        values *= self._max_code
        pixels[:] = np.rint(values, out=values)
