"""The networks and the device, bound to the four stages. Every interface goes through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from harmonize.attention.frozen import FrozenAttention
from harmonize.color.srgb import disable_autocast
from harmonize.mapping.models import MappingModel
from harmonize.media import Frame
from harmonize.media.tensors import Pixels
from harmonize.pipeline.analysis import Analysis, Images, analyze_images
from harmonize.pipeline.fitting import FittedTransform, fit_transform
from harmonize.pipeline.protection import fit_protection
from harmonize.pipeline.rendering import FrameRenderer, render_images
from harmonize.pipeline.targets import select_target
from harmonize.settings import Settings

MAX_SAMPLED_FRAMES = 8
"""The number of evenly spaced frames that an animation's or a shot's transform is fitted to."""


@dataclass(frozen=True)
class Pipeline:
    attention: FrozenAttention
    model: MappingModel | None
    """None leaves the initial solution uncorrected."""
    device: torch.device
    shared_transform: FittedTransform | None = None
    """If set, `fit` returns it for every image."""

    def analyze(self, images: Images, shared: bool = False) -> Analysis:
        return analyze_images(images, self.attention, self.device, shared)

    @torch.no_grad()
    def fit(
        self, analysis: Analysis, settings: Settings, mask: Tensor | None = None
    ) -> FittedTransform:
        if not (shared := self.shared_transform):
            target = select_target(analysis, settings)
            return fit_transform(analysis, target, self.model, settings, mask)
        if settings.strength == 0:
            return FittedTransform(shared.target, analysis.classify_content(settings.content))
        # A face in an image that the shared transform was not fitted to is still protected.
        with disable_autocast(self.device):
            protection = fit_protection(analysis, settings) if shared.base else None
        graphic = analysis.classify_content(settings.content)
        return replace(shared, graphic=graphic, protection=protection)

    def recolor_tensor(
        self, images: Tensor, settings: Settings, mask: Pixels | None = None
    ) -> tuple[FittedTransform, Tensor]:
        """Recolor a batch (B, 3, H, W), each image with its own transform."""
        fitted = self.fit(self.analyze(images), settings)
        return fitted, render_images(images.to(self.device), fitted, mask).to(images)

    @torch.inference_mode()
    def recolor_frames(
        self, frames: Sequence[Frame], settings: Settings, mask: Pixels | None = None
    ) -> FittedTransform:
        """Recolor one file's frames in place, with one transform."""
        analysis = self.analyze(sample_evenly(frames, MAX_SAMPLED_FRAMES), len(frames) > 1)
        renderer = FrameRenderer(self.fit(analysis, settings))
        for frame in frames:
            renderer(frame, mask)
        return renderer.fitted


def sample_evenly[T](items: Sequence[T], max_count: int) -> list[T]:
    count = min(max_count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]
