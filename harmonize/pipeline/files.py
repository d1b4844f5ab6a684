"""Processing one job of `apply`. A failure is returned as a result, not raised."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Literal

from harmonize import media
from harmonize.color.hex_colors import rgb_to_hex
from harmonize.errors import HarmonizeError, format_error
from harmonize.media.tensors import Pixels
from harmonize.pipeline.core import Pipeline
from harmonize.pipeline.fitting import FittedTransform
from harmonize.settings import Settings

if TYPE_CHECKING:
    from PIL.Image import Image

_SKIP_NOTES = {
    "modified": ("skipped, but its output was modified after harmonize wrote it",),
    "unrecorded": ("skipped, but no record shows that the existing file was made from this input",),
}


@dataclass(frozen=True)
class FileResult:
    job: media.Job
    status: Literal["done", "skipped", "failed", "stopped"]
    """A stopped video leaves no output."""
    mode: str = ""
    anchor: float = 0.0
    messages: tuple[str, ...] = ()
    """The error, or notes on what the output format could not store."""
    sheet_row: "Image | None" = None
    shots: tuple[dict[str, object], ...] = ()
    """For a video. `mode` and `anchor` are then those of its first shot."""
    palette: tuple[str, ...] = ()
    assignment: dict[str, str] = field(default_factory=dict)

    def to_record(self) -> dict[str, object]:
        source, target = {"input": str(self.job.source)}, {"output": str(self.job.target)}
        if self.status == "failed":
            return {**source, "error": self.messages[0]}
        if self.status == "skipped":
            notes = {"notes": self.messages} if self.messages else {}
            return {**source, **target, "skipped": True, **notes}
        harmony = {"mode": self.mode, "anchor": self.anchor}
        optional = {"palette": self.palette, "assignment": self.assignment, "shots": self.shots}
        optional |= {"notes": self.messages}
        return {**source, **target, **harmony, **{key: x for key, x in optional.items() if x}}


class _StoppedError(Exception):
    pass


@dataclass(frozen=True)
class FileProcessor:
    pipeline: Pipeline
    settings: Settings
    masks: Callable[[Path], Pixels | None] | None = None
    existing: Literal["refuse", "overwrite", "skip"] = "refuse"
    quality: int | None = None
    max_pixels: int = media.MAX_PIXELS
    on_sheet: frozenset[media.Job] = frozenset()
    stop: Event = field(default_factory=Event)
    """Aborts the video in progress, which could otherwise take hours."""
    progress: Callable[[media.Job, float], None] | None = None
    """Receives the completed fraction of a video."""

    def __call__(self, job: media.Job) -> FileResult:
        try:
            if job.target_state == "absent":
                if os.path.lexists(job.target):
                    raise HarmonizeError(f"{job.target} was created by another process. Run again.")
            elif self.existing == "skip" and job.target.is_file():
                notes = _SKIP_NOTES.get(job.target_state, ())
                return FileResult(job, "skipped", messages=notes)
            elif self.existing != "overwrite":
                raise HarmonizeError(f"{job.target} exists. Add --overwrite or --skip-existing.")
            # A file that appears after planning may be the output of another input.
            overwrite = job.target_state != "absent"
            with media.derive_output(job.target, [job.source], overwrite, record_source=True):
                if media.is_document(job.source):
                    return self._process_document(job)
                process = self._process_video if media.is_video(job.source) else self._process_image
                return process(job)
        except _StoppedError:
            return FileResult(job, "stopped")
        except Exception as error:
            return FileResult(job, "failed", messages=(format_error(error, job.source),))

    def _process_image(self, job: media.Job) -> FileResult:
        image = media.read(job.source, self.max_pixels)
        mask = self.masks(job.name) if self.masks else None
        if job in self.on_sheet:
            from harmonize.pipeline import contact_sheet  # deferred: imports Pillow

            before = contact_sheet.make_cell(image.frames[0])
        # An image without color channels stays as it is, whatever the output format.
        settings = replace(self.settings, strength=0) if image.gray else self.settings
        fitted = self.pipeline.recolor_frames(image.frames, settings, mask)
        is_unchanged = fitted.transform is None
        if is_unchanged and self.quality is None and image.matches_suffix(job.target):
            with media.write_atomically(job.target) as temporary:  # Re-encoding may be lossy.
                shutil.copyfile(job.source, temporary)
            notes: tuple[str, ...] = ()
        else:
            notes = tuple(media.write(image, job.target, self.quality))
        if image.gray and self.settings.look:
            notes += ("it has no color channels, so the look was not applied",)
        row = None
        if job in self.on_sheet:
            row = contact_sheet.draw_row(str(job.name), before, image.frames[0], fitted, mask)
        return _build_result(job, fitted, notes, row)

    def _process_document(self, job: media.Job) -> FileResult:
        from harmonize.pipeline.documents import recolor_document  # deferred: imports tinycss2
        from harmonize.vector.reading import read_document
        from harmonize.vector.rendering import render_document

        document, notes = read_document(job.source, self.max_pixels)
        fitted, data, more_notes = recolor_document(
            self.pipeline, document, self.settings, self.quality
        )
        with media.write_atomically(job.target) as temporary:
            temporary.write_bytes(data)
        if self.masks:
            notes.append("masks do not apply to SVG, CSS or tokens; use --keep")
        row = None
        if job in self.on_sheet:
            from harmonize.pipeline import contact_sheet

            before = contact_sheet.make_cell(render_document(document))
            after = render_document(read_document(job.target, self.max_pixels)[0])
            row = contact_sheet.draw_row(str(job.name), before, after, fitted, None)
        return _build_result(job, fitted, (*notes, *more_notes), row)

    def _process_video(self, job: media.Job) -> FileResult:
        from harmonize.media.video import Video
        from harmonize.pipeline.video.run import VideoRun  # deferred: imports PyAV

        def report_progress(fraction: float) -> None:
            if self.stop.is_set():
                raise _StoppedError
            if self.progress:
                self.progress(job, fraction)

        video = Video.from_path(job.source, self.max_pixels)
        mask = self.masks(job.name) if self.masks else None
        run = VideoRun(video, self.pipeline, self.settings, mask, report_progress)
        shots, notes, row = run.write(job, self.quality, job in self.on_sheet)
        result = _build_result(job, shots[0].fitted, tuple(notes), row)
        return replace(result, shots=tuple(shot.to_record() for shot in shots))


def _build_result(
    job: media.Job, fitted: FittedTransform, notes: tuple[str, ...], row: "Image | None"
) -> FileResult:
    if job.target.stem != job.source.stem:
        notes += (
            f"written as {job.target.name}, because its default name belongs to another input",
        )
    target = fitted.target
    harmony, palette = (target.modes[0].name, target.anchors[0]), map(rgb_to_hex, target.palette)
    [assignment] = fitted.list_assignments()
    return FileResult(job, "done", *harmony, notes, row, (), tuple(palette), assignment)
