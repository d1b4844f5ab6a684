"""A user's mask on full-size arrays: the only part of rendering that depends on position."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from harmonize.color.encoding import Encoding
from harmonize.media.tensors import Pixels, pixels_to_tensor, tensor_to_pixels

Renderer = Callable[[Pixels], None]
"""Recolors (H, W, 3) pixels in place."""


def blend_linear(first: Tensor, second: Tensor, weights: Tensor, encoding: Encoding) -> Tensor:
    """Interpolate encoded images in linear light. Mixed as encoded, opposite hues would darken."""
    return encoding.encode(torch.lerp(encoding.decode(first), encoding.decode(second), weights))


def render_masked(
    pixels: Pixels, mask: Pixels, render: Renderer, render_free: Renderer, encoding: Encoding
) -> None:
    """Render in place. `mask` is 255 to keep a pixel, and -255 to use `render_free` for it."""
    selected = mask != 0
    alternative, weights = pixels[selected][None], mask[selected][None]
    if (free := weights < 0).any():
        render_free(freed := alternative[free][None])
        alternative[free] = freed
    render(pixels)
    if (partial := abs(weights) < 255).any():
        ends = (pixels_to_tensor(x[partial][None]) for x in (pixels[selected][None], alternative))
        fractions = torch.from_numpy(abs(weights[partial]) / np.float32(255))
        blended = blend_linear(next(ends), next(ends), fractions, encoding)
        alternative[partial] = tensor_to_pixels(blended, pixels.dtype)
    pixels[selected] = alternative
