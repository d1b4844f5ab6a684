"""Recoloring SVG, CSS and design tokens with the transform that an image of them would get."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from harmonize import media
from harmonize.attention.frozen import MAP_SIZE
from harmonize.attention.maps import Attention
from harmonize.color.hex_colors import RGB, rgb_to_hex
from harmonize.color.srgb import colors_to_tensor, srgb_to_linear
from harmonize.errors import HarmonizeError
from harmonize.harmony.main_colors import MIN_TEXT_CONTRAST, compute_log_luminance
from harmonize.media.thumbnail import make_thumbnail
from harmonize.pipeline.analysis import Analysis
from harmonize.pipeline.core import MAX_SAMPLED_FRAMES, Pipeline, sample_evenly
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.rendering import FrameRenderer
from harmonize.settings import Settings
from harmonize.vector.document import Document
from harmonize.vector.reading import encode_image
from harmonize.vector.rendering import add_missing_colors, render_document


def make_document_thumbnails(document: Document) -> list[Tensor]:
    """The rendering or chart, and then the embedded rasters that a chart does not show."""
    frame = render_document(document)
    images = document.list_images() if frame.alpha is None else []
    frames = [image.frames[0] for image in sample_evenly(images, MAX_SAMPLED_FRAMES - 1)]
    return list(map(make_thumbnail, [add_missing_colors(frame, document.list_colors()), *frames]))


@torch.inference_mode()
def recolor_document(
    pipeline: Pipeline, document: Document, settings: Settings, quality: int | None = None
) -> tuple[FittedTransform, bytes, list[str]]:
    """Return the transform, the recolored file, and notes. Embedded rasters change in place."""
    colors, images = list(dict.fromkeys(document.list_colors())), document.list_images()
    settings = settings if colors or images else replace(settings, strength=0)
    fitted = pipeline.fit(_analyze_document(pipeline, document), settings)
    if fitted.transform is None:
        return fitted, document.encode({}, {}), []
    if not fitted.transform.pointwise:
        raise HarmonizeError("weights from experiment=paper cannot recolor SVG, CSS or tokens.")
    # The colors pass through the renderer of images, so a token and its pixels stay equal.
    renderer, results, encoded_images, notes = FrameRenderer(fitted), {}, {}, []
    if colors:
        [row] = media.from_array(np.array([colors], np.uint8)).frames
        renderer(row, None)
        results = dict(zip(colors, map(tuple, row.color[0].tolist()), strict=True))
    for image in images:
        originals = [frame.color.copy() for frame in image.frames]
        for frame in image.frames:
            renderer(frame, None)
        if not all(map(np.array_equal, originals, (frame.color for frame in image.frames))):
            encoded_images[image], image_notes = encode_image(image, quality)
            notes += image_notes
    notes += _describe_lost_contrast(document.text_pairs, results)
    return fitted, document.encode(results, encoded_images), list(dict.fromkeys(notes))


def _analyze_document(pipeline: Pipeline, document: Document) -> Analysis:
    """Without rasters, a document is a graphic with no skin, so it needs no attention network."""
    thumbnails = torch.cat(make_document_thumbnails(document))
    if document.list_images():
        return pipeline.analyze(thumbnails, shared=len(thumbnails) > 1)
    ones = torch.ones(1, 1, MAP_SIZE, MAP_SIZE, device=pipeline.device)
    attention = Attention(ones, ones, torch.zeros_like(ones), graphic=ones[..., :1, :1])
    return Analysis(thumbnails.to(pipeline.device), attention)


def _describe_lost_contrast(
    pairs: Sequence[tuple[RGB, RGB]], results: Mapping[RGB, RGB]
) -> list[str]:
    if not pairs:
        return []
    new_pairs = [(results.get(text, text), results.get(back, back)) for text, back in pairs]
    before, after, limit = (
        _compute_contrast(pairs),
        _compute_contrast(new_pairs),
        math.log(MIN_TEXT_CONTRAST),
    )
    if not (is_lost := (before >= limit) & (after < limit)).any():
        return []
    index = int(after.where(is_lost, limit).argmin())
    text, background = map(rgb_to_hex, new_pairs[index])
    return [
        f"{int(is_lost.sum())} text colors fell under a contrast of {MIN_TEXT_CONTRAST}; the "
        f"lowest is {text} on {background}, at {after[index].exp():.2f}"
    ]


def _compute_contrast(pairs: Sequence[tuple[RGB, RGB]]) -> Tensor:
    """Return the logarithm of each pair's WCAG contrast ratio."""
    rgb = colors_to_tensor(color for pair in pairs for color in pair)
    return compute_log_luminance(srgb_to_linear(rgb)).view(-1, 2).diff().abs()[:, 0]
