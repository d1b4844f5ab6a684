"""Recolors a frame's Y'CbCr planes without a round trip through RGB.

The pixels that share a chroma sample form a block, whose mean is one RGB color. These colors are
transformed as an image, and only the difference is added to the planes. So 4:2:0 takes a quarter of
the work, nothing is resampled, and unchanged pixels keep their exact samples, even outside the RGB
cube.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from av import VideoFrame

from harmonize import media
from harmonize.media.tensors import Pixels
from harmonize.media.video import Coding

_WHITE = 65535
_BAND_BLOCKS = 1 << 15  # a band's floats fit the CPU cache
Shape = tuple[int, int]


@dataclass(frozen=True)
class ChromaBlocks:
    coding: Coding
    per_pixel: bool = False
    """Use one block per pixel, which a transform that changes luminance requires."""

    @property
    def size(self) -> Shape:
        """The shape of the block image in display orientation."""
        return self._grid_shape[::-1] if self.coding.orientation.transposed else self._grid_shape

    def recolor_frame(self, frame: VideoFrame, render: Callable[[media.Frame], None]) -> None:
        """Modify `frame` in place. `render` modifies the block image in place."""
        frame.make_writable()
        matrix, offset = self.coding.compute_rgb_matrix()
        inverse, orientation = np.linalg.inv(matrix) * _WHITE, self.coding.orientation
        planes, bands = (
            self.coding.get_planes(frame),
            list(self._split_bands(frame.interlaced_frame)),
        )

        before = np.empty((*self._grid_shape, 3), np.uint16)
        for band in bands:
            rgb = _mix_planes(inverse, 0.5 - inverse @ offset, self._read_band(planes, band))
            np.stack(list(rgb.clip(0, _WHITE, out=rgb).astype(np.uint16)), 2, out=before[band.grid])

        image = media.from_array(_reorient_image(orientation.to_upright, before.copy())).frames[0]
        render(replace(image, space=self.coding.space))
        after = _reorient_image(orientation.to_stored, image.color)

        for band in bands:
            delta = after[band.grid].astype(np.float32) - before[band.grid].astype(np.float32)
            planar = np.ascontiguousarray(delta.transpose(2, 0, 1))
            self._update_band(planes, band, _mix_planes(matrix / _WHITE, np.zeros(3), planar))

    @property
    def _grid_shape(self) -> Shape:
        format = self.coding.format
        if self.per_pixel:
            return format.height, format.width
        return format.chroma_height(), format.chroma_width()

    @property
    def _subsampling(self) -> Shape:
        """The number of pixels per chroma sample, vertically and horizontally."""
        return 2 // self.coding.format.chroma_height(2), 2 // self.coding.format.chroma_width(2)

    def _split_bands(self, interlaced: bool) -> Iterator["_Band"]:
        height, ratio = self.coding.format.height, self._subsampling[0]
        # In interlaced 4:2:0, a row shares its chroma with the next row of its own field.
        fields = 2 if interlaced and ratio == 2 and height % 4 == 0 else 1
        step = 4 * max(_BAND_BLOCKS * ratio // self._grid_shape[1] // 4, 1)
        for top, field in product(range(0, height, step), range(fields)):
            luma = slice(top + field, top + step, fields)
            chroma = slice(top // ratio + field, (top + step) // ratio, fields)
            yield _Band(luma, chroma, luma if self.per_pixel else chroma)

    def _read_band(self, planes: list[Pixels], band: "_Band") -> Pixels:
        luma, chroma = planes[0][band.luma], [plane[band.chroma] for plane in planes[1:]]
        if self.per_pixel:
            chroma = [_repeat_blocks(plane, self._subsampling, luma.shape) for plane in chroma]
        else:
            luma = _average_blocks(luma, self._subsampling)
        return np.stack([luma, *chroma], dtype=np.float32)

    def _update_band(self, planes: list[Pixels], band: "_Band", deltas: Pixels) -> None:
        peak = 2**self.coding.bits - 1
        dtype = np.int16 if peak < 2**14 else np.int32
        luma, luma_delta = planes[0][band.luma], np.rint(deltas[0]).astype(dtype)
        if not self.per_pixel:
            luma_delta = _repeat_blocks(luma_delta, self._subsampling, luma.shape)
        _add_clipped_delta(luma, luma_delta, peak)
        for plane, delta in zip(planes[1:], deltas[1:], strict=True):
            mean = _average_blocks(delta, self._subsampling) if self.per_pixel else delta
            _add_clipped_delta(plane[band.chroma], np.rint(mean).astype(dtype), peak)


@dataclass(frozen=True)
class _Band:
    """The same rows of a frame, as slices of its luma, its chroma and the block image."""

    luma: slice
    chroma: slice
    grid: slice


def _reorient_image(reorient: Callable[[Pixels], Pixels], rgb: Pixels) -> Pixels:
    """NumPy transposes several times faster when each pixel is viewed as one element."""
    return np.ascontiguousarray(reorient(rgb.view("V6"))).view(np.uint16)


def _mix_planes(matrix: Pixels, offset: Pixels, planes: Pixels) -> Pixels:
    weights, bias = (torch.tensor(x, dtype=torch.float32) for x in (matrix, offset[:, None]))
    mixed = torch.addmm(bias, weights, torch.from_numpy(planes.reshape(3, -1)))
    return mixed.numpy().reshape(planes.shape)


def _average_blocks(plane: Pixels, block: Shape) -> Pixels:
    """An incomplete block at the border repeats its last pixel."""
    padding = [(0, length % side) for length, side in zip(plane.shape, block, strict=True)]
    total = (np.pad(plane, padding, "edge") if np.any(padding) else plane).astype(np.float32)
    total = total[::2] + total[1::2] if block[0] == 2 else total
    total = total[:, ::2] + total[:, 1::2] if block[1] == 2 else total
    return total / np.float32(block[0] * block[1])


def _repeat_blocks(plane: Pixels, block: Shape, shape: tuple[int, ...]) -> Pixels:
    wide = np.stack([plane] * block[1], 2).reshape(len(plane), -1)
    return wide.repeat(block[0], 0)[: shape[0], : shape[1]]


def _add_clipped_delta(plane: Pixels, delta: Pixels, peak: int) -> None:
    delta += plane.astype(delta.dtype)
    plane[:] = delta.clip(0, peak, out=delta)
