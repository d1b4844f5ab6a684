"""The second pass over a video: each shot's transform, applied to its frames."""

from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import batched, islice

import torch
import torch.nn.functional as F
from av import VideoFrame

from harmonize.color.encoding import SRGB_ENCODING
from harmonize.color.lab import linear_to_lab
from harmonize.lut.torch_backend import bake_lut, get_lattice
from harmonize.media.tensors import Pixels
from harmonize.media.video import Coding
from harmonize.pipeline.rendering import FrameRenderer
from harmonize.pipeline.video.shots import Shot
from harmonize.pipeline.video.ycbcr import ChromaBlocks
from harmonize.transforms.base import ColorTransform

BATCH_SIZE = 16
"""The frames that the pool's threads share at a time."""
MAX_BLOCK_LIGHTNESS_CHANGE = 1.0
"""The mean change of L*, over all colors, up to which chroma blocks are recolored as one pixel."""


def render_shot(
    shot: Shot, frames: Iterator[VideoFrame], coding: Coding, mask: Pixels | None, pool: Executor
) -> Iterator[VideoFrame]:
    """Take the shot's frames from `frames`, and recolor them in place. `mask` has their size."""
    frames = islice(frames, len(shot.frames))
    if (transform := shot.fitted.transform) is None:
        yield from frames
        return
    blocks, renderer = (
        ChromaBlocks(coding, _changes_lightness(transform)),
        FrameRenderer(shot.fitted),
    )
    mask = None if mask is None else _downsample_mask(mask, blocks.size)

    @torch.inference_mode()
    def render_frame(frame: VideoFrame) -> VideoFrame:
        blocks.recolor_frame(frame, lambda image: renderer(image, mask))
        return frame

    for batch in batched(frames, BATCH_SIZE):
        yield from pool.map(render_frame, batch)


@torch.inference_mode()
def _changes_lightness(transform: ColorTransform) -> bool:
    if not transform.pointwise:
        return False  # the paper's residual is spatially smooth
    change = (
        linear_to_lab(bake_lut(transform, SRGB_ENCODING)) - get_lattice(torch.device("cpu")).lab
    )
    return bool(change[:, 0].abs().mean() > MAX_BLOCK_LIGHTNESS_CHANGE)


def _downsample_mask(mask: Pixels, size: tuple[int, int]) -> Pixels:
    """A block is protected as much as the most protected of its pixels."""
    return (
        F.adaptive_max_pool2d(torch.tensor(mask)[None].float(), size)[0].numpy().astype(mask.dtype)
    )
