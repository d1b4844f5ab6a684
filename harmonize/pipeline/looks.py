"""One transform for a set of images: to apply to all of them, or to export as a LUT."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.harmony.target import Target
from harmonize.lut.files import get_export_size, write_lut
from harmonize.lut.lut3d import LUT3D
from harmonize.media.tensors import Pixels
from harmonize.media.thumbnail import make_thumbnail
from harmonize.pipeline.analysis import Analysis
from harmonize.pipeline.core import MAX_SAMPLED_FRAMES, Pipeline, sample_evenly
from harmonize.pipeline.masks import mask_to_weights
from harmonize.settings import Settings
from harmonize.transforms.base import ComposedTransform

MAX_SAMPLED_IMAGES = 64
"""A larger set is sampled evenly."""


def sample_files(paths: Sequence[Path]) -> list[Path]:
    """Sample a set. Style sheets and tokens come first: one of them can color a whole site."""
    themes = set(filter(_is_theme, paths))
    others = sorted(x for x in paths if x not in themes)
    theme_count = max(MAX_SAMPLED_IMAGES // 2, MAX_SAMPLED_IMAGES - len(others))
    sampled = sample_evenly(sorted(themes), theme_count)
    return sampled + sample_evenly(others, MAX_SAMPLED_IMAGES - len(sampled))


def resolve_set_content(paths: Sequence[Path], settings: Settings) -> Settings:
    """A set with a style sheet or tokens is a graphic; the classifier takes a chart for a photo."""
    is_graphic = settings.content == "auto" and any(map(_is_theme, paths))
    return replace(settings, content="graphic") if is_graphic else settings


def read_file_thumbnails(
    path: Path, file_count: int = 1, max_pixels: int = media.MAX_PIXELS
) -> list[Tensor]:
    """Sample one file of a set of `file_count`, so that a video cannot outweigh the others."""
    count = min(MAX_SAMPLED_FRAMES, max(MAX_SAMPLED_IMAGES // file_count, 1))
    if media.is_document(path):
        from harmonize.pipeline.documents import make_document_thumbnails
        from harmonize.vector.reading import read_document

        return make_document_thumbnails(read_document(path, max_pixels)[0])[:count]
    if media.is_video(path):
        from harmonize.media.video import sample_frames

        frames = sample_frames(path, count, max_pixels)
    else:
        frames = sample_evenly(media.read(path, max_pixels).frames, count)
    return list(map(make_thumbnail, frames))


def fit_shared_transform(
    pipeline: Pipeline, thumbnails: Sequence[Tensor], settings: Settings
) -> Pipeline:
    """Return a pipeline that gives every image the transform fitted to `thumbnails`."""
    fitted = pipeline.fit(_analyze_set(pipeline, thumbnails), settings)
    return replace(pipeline, shared_transform=fitted)


@torch.inference_mode()
def write_look(
    pipeline: Pipeline,
    thumbnails: Sequence[Tensor],
    settings: Settings,
    path: Path,
    mask: Pixels | None = None,
) -> Target:
    """Fit one transform, and write it as a `.cube` file or a Hald `.png`.

    A LUT has no positions, so `mask`, which is for a single image, protects colors.
    """
    size, analysis = get_export_size(path), _analyze_set(pipeline, thumbnails)
    fitted = pipeline.fit(analysis, settings, None if mask is None else mask_to_weights(mask))
    if fitted.transform and not fitted.transform.pointwise:
        raise HarmonizeError(f"{path}: weights from experiment=paper cannot be exported as a LUT.")
    write_lut(LUT3D.from_transform(ComposedTransform(fitted.transform, ()), size), path)
    return fitted.target


def _is_theme(path: Path) -> bool:
    return media.is_document(path) and path.suffix.lower() != ".svg"


def _analyze_set(pipeline: Pipeline, thumbnails: Sequence[Tensor]) -> Analysis:
    return pipeline.analyze(torch.cat(sample_evenly(thumbnails, MAX_SAMPLED_IMAGES)), shared=True)
