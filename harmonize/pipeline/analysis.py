"""Stage 1: thumbnails, attention and color statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from harmonize.attention.frozen import FrozenAttention
from harmonize.attention.maps import Attention
from harmonize.color.encoding import SRGB_ENCODING
from harmonize.harmony.color_statistics import ColorStatistics
from harmonize.harmony.main_colors import MainColors
from harmonize.media import Frame
from harmonize.media.thumbnail import STATISTICS_SIZE, make_thumbnail, subsample_image

Images = Tensor | Sequence[Frame]
"""An sRGB batch (B, 3, H, W) of any supported dtype, or decoded frames in any color space."""

GRAPHIC_THRESHOLD = 0.5
MAIN_COLOR_SIZE = 192
"""Finer than `STATISTICS_SIZE`, so that thin lettering has enough pixels for a cluster."""


@dataclass(frozen=True)
class Analysis:
    """The input of the later stages. Derived values are computed on first use.

    With `shared`, all thumbnails get one transform, and derived values have batch size 1.
    """

    thumbnails: Tensor
    attention: Attention
    shared: bool = False

    @cached_property
    def statistics(self) -> ColorStatistics:
        return ColorStatistics.from_image(self.subsample_map(self.thumbnails))

    @cached_property
    def weights(self) -> Tensor:
        """`Attention.weights` at the pixels of `statistics`."""
        return self.subsample_map(self.attention.weights)

    @cached_property
    def main_colors(self) -> MainColors:
        return MainColors.from_image(self.subsample_map(self.thumbnails, MAIN_COLOR_SIZE))

    def classify_content(self, content: str) -> Tensor:
        """Return (B, 1, 1, 1): 1 for an illustration, poster or screenshot, 0 for a photo."""
        probability = self.attention.graphic
        probability = probability.mean(0, keepdim=True) if self.shared else probability
        if content != "auto":
            return torch.full_like(probability, content == "graphic")
        return (probability > GRAPHIC_THRESHOLD).float()

    def subsample_map(self, values: Tensor, size: int = STATISTICS_SIZE) -> Tensor:
        """Subsample (B, C, H, W) to `size`; if `shared`, stack the images vertically."""
        values = subsample_image(values, size)
        return torch.cat(list(values), 1)[None] if self.shared else values


@torch.no_grad()
def analyze_images(
    images: Images, network: FrozenAttention, device: torch.device, shared: bool = False
) -> Analysis:
    if isinstance(images, Tensor):
        thumbnails = SRGB_ENCODING.to_display_srgb(normalize_dtype(subsample_image(images)))
    else:
        thumbnails = torch.cat([make_thumbnail(frame) for frame in images])
    thumbnails = thumbnails.to(device)
    return Analysis(thumbnails, network(thumbnails), shared)


def normalize_dtype(images: Tensor) -> Tensor:
    """Convert to float32, scaling an integer dtype's range to [0, 1]."""
    return images.float() if images.is_floating_point() else images / torch.iinfo(images.dtype).max
