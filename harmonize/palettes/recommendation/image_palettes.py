"""Batched palette extraction from image files."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched, chain
from pathlib import Path
from threading import Event

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harmonize import media
from harmonize.attention.frozen import CompactAttention
from harmonize.errors import HarmonizeError, format_error
from harmonize.media import thumbnail
from harmonize.media.tensors import Pixels, pixels_to_tensor
from harmonize.palettes.extract import GRID_SIZE, extract_palettes
from harmonize.palettes.palette import Palette
from harmonize.palettes.recommendation.extraction_options import ExtractionOptions, ImageSource
from harmonize.palettes.settings import Region
from harmonize.pipeline.device import resolve_device
from harmonize.pipeline.masks import make_mask_finder, resize_mask
from harmonize.pipeline.parallel import parallel_map

_BATCH_SIZE = 8
_MIN_REGION_SHARE = 0.01


class PaletteExtractor:
    def __init__(self, options: ExtractionOptions) -> None:
        self.options = options
        self.device = resolve_device(options.device)
        self.find_mask = make_mask_finder(options.mask)

    def extract_all(
        self, images: Sequence[ImageSource], stop: Event | None = None
    ) -> Iterator[Palette | HarmonizeError]:
        """Yield one palette or error per image, in order, until `stop` is set."""
        batches = list(batched(images, _BATCH_SIZE))
        return chain.from_iterable(parallel_map(self._extract_batch, batches, stop))

    @cached_property
    def _attention(self) -> CompactAttention:
        return CompactAttention().to(self.device)

    @torch.inference_mode()
    def _extract_batch(self, images: Sequence[ImageSource]) -> list[Palette | HarmonizeError]:
        loaded = list(map(self._load_image, images))
        palettes: Iterator[Palette] = iter(())
        if valid := [result for result in loaded if isinstance(result, tuple)]:
            thumbnails, weights = map(torch.cat, zip(*valid, strict=True))
            if self.options.region is not Region.WHOLE:
                weights = self._restrict_to_region(thumbnails, weights)
            palettes = iter(extract_palettes(thumbnails, weights, self.options.color_count))
        return [next(palettes) if isinstance(result, tuple) else result for result in loaded]

    def _load_image(self, image: ImageSource) -> tuple[Tensor, Tensor] | HarmonizeError:
        """The first frame's thumbnail and weights. Transparent and masked pixels have weight 0."""
        try:
            frame = media.read(image.file, self.options.max_pixels).frames[0]
            weights = torch.ones(1, 1, GRID_SIZE, GRID_SIZE)
            if frame.alpha is not None:
                weights = _sample_plane(frame.alpha)
            if (mask := self.find_mask(Path(image.name))) is not None:
                weights *= _sample_plane(resize_mask(mask, *frame.color.shape[:2]))
            if not weights.any():
                raise HarmonizeError("every pixel is transparent or masked out; no colors remain.")
            size = GRID_SIZE if self.options.region is Region.WHOLE else thumbnail.THUMBNAIL_SIZE
            return thumbnail.make_thumbnail(frame, size), weights
        except Exception as error:  # one invalid image must not abort the run
            return HarmonizeError(format_error(error, image.file))

    def _restrict_to_region(self, thumbnails: Tensor, weights: Tensor) -> Tensor:
        """An image without a subject, such as a fabric swatch, keeps its `weights`."""
        attention = self._attention(thumbnails.to(self.device))
        regions = [attention.foreground]
        if self.options.region is Region.CLOTHES:
            regions.append((attention.skin < 0.5).float())
        for region in regions:
            inside = weights * F.adaptive_avg_pool2d(region.cpu(), GRID_SIZE).floor()
            weights = inside.where(inside.mean((2, 3), keepdim=True) >= _MIN_REGION_SHARE, weights)
        return weights


def _sample_plane(plane: Pixels) -> Tensor:
    """Sample `plane` at the thumbnail's positions: (1, 1, GRID_SIZE, GRID_SIZE), range 0 to 1."""
    positions = (torch.arange(length)[None] for length in plane.shape)
    rows, columns = (thumbnail.subsample_image(x, GRID_SIZE)[0].numpy() for x in positions)
    return pixels_to_tensor(plane[np.ix_(rows, columns)][..., None]).nan_to_num().clamp(0, 1)
