"""An open image with its cached analysis and previews, so that latency is independent of size."""

from dataclasses import replace
from threading import Lock

import numpy as np
import torch

from harmonize.media import Frame, Picture
from harmonize.media.tensors import Pixels, pixels_to_tensor, tensor_to_pixels, to_display_srgb
from harmonize.media.thumbnail import make_thumbnail
from harmonize.metrics.index import prepare_lab_pair, score_input, score_result
from harmonize.pipeline.core import MAX_SAMPLED_FRAMES, Pipeline, sample_evenly
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.masks import mask_to_weights
from harmonize.pipeline.preview import make_preview, resize_pixels
from harmonize.pipeline.rendering import FrameRenderer
from harmonize.settings import Settings
from harmonize.studio.brush import Strokes, paint_strokes

PREVIEW_SIZES = {"fine": 2048, "draft": 800, "tile": 224}
"""The longer side in pixels: when idle, during a drag, and for a mode's thumbnail."""


class Canvas:
    @torch.inference_mode()
    def __init__(self, pipeline: Pipeline, image: Picture) -> None:
        frame, animated = image.frames[0], len(image.frames) > 1
        self.pipeline, self.gray = pipeline, image.gray
        self.height, self.width = frame.color.shape[:2]
        self.thumbnails = list(map(make_thumbnail, sample_evenly(image.frames, MAX_SAMPLED_FRAMES)))
        self._analysis = pipeline.analyze(torch.cat(self.thumbnails), animated)
        self.frames: dict[str, Frame] = {}
        for size, side in PREVIEW_SIZES.items():
            self.frames[size] = frame = make_preview(frame, side)
        self._strokes: Strokes = ()
        self._masks: dict[str, Pixels] = {}
        self._mask_lock = Lock()

    @torch.inference_mode()
    def render_preview(
        self, settings: Settings, strokes: Strokes, size: str
    ) -> tuple[FittedTransform, Frame]:
        fitted, before = self.pipeline.fit(self._analysis, settings), self.frames[size]
        after = replace(before, color=before.color.copy())
        if not self.gray:
            FrameRenderer(fitted)(after, self.get_mask(strokes, size))
        return fitted, after

    @torch.inference_mode()
    def render_protection(self, settings: Settings, strokes: Strokes) -> Frame:
        """Return the draft with an alpha channel that is 255 where a pixel is protected."""
        rgb = pixels_to_tensor(self.frames["draft"].color)
        mask = self.get_mask(strokes, "draft")
        fitted = self.pipeline.fit(self._analysis, settings)
        protection = fitted.compute_protected_weights(
            rgb, None if mask is None else mask_to_weights(mask)
        )
        alpha = tensor_to_pixels(protection, np.dtype(np.uint8))[..., 0]
        return replace(self.frames["draft"], alpha=alpha)

    @torch.inference_mode()
    def compute_scores(self, settings: Settings, strokes: Strokes) -> dict[str, dict[str, float]]:
        """Return PCHI and its components for the draft, `before` and `after` recoloring."""
        frames = self.frames["draft"], self.render_preview(settings, strokes, "draft")[1]
        images = (to_display_srgb(frame.color, frame.alpha, frame.space) for frame in frames)
        before, after = prepare_lab_pair(*images)
        weights = self._analysis.attention.weights[:1].cpu()
        results = score_input(before, weights), score_result(before, after, weights)
        return {
            label: {name: value.item() for name, value in scores._asdict().items()}
            for label, scores in zip(("before", "after"), results, strict=True)
        }

    def get_mask(self, strokes: Strokes, size: str = "fine") -> Pixels | None:
        """Return the cached mask. If `strokes` extends the cached ones, paint only the new ones."""
        if not strokes:
            return None
        with self._mask_lock:
            if strokes != self._strokes:
                start = len(self._strokes) if strokes[: len(self._strokes)] == self._strokes else 0
                shape = self.frames["fine"].color.shape[:2]
                base = self._masks["fine"] if start else np.zeros(shape, np.int16)
                self._strokes, self._masks = strokes, {"fine": paint_strokes(base, strokes[start:])}
            if size not in self._masks:
                resized = resize_pixels(self._masks["fine"], *self.frames[size].color.shape[:2])
                self._masks[size] = resized.clip(-255, 255)  # rounding can exceed the range
            return self._masks[size]
