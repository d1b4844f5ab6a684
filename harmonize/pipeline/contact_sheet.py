"""The contact sheet: before, after, the protected colors, and both hue wheels with the template."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from harmonize import media
from harmonize.color.hue import hue_to_srgb
from harmonize.harmony.color_statistics import ColorStatistics, compute_hue_histogram
from harmonize.harmony.template import Template
from harmonize.media.tensors import Pixels, tensor_to_pixels
from harmonize.media.thumbnail import make_thumbnail, subsample_image
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.masks import mask_to_weights

CELL_WIDTH, CELL_HEIGHT, WHEEL_SIZE, CAPTION_HEIGHT, PADDING = 320, 240, 180, 24, 8
BACKGROUND_LEVEL, SECTOR_LEVEL, TEXT_COLOR = 0.97, 0.84, (40, 40, 40)


def make_cell(frame: media.Frame) -> Tensor:
    """Subsample `frame` for a row. Call it for the input before that is recolored in place."""
    return make_thumbnail(frame, 2 * CELL_WIDTH)


def draw_row(
    name: str, before: Tensor, result: media.Frame, fitted: FittedTransform, mask: Pixels | None
) -> Image.Image:
    after, target = make_cell(result), fitted.target
    weights = None if mask is None else subsample_image(mask_to_weights(mask), before.shape[3])
    dimmed = 0.15 * before.mean(1, keepdim=True)
    protected = dimmed.lerp(before, fitted.compute_protected_weights(before, weights))
    template = Template(target.template.sectors.cpu(), target.template.anchor.cpu())

    height, width = result.color.shape[:2]
    scale = min(CELL_WIDTH / width, CELL_HEIGHT / height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    cells = [_to_pil(x).resize(size, Image.Resampling.LANCZOS) for x in (before, after, protected)]
    cells += [_to_pil(_draw_wheel(x, template)).reduce(2) for x in (before, after)]
    content = "graphic" if fitted.graphic.item() else "photo"
    harmony = f"{target.modes[0].name} at {target.anchors[0]:.0f}°"
    captions = (name[-44:], harmony, f"protected ({content})", "hues before", "hues after")

    widths, left = [CELL_WIDTH] * 3 + [WHEEL_SIZE] * 2, PADDING
    row_size = sum(widths) + 6 * PADDING, CAPTION_HEIGHT + max(size[1], WHEEL_SIZE) + PADDING
    row = Image.new("RGB", row_size, (round(255 * BACKGROUND_LEVEL),) * 3)
    for cell, caption, cell_width in zip(cells, captions, widths, strict=True):
        ImageDraw.Draw(row).text((left, 5), caption, TEXT_COLOR, font_size=13)
        row.paste(cell, (left, CAPTION_HEIGHT))
        left += cell_width + PADDING
    return row


def stack_rows(rows: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(row) for row in rows]))


def write_sheet(rows: Sequence[Image.Image], path: Path) -> None:
    media.write(media.from_array(np.array(stack_rows(rows))), path)


def _draw_wheel(image: Tensor, template: Template) -> Tensor:
    """Draw a ring of hues, red at the top, with the image's histogram as inward bars."""
    statistics = ColorStatistics.from_image(subsample_image(image, 160))
    bars = compute_hue_histogram(statistics.hue, statistics.excess_chroma)[0, 0]
    bars = bars + bars.roll(1) + bars.roll(-1)
    bars = (bars / bars.max().clamp(min=1e-6)).sqrt()
    axis = torch.linspace(-1, 1, 2 * WHEEL_SIZE)
    y, x = axis.view(1, 1, -1, 1), axis.view(1, 1, 1, -1)
    radius, hue = torch.hypot(x, y), torch.atan2(x, -y).rad2deg() % 360
    in_sector = (template.distance(hue) <= 0) & (radius < 1)
    background = torch.where(in_sector, SECTOR_LEVEL, BACKGROUND_LEVEL)
    in_bar = (radius < 0.86) & (radius > 0.86 - 0.7 * bars[hue.round().long() % 360])
    return torch.where(in_bar | ((radius > 0.88) & (radius < 0.94)), hue_to_srgb(hue), background)


def _to_pil(image: Tensor) -> Image.Image:
    return Image.fromarray(tensor_to_pixels(image, np.dtype(np.uint8)))
