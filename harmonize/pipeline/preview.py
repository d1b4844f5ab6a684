"""Downscaled 8-bit sRGB previews for display."""

from dataclasses import replace

import numpy as np
import pyvips

from harmonize import media
from harmonize.media.tensors import Pixels, pixels_to_tensor, tensor_to_pixels, to_display_srgb
from harmonize.reporting import pages

_UINT8 = np.dtype(np.uint8)


def make_preview(frame: media.Frame, max_size: int) -> media.Frame:
    """Convert `frame` to uint8 sRGB, with at most `max_size` pixels on its longer side."""
    scale = min(max_size / max(frame.color.shape[:2]), 1)
    size = [max(round(length * scale), 1) for length in frame.color.shape[:2]]
    color, alpha = resize_pixels(frame.color, *size), None
    if frame.space is not media.SRGB or color.dtype != _UINT8:
        color = tensor_to_pixels(to_display_srgb(color, None, frame.space), _UINT8)
    if frame.alpha is not None:
        opacity = pixels_to_tensor(resize_pixels(frame.alpha, *size)[..., None])
        alpha = tensor_to_pixels(opacity, _UINT8)[..., 0]
    return replace(media.from_array(color).frames[0], alpha=alpha)


def embed_preview(frame: media.Frame, max_size: int) -> str:
    """Return a data URI of the preview, composited over white."""
    preview = make_preview(frame, max_size)
    rgb = to_display_srgb(preview.color, preview.alpha, preview.space)
    return pages.embed_image(tensor_to_pixels(rgb, _UINT8))


def encode_png(frame: media.Frame, compression: int = 0) -> bytes:
    """Encode a preview as RGBA without metadata."""
    alpha = 255 if frame.alpha is None else pyvips.Image.new_from_array(frame.alpha)
    image = pyvips.Image.new_from_array(frame.color, interpretation="srgb")
    return image.bandjoin(alpha).pngsave_buffer(compression=compression, keep="none")


def encode_jpeg(frame: media.Frame) -> bytes:
    """Encode a preview without alpha or metadata, at about a tenth of the PNG's size."""
    image = pyvips.Image.new_from_array(frame.color, interpretation="srgb")
    return image.jpegsave_buffer(Q=92, subsample_mode="off", keep="none")


def resize_pixels(pixels: Pixels, height: int, width: int) -> Pixels:
    """A linear kernel does not ring, so it introduces no colors outside the source range."""
    if pixels.shape[:2] == (height, width):
        return pixels
    image = pyvips.Image.new_from_array(pixels)
    image = image.resize(width / image.width, vscale=height / image.height, kernel="linear")
    return image.numpy().reshape(height, width, *pixels.shape[2:])
