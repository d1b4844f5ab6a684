"""The input of methods and metrics: a case's image, template and analysis."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from harmonize import media
from harmonize.attention.maps import Attention
from harmonize.color.ciede2000 import ciede2000
from harmonize.color.colors import Colors
from harmonize.evaluation.cases import Case
from harmonize.harmony.mode import Mode
from harmonize.harmony.template import Template
from harmonize.media.tensors import frame_to_srgb
from harmonize.metrics.edges import Contrasts
from harmonize.metrics.tiles import downsample_blocks, to_float
from harmonize.pipeline.analysis import Analysis
from harmonize.pipeline.core import Pipeline
from harmonize.pipeline.targets import select_target


@dataclass(frozen=True)
class ImageView:
    """One image, with its color conversions cached."""

    pixels: Tensor
    """sRGB bytes, (1, 3, H, W)."""

    @classmethod
    def from_tensor(cls, image: Tensor) -> Self:
        """Floats are rounded to bytes, so that metrics describe the saved file."""
        return cls((image.clamp(0, 1) * 255).round().byte() if image.is_floating_point() else image)

    @classmethod
    def read(cls, path: Path, max_side: int, device: torch.device) -> Self:
        """Read as sRGB, downsampled by the smallest integer factor that fits `max_side`."""
        image = frame_to_srgb(media.read(path).frames[0])
        downsampled = downsample_blocks(image, -(-max(image.shape[2:]) // max_side))
        return cls.from_tensor(downsampled.to(device))

    @property
    def array(self) -> NDArray[np.uint8]:
        """A copy, (H, W, 3)."""
        return self.pixels[0].permute(1, 2, 0).cpu().numpy().copy()

    @cached_property
    def colors(self) -> Colors:
        return Colors.from_srgb(to_float(self.pixels))

    @cached_property
    def contrasts(self) -> Contrasts:
        return Contrasts.from_lab(self.colors.lab)


@dataclass(frozen=True)
class Scene:
    case: Case
    before: ImageView
    mode: Mode
    anchor: float
    template: Template
    analysis: Analysis
    kept: Tensor | None
    """The case's mask, (1, 1, H, W): true where colors should stay."""

    @classmethod
    def from_case(cls, case: Case, before: ImageView, pipeline: Pipeline) -> Self:
        """A mode or anchor that the case leaves open is fitted here, once for all methods."""
        analysis = pipeline.analyze(before.colors.rgb)
        target = select_target(analysis, case.settings)
        [mode], [anchor], kept = target.modes, target.anchors, None
        if case.mask:
            mask = to_float(frame_to_srgb(media.read(case.mask).frames[0])[:, :1]).to(
                pipeline.device
            )
            kept = F.interpolate(mask, before.pixels.shape[2:], mode="nearest-exact") > 0.5
        template = Template.of(mode, anchor, pipeline.device)
        return cls(case, before, mode, anchor, template, analysis, kept)

    @property
    def thumbnail(self) -> Tensor:
        return self.analysis.thumbnails

    @property
    def attention(self) -> Attention:
        return self.analysis.attention


@dataclass(frozen=True)
class Outcome:
    """The argument of every metric."""

    scene: Scene
    after: ImageView

    @cached_property
    def difference(self) -> Tensor:
        """Delta E00 of each pixel."""
        return ciede2000(self.scene.before.colors.lab, self.after.colors.lab)
