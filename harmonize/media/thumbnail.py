"""The thumbnail on which every image is analyzed.

It is point-sampled, not averaged: the cost is independent of the image size, and the thumbnail
contains no blended colors that the image lacks.
"""

import torch
from torch import Tensor

from harmonize.media import Frame
from harmonize.media.tensors import to_display_srgb

THUMBNAIL_SIZE = 384
STATISTICS_SIZE = 96
"""The size of the sparser grid on which `ColorStatistics` are computed."""


def subsample_image(image: Tensor, size: int = THUMBNAIL_SIZE) -> Tensor:
    """Point-sample `image`, (..., H, W), on a uniform `size` x `size` grid."""
    height, width = image.shape[-2:]
    step, remainder = divmod(width, size)
    if height == width and not remainder:
        return image[..., step // 2 :: step, step // 2 :: step].contiguous()
    rows, columns = (_get_indices(length, size, image.device) for length in (height, width))
    sampled_rows = image.index_select(-2, rows)
    return sampled_rows.gather(-1, columns.expand(*sampled_rows.shape[:-1], size))


def make_thumbnail(frame: Frame, size: int = THUMBNAIL_SIZE) -> Tensor:
    """Sample `frame` on the grid of `subsample_image`: (1, 3, size, size) in display sRGB."""
    height, width = frame.color.shape[:2]
    rows, columns = (_get_indices(length, size, "cpu").numpy() for length in (height, width))
    color = frame.color.reshape(-1, 3).take(rows[:, None] * width + columns, 0)
    alpha = None if frame.alpha is None else frame.alpha[rows[:, None], columns]
    return to_display_srgb(color, alpha, frame.space)


def _get_indices(length: int, size: int, device: torch.device | str) -> Tensor:
    return torch.arange(length, 2 * size * length, 2 * length, device=device) // (2 * size)
