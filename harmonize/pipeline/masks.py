"""User masks, which override automatic protection in either direction.

A combined mask is one (H, W) array: 255 preserves a pixel, 0 has no effect, and -255 removes its
protection. It is uint8 if there is no `free` mask, and int16 otherwise.
"""

from collections import defaultdict
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.media.tensors import Pixels
from harmonize.pipeline.adapters import pil_to_frame

ASPECT_TOLERANCE = 0.02


def read_mask(mask: Any) -> Pixels:
    """Return (H, W) uint8 from a path, a PIL image, or a single-channel array or tensor."""
    if isinstance(mask, np.ndarray | Tensor):
        values = mask.numpy(force=True) if isinstance(mask, Tensor) else mask
        if values.ndim > 2 and values.squeeze().ndim == 2:
            values = values.squeeze()
        return _mask_to_uint8(values)
    is_path = isinstance(mask, str | PathLike)
    frame = media.read(Path(mask)).frames[0] if is_path else pil_to_frame(mask)
    values = _mask_to_uint8(frame.color.max(2))
    return values if frame.alpha is None else np.minimum(values, _mask_to_uint8(frame.alpha))


def _mask_to_uint8(values: Pixels) -> Pixels:
    """White is 1 for floats, and for integer masks that hold only 0 and 1."""
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.size:
        raise HarmonizeError(f"mask must be numeric (H, W), not {values.dtype} {values.shape}.")
    if values.dtype.kind == "f" or values.max() <= 1:
        white = 1
    else:
        white = 65535 if values.dtype == np.uint16 else 255
    if values.dtype == np.uint8 and white == 255:
        return values
    return (np.nan_to_num(values * np.float32(255 / white)).clip(0, 255) + 0.5).astype(np.uint8)


def combine_masks(keep: Pixels | None, free: Pixels | None) -> Pixels | None:
    """Combine two results of `read_mask`. `keep` takes precedence over `free`."""
    if free is None:
        return keep
    if keep is None:
        return -free.astype(np.int16)
    size = max(keep.shape, free.shape)
    keep, free = resize_mask(keep, *size), resize_mask(free, *size)
    return np.where(keep > 0, keep, -free.astype(np.int16))


def mask_to_weights(mask: Pixels) -> Tensor:
    """Return (1, 1, H, W) floats in [-1, 1]."""
    return torch.from_numpy(mask / np.float32(255))[None, None]


def apply_user_mask(protection: Tensor | None, weights: Tensor) -> Tensor:
    """Combine automatic `protection` with `weights` from `mask_to_weights`."""
    if protection is None:
        return weights.relu()
    return (protection * (1 + weights.clamp(max=0))).maximum(weights)


def resize_mask(mask: Pixels, height: int, width: int) -> Pixels:
    """Reject a different aspect ratio, which means that `mask` belongs to another image."""
    if mask.shape == (height, width):
        return mask
    if abs(mask.shape[0] * width / height - mask.shape[1]) > ASPECT_TOLERANCE * mask.shape[1] + 1:
        raise HarmonizeError(
            f"the mask is {mask.shape[1]} x {mask.shape[0]}, which is not the shape of the "
            f"image, {width} x {height}. Pass a mask with the same aspect ratio."
        )
    if mask.dtype.kind == "i":
        keep, free = (resize_mask(x.clip(0).astype(np.uint8), height, width) for x in (mask, -mask))
        return keep - free.astype(np.int16)
    tensor = torch.tensor(mask)[None, None]
    return F.interpolate(tensor, (height, width), mode="bilinear", antialias=True)[0, 0].numpy()


def make_mask_finder(
    keep: Path | None, free: Path | None = None
) -> Callable[[Path], Pixels | None]:
    """Return a function from an image's relative path to its combined mask. `keep` and `free` are
    each one mask for all images, or a directory of masks with the images' stems."""
    find_keep, find_free = _make_finder(keep), _make_finder(free)
    return lambda name: combine_masks(find_keep(name), find_free(name))


def _make_finder(root: Path | None) -> Callable[[Path], Pixels | None]:
    if root is None:
        return lambda _: None
    if not root.is_dir():
        mask = read_mask(root)
        return lambda _: mask
    paths_by_stem = defaultdict(list)
    for path in media.find_images(root):
        paths_by_stem[_normalize_stem(path.relative_to(root))].append(path)

    def find_mask(name: Path) -> Pixels:
        matches = paths_by_stem.get(_normalize_stem(name), [])
        if len(matches) != 1:
            cause = "several masks" if matches else "no mask"
            raise HarmonizeError(f"{root} has {cause} named {name.with_suffix('')}; expected one.")
        return read_mask(matches[0])

    return find_mask


def _normalize_stem(name: Path) -> str:
    return str(name.with_suffix("")).casefold()
