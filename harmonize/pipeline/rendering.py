"""Stage 4: bake the transform into a 3D LUT and apply it.

OpenColorIO renders frames in place, in strips and in their own encoding. Torch renders on a GPU
and wherever gradients are needed.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.encoding import SRGB_ENCODING, Encoding, normalize_range
from harmonize.color.srgb import linear_to_srgb
from harmonize.lut.lut3d import LUT3D
from harmonize.lut.ocio_backend import ArrayRenderer, CachedLUTRenderer
from harmonize.lut.torch_backend import apply_transform, bake_lut
from harmonize.media import Frame
from harmonize.media.tensors import Pixels, get_encoding, pixels_to_tensor, tensor_to_pixels
from harmonize.pipeline.adapters import array_to_frame, frame_to_array, tensor_to_array
from harmonize.pipeline.analysis import normalize_dtype
from harmonize.pipeline.compositing import Renderer, blend_linear, render_masked
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.hdr import FLOAT32, HDRRenderer, render_unbounded
from harmonize.pipeline.masks import mask_to_weights, resize_mask
from harmonize.pipeline.parallel import parallel_map
from harmonize.transforms.base import ColorTransform

STRIP_PIXEL_COUNT = 1 << 18
MIN_PARALLEL_STRIP_COUNT = 8
"""With fewer strips, starting threads costs about what it saves."""
MIN_CACHED_PIXEL_COUNT = 4_000_000
"""The frame size from which `CachedLUTRenderer` amortizes zeroing its cache."""


def render_images(images: Tensor, fitted: FittedTransform, mask: Pixels | None) -> Tensor:
    """Return a recolored copy of an sRGB batch (B, 3, H, W), with its dtype and device."""
    if images.is_cpu and len(images) == 1 and not images.requires_grad:
        frame = array_to_frame(array := tensor_to_array(images[0]))
        FrameRenderer(fitted)(frame, mask)
        result = torch.from_numpy(frame_to_array(frame, array)).movedim(-1, 0)[None]
        return result.to(images.dtype).contiguous()
    mask = None if mask is None else resize_mask(mask, *images.shape[2:])
    if fitted.transform is None:
        return images.clone()
    floats = normalize_dtype(images)
    before, excess = normalize_range(floats)
    after = render_tensor(before, fitted.transform)
    if mask is not None:
        weights = mask_to_weights(mask).to(before)
        if fitted.protection and mask.dtype.kind == "i":
            free = render_tensor(before, fitted.unprotected_transform)
            after = blend_linear(after, free, (-weights).relu(), SRGB_ENCODING)
        after = blend_linear(after, before, weights.relu(), SRGB_ENCODING)
    # A straight-through clamp: rounding past 1 must not zero the gradient of white.
    after = after + (after.clamp(0, 1) - after).detach()
    after = after * excess + (floats - before * excess)
    if not images.is_floating_point():
        after = (after * torch.iinfo(images.dtype).max).round()
    return after.to(images.dtype)


def render_tensor(rgb: Tensor, transform: ColorTransform) -> Tensor:
    """The torch backend for float sRGB in [0, 1]; differentiable in both arguments."""
    if not transform.pointwise:
        return linear_to_srgb(transform(Colors.from_srgb(rgb)))
    return (
        transform.look_up(rgb) if isinstance(transform, LUT3D) else apply_transform(transform, rgb)
    )


class FrameRenderer:
    """Renders frames in place. Frames of equal encoding and dtype share a baked LUT."""

    def __init__(self, fitted: FittedTransform) -> None:
        self.fitted = fitted
        self._renderers: dict[tuple[Encoding, np.dtype[Any], bool], Renderer] = {}

    def __call__(self, frame: Frame, mask: Pixels | None) -> None:
        encoding, (height, width) = get_encoding(frame.space), frame.color.shape[:2]
        mask = None if mask is None else resize_mask(mask, height, width)
        if (transform := self.fitted.transform) is None:
            return
        has_hdr_lut = transform.pointwise and frame.color.dtype.kind != "f"
        bounded = has_hdr_lut if encoding.is_hdr else _is_in_unit_range(frame.color)
        lut_encoding = encoding if bounded else encoding.primaries_only
        dtype, cached = (
            frame.color.dtype if bounded else FLOAT32,
            height * width > MIN_CACHED_PIXEL_COUNT,
        )
        render = self._get_renderer(lut_encoding, dtype, cached, free=False)
        has_free = bool(self.fitted.protection) and mask is not None and mask.dtype.kind == "i"
        render_free = self._get_renderer(lut_encoding, dtype, False, True) if has_free else render

        def recolor(pixels: Pixels, rows: slice) -> None:
            if mask is None:
                render(pixels)
            else:
                render_masked(pixels, mask[rows], render, render_free, lut_encoding)

        def render_bounded(rows: slice) -> None:
            recolor(strip := frame.color[rows], rows)
            if strip.dtype.kind == "f":
                strip.clip(0, 1, out=strip)  # removes rounding error only

        def render_scaled(rows: slice) -> None:
            render_unbounded(frame.color[rows], partial(recolor, rows=rows), encoding)

        step = max(STRIP_PIXEL_COUNT // width, 1) if transform.pointwise else height
        strips = [slice(top, min(top + step, height)) for top in range(0, height, step)]
        map_strips = parallel_map if len(strips) >= MIN_PARALLEL_STRIP_COUNT else map
        list(map_strips(render_bounded if bounded else render_scaled, strips))

    def _get_renderer(
        self, encoding: Encoding, dtype: np.dtype[Any], cached: bool, free: bool
    ) -> Renderer:
        if renderer := self._renderers.get(key := (encoding, dtype, free)):
            return renderer
        transform = self.fitted.unprotected_transform if free else self.fitted.transform
        assert transform is not None
        backend = CachedLUTRenderer if cached and dtype == np.uint8 else ArrayRenderer
        if not transform.pointwise:
            renderer = partial(_render_without_lut, transform, encoding)
        elif encoding.is_hdr:
            render = self._get_renderer(encoding.primaries_only, FLOAT32, False, free)
            renderer = HDRRenderer(render, encoding, dtype)
        elif isinstance(transform, LUT3D) and encoding is SRGB_ENCODING:
            renderer = backend(transform.entries[0], None, dtype)  # exactly as an editor applies it
        else:
            entries = bake_lut(transform, encoding, self.fitted.fixed_colors)[0]
            renderer = backend(entries, encoding, dtype)
        return self._renderers.setdefault(key, renderer)


def _render_without_lut(transform: ColorTransform, encoding: Encoding, pixels: Pixels) -> None:
    colors = Colors.from_srgb(linear_to_srgb(encoding.decode(pixels_to_tensor(pixels))))
    linear = encoding.apply_in_srgb(transform, colors)
    pixels[:] = tensor_to_pixels(encoding.encode(linear), pixels.dtype)


def _is_in_unit_range(pixels: Pixels) -> bool:
    return pixels.dtype.kind != "f" or bool(pixels.min() >= 0 and pixels.max() <= 1)
