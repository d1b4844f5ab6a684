"""Tiled image processing, in tiles that fit the CPU's cache, so that memory stays bounded."""

import math
from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import NamedTuple

import torch
from torch import Tensor

from harmonize.color.srgb import srgb_to_linear

# The pixel budget is divided among a batch, down to the size at which call overhead dominates.
_CPU_TILE_PIXELS = 2**17
_GPU_TILE_PIXELS = 2**23
_MIN_TILE_PIXELS = 2**14


class LocalMap(NamedTuple):
    """A comparison of two tiles, of any dtype, with a value wherever a square window fits."""

    compare: Callable[[Tensor, Tensor], Tensor]
    window: int = 1


def check_pair(before: Tensor, after: Tensor) -> None:
    """Raise unless both are batches of RGB images of one size."""
    is_rgb_batch = before.ndim == 4 and before.shape[1] == 3 and before.numel()
    if before.shape != after.shape or not is_rgb_batch:
        shapes = f"{tuple(before.shape)} and {tuple(after.shape)}"
        raise ValueError(f"expected two nonempty batches of one shape (B, 3, H, W), not {shapes}")


def compute_map_means(before: Tensor, after: Tensor, *maps: LocalMap) -> list[Tensor]:
    """Each map's mean per image, (B,), from a single pass over the pixels."""
    check_pair(before, after)
    overlap = max(local_map.window for local_map in maps) - 1
    # Running sums, since small tensors kept between large ones fragment the heap.
    sums = [before.new_zeros((), dtype=torch.float32)] * len(maps)
    counts = [0] * len(maps)
    tile_height, tile_width = _choose_tile_size(before, after)
    for rows, shared_rows in _iterate_spans(before.shape[-2], tile_height, overlap):
        for columns, shared_columns in _iterate_spans(before.shape[-1], tile_width, overlap):
            pair = [image[..., rows, columns].contiguous() for image in (before, after)]
            for index, (compare, window) in enumerate(maps):
                # Windows that start in the overlap belong to the next tile.
                height = pair[0].shape[-2] - max(shared_rows - window + 1, 0)
                width = pair[0].shape[-1] - max(shared_columns - window + 1, 0)
                values = compare(*(tile[..., :height, :width] for tile in pair))
                sums[index] = sums[index] + values.sum((1, 2, 3))
                counts[index] += math.prod(values.shape[1:])
    return [total / count for total, count in zip(sums, counts, strict=True)]


def downsample_blocks(image: Tensor, factor: int) -> Tensor:
    """The float means of `factor` by `factor` blocks; a remainder at the far borders is dropped."""
    height, width = image.shape[-2:]
    y_step, x_step = min(factor, height), min(factor, width)
    image = image[..., : height - height % y_step, : width - width % x_step]
    rows = math.ceil(math.prod(_choose_tile_size(image)) / (y_step * width))
    shape = len(image), 3, height // y_step, width // x_step
    means = to_float(image[..., :1, :1]).new_empty(shape)
    for strip, target in zip(image.split(rows * y_step, -2), means.split(rows, -2), strict=True):
        # Reduce rows first, in the strip's memory layout, so the strided pass has fewer pixels.
        lines = reduce(torch.add, (to_float(strip[..., row::y_step, :]) for row in range(y_step)))
        target.copy_(reduce(torch.add, (lines[..., column::x_step] for column in range(x_step))))
    return means.div_(y_step * x_step)


def to_float(tile: Tensor) -> Tensor:
    """Values in [0, 1], in at least single precision."""
    if tile.is_floating_point():
        return tile.to(torch.promote_types(tile.dtype, torch.float32))
    return tile.float().div_(torch.iinfo(tile.dtype).max)


def to_linear(tile: Tensor) -> Tensor:
    """Linear light; uint8 uses a lookup table, which is four times as fast as `pow`."""
    if tile.dtype != torch.uint8:
        return srgb_to_linear(to_float(tile))
    return _get_linear_lut(tile.device).index_select(0, tile.int().flatten()).view(tile.shape)


@cache
def _get_linear_lut(device: torch.device) -> Tensor:
    return srgb_to_linear(torch.arange(256, device=device) / 255)


def _choose_tile_size(*images: Tensor) -> tuple[int, int]:
    batch, _, height, width = images[0].shape
    if torch.is_grad_enabled() and any(image.requires_grad for image in images):
        return height, width  # autograd would keep every tile anyway
    budget = _CPU_TILE_PIXELS if images[0].is_cpu else _GPU_TILE_PIXELS
    pixels = max(budget // batch, _MIN_TILE_PIXELS)
    # Wide tiles give long contiguous reads; tall tiles reduce the overlap.
    tile_height = min(height, max(math.isqrt(pixels // 8), pixels // width))
    return tile_height, pixels // tile_height


def _iterate_spans(length: int, step: int, overlap: int) -> Iterator[tuple[slice, int]]:
    """Slices that cover `length`, each with the length of its overlap with the next."""
    starts = range(0, max(length - overlap, 1), step)
    for start in starts:
        yield slice(start, start + step + overlap), 0 if start == starts[-1] else overlap
