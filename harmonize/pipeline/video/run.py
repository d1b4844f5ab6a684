"""One video through `apply`: one pass fits the transforms, and a second renders and writes."""

import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from av import VideoFrame
from av.video.frame import PictureType
from PIL.Image import Image

from harmonize import media
from harmonize.media.tensors import Pixels
from harmonize.media.video import Video, transcode_video
from harmonize.pipeline.contact_sheet import draw_row, make_cell, stack_rows
from harmonize.pipeline.core import Pipeline
from harmonize.pipeline.masks import resize_mask
from harmonize.pipeline.parallel import MAX_THREADS
from harmonize.pipeline.rendering import FrameRenderer
from harmonize.pipeline.video.rendering import render_shot
from harmonize.pipeline.video.shots import Shot, find_shots
from harmonize.settings import Settings

FIRST_PASS_FRACTION = 0.1
"""Its approximate share of the time."""
MAX_SHEET_SHOTS = 4


@dataclass(frozen=True)
class VideoRun:
    video: Video
    pipeline: Pipeline
    settings: Settings
    mask: Pixels | None
    report_progress: Callable[[float], None]
    """Receives the completed fraction on every frame. It may raise, to abort the run."""

    def write(
        self, job: media.Job, quality: int | None, on_sheet: bool
    ) -> tuple[list[Shot], list[str], Image | None]:
        """Return the shots, notes on what the output could not store, and contact sheet rows."""
        video, coding, notes = self.video, self.video.coding, []
        mask = None if self.mask is None else resize_mask(self.mask, *coding.size)
        with _create_frame_pool() as pool:
            shots = list(find_shots(self._read_frames(), coding, self.pipeline, self.settings))
            is_unchanged = video.gray or all(shot.fitted.transform is None for shot in shots)
            if is_unchanged and quality is None and video.matches_suffix(job.target):
                with media.write_atomically(job.target) as temporary:  # re-encoding is lossy
                    shutil.copyfile(job.source, temporary)
            else:
                render = partial(self._render_frames, shots, mask, pool)
                notes = transcode_video(video, job.target, render, quality)
        return shots, notes, self._draw_sheet_rows(str(job.name), shots, mask) if on_sheet else None

    def _read_frames(self) -> Iterator[VideoFrame]:
        for index, frame in enumerate(self.video.iter_frames()):
            frame_count = max(self.video.estimated_frame_count, index + 1)
            self.report_progress(FIRST_PASS_FRACTION * index / frame_count)
            yield frame

    def _render_frames(
        self,
        shots: Sequence[Shot],
        mask: Pixels | None,
        pool: Executor,
        frames: Iterator[VideoFrame],
    ) -> Generator[VideoFrame, None, None]:
        for shot in shots:
            rendered = render_shot(shot, frames, self.video.coding, mask, pool)
            for index, frame in enumerate(rendered, shot.frames.start):
                fraction = index / shots[-1].frames.stop
                self.report_progress(FIRST_PASS_FRACTION + (1 - FIRST_PASS_FRACTION) * fraction)
                frame.pict_type = PictureType.I if index == shot.frames.start else PictureType.NONE
                yield frame
        yield from frames  # no frame is left, but audio packets may follow the last

    @torch.inference_mode()
    def _draw_sheet_rows(self, name: str, shots: Sequence[Shot], mask: Pixels | None) -> Image:
        """Draw the middle frame of each of the longest shots."""
        longest = sorted(shots, key=lambda shot: -len(shot.frames))[:MAX_SHEET_SHOTS]
        by_index, rows = {shot.frames[len(shot.frames) // 2]: shot for shot in longest}, []
        for index, frame in zip(range(max(by_index) + 1), self.video.iter_frames(), strict=False):
            if shot := by_index.get(index):
                before, after = (self.video.coding.frame_to_rgb(frame) for _ in range(2))
                FrameRenderer(shot.fitted)(after, mask)
                caption = f"{name} at {frame.time or 0:.1f} s"
                rows.append(draw_row(caption, make_cell(before), after, shot.fitted, mask))
        return stack_rows(rows)


@contextmanager
def _create_frame_pool() -> Iterator[Executor]:
    """Replace torch's intra-op threads by a pool. They spin-wait, which beside a busy encoder can
    double the run time."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(
        min(thread_count, MAX_THREADS), initializer=torch.set_num_threads, initargs=(1,)
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)
