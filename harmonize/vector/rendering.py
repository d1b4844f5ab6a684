"""The image that a document's transform is fitted to: its rendering, or a chart of its colors."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle

import numpy as np
import pyvips

from harmonize import media
from harmonize.color.hex_colors import RGB
from harmonize.media.raster import Pixels, Raster
from harmonize.vector.document import Document

RENDERING_SIZE = 384
_GRID_SIZE, _CELL_SIZE = 24, 16
"""A chart's features are multiples of 4 pixels, so they survive subsampling."""
_SWATCH_SIZE = 8
_LEVEL_STEP = 16  # the 8-bit levels per histogram bin, within which two colors count as one


def render_document(document: Document) -> media.Frame:
    """Render an SVG with librsvg. Without a base URL, it resolves no reference except data URIs."""
    if document.is_renderable:
        data = document.encode({}, {})
        with suppress(pyvips.Error):  # for example, an SVG of symbols that has no size
            header = pyvips.Image.svgload_buffer(data)
            scale = RENDERING_SIZE / max(header.width, header.height)
            pixels = pyvips.Image.svgload_buffer(data, scale=scale).numpy()
            color, alpha = np.ascontiguousarray(pixels[..., :3]), pixels[..., 3]
            if alpha.any():
                return media.Frame(color, alpha, media.SRGB, Raster(color, alpha))
    return media.from_array(_draw_chart(document)).frames[0]


def add_missing_colors(frame: media.Frame, colors: Sequence[RGB]) -> media.Frame:
    """Append small swatches of the `colors` that `frame` lacks, such as those of :hover rules."""
    if frame.alpha is None:  # a chart
        return frame
    visible = frame.color[::2, ::2][frame.alpha[::2, ::2] > 127]
    is_present = np.bincount(_quantize_colors(visible), minlength=(256 // _LEVEL_STEP) ** 3) > 0
    by_count = np.array([x for x, _ in Counter(colors).most_common()], np.uint8).reshape(-1, 3)
    width = frame.color.shape[1]
    swatches = by_count[~is_present[_quantize_colors(by_count)]].repeat(_SWATCH_SIZE, 0)[:width]
    if not len(swatches):
        return frame
    color, alpha = (
        np.pad(frame.color, ((0, _SWATCH_SIZE), (0, 0), (0, 0))),
        np.pad(frame.alpha, ((0, _SWATCH_SIZE), (0, 0))),
    )
    color[-_SWATCH_SIZE:, : len(swatches)], alpha[-_SWATCH_SIZE:, : len(swatches)] = swatches, 255
    return media.Frame(color, alpha, media.SRGB, Raster(color, alpha))


def _draw_chart(document: Document) -> Pixels:
    """Draw a cell on the page color for each text pair, and for each use of a color."""
    counts = Counter(document.list_colors())
    cells = [*document.text_pairs, *((color, color) for color, _ in counts.most_common())]
    # The remaining cells are shared in proportion to use. Grays would take most of them.
    repeats = [(x, x) for x in counts.elements() if max(x) - min(x) > _LEVEL_STEP] or cells
    remaining_count = _GRID_SIZE**2 - len(cells)
    cells += [
        repeats[index * len(repeats) // remaining_count]
        for index in range(remaining_count)
        if repeats
    ]
    chart = np.full(
        (_GRID_SIZE, _CELL_SIZE, _GRID_SIZE, _CELL_SIZE, 3), document.page_color, np.uint8
    )
    for (row, column), (text, background) in zip(np.ndindex(_GRID_SIZE, _GRID_SIZE), cycle(cells)):
        chart[row, :12, column, :12] = background
        chart[row, 4:8, column, 4:8] = text
    return chart.reshape(RENDERING_SIZE, RENDERING_SIZE, 3)


def _quantize_colors(colors: Pixels) -> Pixels:
    level_count = 256 // _LEVEL_STEP
    return (colors // _LEVEL_STEP) @ np.array([level_count**2, level_count, 1])
