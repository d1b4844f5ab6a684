"""The grid of hue (columns) by chroma (rows) on which a `HueChromaTransform` is defined."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize.color.colors import Colors
from harmonize.color.hue import hue_to_srgb
from harmonize.harmony.template import NEUTRAL_CHROMA

HUE_BIN_COUNT, CHROMA_BIN_COUNT = 72, 8
LEVEL_COUNT = 4
"""Each cell has a value for L* 15, 40, 65 and 90."""
_CHROMA_STEP = 0.5  # in ln(C*ab): the rows span C*ab 3 to about 100


def get_grid_hues(device: torch.device) -> Tensor:
    """Return (1, 1, 1, HUE_BIN_COUNT), in degrees."""
    return (torch.arange(HUE_BIN_COUNT, device=device) * (360 / HUE_BIN_COUNT)).view(1, 1, 1, -1)


def get_grid_chromas(device: torch.device) -> Tensor:
    """Return (1, 1, CHROMA_BIN_COUNT, 1), in C*ab."""
    steps = torch.arange(CHROMA_BIN_COUNT, device=device) * _CHROMA_STEP
    return (NEUTRAL_CHROMA * steps.exp()).view(1, 1, -1, 1)


def get_grid_colors(device: torch.device) -> Colors:
    """Return a color of medium lightness and about the cell's chroma for each cell."""
    offset = hue_to_srgb(get_grid_hues(device)) - 0.5
    return Colors.from_srgb(0.5 + offset * (get_grid_chromas(device) / 100))


def compute_level_weights(lightness: Tensor) -> Tensor:
    """Return the linear interpolation weights of L* (B, 1, H, W): (B, LEVEL_COUNT, H, W)."""
    levels = torch.arange(LEVEL_COUNT, device=lightness.device).view(-1, 1, 1)
    return (1 - (((lightness - 15) / 25).clamp(0, LEVEL_COUNT - 1) - levels).abs()).relu()


def _compute_coordinates(hue: Tensor, chroma: Tensor) -> tuple[Tensor, Tensor]:
    """Return the fractional column and row. Column `HUE_BIN_COUNT` wraps to 0."""
    row = (chroma.clamp(min=NEUTRAL_CHROMA).log() - math.log(NEUTRAL_CHROMA)) / _CHROMA_STEP
    return hue * (HUE_BIN_COUNT / 360), row.clamp(max=CHROMA_BIN_COUNT - 1)


def sample_grid(grid: Tensor, hue: Tensor, chroma: Tensor) -> Tensor:
    """Sample `grid`, (B, K, rows, columns), bilinearly at (B or 1, 1, H, W): (B, K, H, W)."""
    column, row = _compute_coordinates(hue, chroma)
    x, y = column[:, 0] * (2 / HUE_BIN_COUNT) - 1, row[:, 0] * (2 / (CHROMA_BIN_COUNT - 1)) - 1
    points = torch.stack([x, y], -1)
    wrapped = torch.cat([grid, grid[..., :1]], 3)
    return F.grid_sample(wrapped, points.expand(len(grid), -1, -1, -1), align_corners=True)


def accumulate_on_grid(values: Tensor, hue: Tensor, chroma: Tensor) -> Tensor:
    """Sum `values`, (B, K, H, W), into each pixel's nearest cell: (B, K, rows, columns)."""
    column, row = _compute_coordinates(hue, chroma)
    cell = (row.round().long() * HUE_BIN_COUNT + column.round().long() % HUE_BIN_COUNT).flatten(2)
    sums = values.new_zeros(*values.shape[:2], CHROMA_BIN_COUNT * HUE_BIN_COUNT)
    sums = sums.scatter_add(2, cell.expand(-1, values.shape[1], -1), values.flatten(2))
    return sums.unflatten(2, (CHROMA_BIN_COUNT, HUE_BIN_COUNT))
