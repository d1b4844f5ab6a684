"""The first pass over a video: find its shots, and fit one transform to each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from av import VideoFrame

from harmonize.media.tensors import Pixels, tensor_to_pixels, to_display_srgb
from harmonize.media.thumbnail import THUMBNAIL_SIZE
from harmonize.media.video import Coding
from harmonize.pipeline.core import MAX_SAMPLED_FRAMES, Pipeline, sample_evenly
from harmonize.pipeline.fitting import FittedTransform
from harmonize.pipeline.video.cuts import DETECTION_SIZE, detect_cuts
from harmonize.settings import Settings


@dataclass(frozen=True)
class Shot:
    frames: range
    start_seconds: float
    fitted: FittedTransform

    def to_record(self) -> dict[str, object]:
        start = {"frame": self.frames.start, "seconds": round(self.start_seconds, 3)}
        target = self.fitted.target
        return {**start, "mode": target.modes[0].name, "anchor": target.anchors[0]}


def find_shots(
    frames: Iterable[VideoFrame], coding: Coding, pipeline: Pipeline, settings: Settings
) -> Iterator[Shot]:
    @torch.inference_mode()
    def fit_shot(sampler: _FrameSampler) -> Shot:
        sampled = sample_evenly(sampler.frames, MAX_SAMPLED_FRAMES)
        images = [coding.frame_to_rgb(frame, THUMBNAIL_SIZE) for frame in sampled]
        fitted = pipeline.fit(pipeline.analyze(images, shared=True), settings)
        indices = range(sampler.start, sampler.start + sampler.frame_count)
        return Shot(indices, (sampler.frames[0].time or 0.0) - start_time, fitted)

    def make_detection_thumbnail(frame: VideoFrame) -> Pixels:
        image = coding.frame_to_rgb(frame, DETECTION_SIZE)
        if not coding.tags.is_hdr:
            return image.color
        # The detector's thresholds are for sRGB; in HDR codes, colors are closer together.
        return tensor_to_pixels(to_display_srgb(image.color, None, image.space), np.dtype(np.uint8))

    sampler, start_time = _FrameSampler(0), 0.0
    for frame, is_cut in detect_cuts(frames, make_detection_thumbnail):
        if not sampler.start + sampler.frame_count:
            start_time = frame.time or 0.0
        if is_cut:
            yield fit_shot(sampler)
            sampler = _FrameSampler(sampler.start + sampler.frame_count)
        sampler.add_frame(frame)
    yield fit_shot(sampler)


@dataclass
class _FrameSampler:
    """Keeps a bounded number of evenly spaced frames of a shot of unknown length."""

    start: int
    frame_count: int = 0
    stride: int = 2
    frames: list[VideoFrame] = field(default_factory=list)

    def add_frame(self, frame: VideoFrame) -> None:
        if self.frame_count % self.stride == 0:
            self.frames.append(frame)
        if len(self.frames) > 2 * MAX_SAMPLED_FRAMES:
            self.frames, self.stride = self.frames[::2], 2 * self.stride
        self.frame_count += 1
