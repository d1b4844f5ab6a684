"""Converts paths, arrays, tensors and PIL images to frames and back."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.media import Frame
from harmonize.media.tensors import Pixels, tensor_to_pixels, to_display_srgb

MAX_FLOAT_VALUE = 16.0
"""Larger floats are rejected as a 0 to 255 range, instead of treated as HDR highlights."""


def adapt_input(image: Any) -> tuple[list[Frame], Callable[[Frame], Any]]:
    """Return writable frames, and a function that converts one back to the type of `image`."""
    if isinstance(image, str | PathLike):
        return media.read(Path(image)).frames, frame_to_srgb_array
    if isinstance(image, Tensor):
        return adapt_input(tensor_to_array(image))
    if isinstance(image, np.ndarray):
        return [array_to_frame(image)], lambda frame: frame_to_array(frame, image)
    return [pil_to_frame(image)], lambda frame: frame_to_pil(frame, image)


def check_tensor(image: Tensor) -> None:
    if image.dim() not in (3, 4) or image.shape[-3] != 3 or not image.numel():
        raise HarmonizeError(f"image shape {tuple(image.shape)} must be (3, H, W) or (B, 3, H, W).")
    if not image.is_floating_point() and image.dtype not in (torch.uint8, torch.uint16):
        raise HarmonizeError(f"image dtype must be uint8, uint16 or float, not {image.dtype}.")


def tensor_to_array(image: Tensor) -> Pixels:
    """Return a channels-last array. bfloat16, which NumPy lacks, becomes float32."""
    check_tensor(image)
    converted = image.float() if image.dtype == torch.bfloat16 else image
    return converted.movedim(-3, -1).numpy(force=True)


def array_to_frame(array: Pixels) -> Frame:
    """Validate and copy `array`."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4) or not array.size:
        raise HarmonizeError(f"image shape {array.shape} must be (H, W) or (H, W, 1, 3 or 4).")
    is_float = array.dtype.kind == "f"
    if not is_float and array.dtype not in (np.uint8, np.uint16):
        raise HarmonizeError(f"image dtype must be uint8, uint16 or float, not {array.dtype}.")
    if is_float and MAX_FLOAT_VALUE < array.max() < np.inf:
        raise HarmonizeError(f"image maximum is {array.max():g}; expected 0 to 1. Divide by 255.")
    planes = np.atleast_3d(array)
    color = np.broadcast_to(planes[..., :3], (*array.shape[:2], 3))
    frame = media.from_array(np.array(color, np.float32 if is_float else None, order="C")).frames[0]
    return replace(frame, alpha=planes[..., 3] if channels == 4 else None)


def frame_to_srgb_array(frame: Frame) -> Pixels:
    """Convert to sRGB, because an array carries no color profile."""
    if frame.space is not media.SRGB:
        srgb = to_display_srgb(frame.color, None, frame.space)
        frame = replace(frame, color=tensor_to_pixels(srgb, frame.color.dtype))
    return frame_to_array(frame)


def frame_to_array(frame: Frame, source: Pixels | None = None) -> Pixels:
    """Match the shape and dtype of `source`, the array that `frame` was made from, if given."""
    if source is not None and (source.ndim == 2 or source.shape[2] == 1):
        return source.copy()
    color = frame.color
    if source is not None and source.dtype != color.dtype:
        # Unchanged pixels keep the precision of `source`.
        unchanged = color == source[..., :3].astype(color.dtype)
        color = np.where(unchanged, source[..., :3], color.astype(source.dtype))
    return color if frame.alpha is None else np.dstack([color, frame.alpha])


def pil_to_frame(image: Any) -> Frame:
    """Apply the EXIF orientation, and take the color space from the ICC profile."""
    from PIL import Image, ImageOps

    if not isinstance(image, Image.Image):
        raise HarmonizeError(
            f"cannot harmonize {type(image).__name__}; pass an array, tensor, PIL image or path."
        )
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P", "PA") else None
    space = media.parse_color_space(profile or b"", "rgb")
    if space is None or image.mode in ("CMYK", "LAB"):
        raise HarmonizeError(f"this {image.mode} image needs color management. Pass its path.")
    rgb = ImageOps.exif_transpose(image).convert("RGBA" if image.has_transparency_data else "RGB")
    return replace(array_to_frame(np.asarray(rgb)), space=space)


def frame_to_pil(frame: Frame, source: Any) -> Any:
    """Return RGB or RGBA with the profile and metadata of `source`; grayscale is unchanged."""
    from PIL import Image, ImageOps

    oriented = ImageOps.exif_transpose(source)
    if Image.getmodebase(source.mode) == "L":
        return oriented
    image = Image.fromarray(frame_to_array(frame))
    image.info = {key: value for key, value in oriented.info.items() if key != "transparency"}
    return image
