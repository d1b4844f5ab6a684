"""Export of an edit as a full-size image, a LUT, or the equivalent `apply` command."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.pipeline.files import FileProcessor
from harmonize.pipeline.looks import write_look
from harmonize.pipeline.masks import make_mask_finder
from harmonize.studio.brush import Strokes
from harmonize.studio.canvas import Canvas
from harmonize.studio.file_registry import RegisteredFile, compute_digest
from harmonize.studio.options import ApplyOptions

Download = tuple[bytes, dict[str, object]]
"""A file's content, and metadata with its `name` and any `notes`."""


@dataclass(frozen=True)
class ImageEdit:
    file: RegisteredFile
    canvas: Canvas
    options: ApplyOptions
    strokes: Strokes

    def export_image(self, format: str | None, quality: int | None, max_pixels: int) -> Download:
        """Run `FileProcessor` with mask files, so that the bytes equal the command's output."""
        pipeline, settings = self.canvas.pipeline, self.options.settings
        with TemporaryDirectory() as directory:
            (job,) = media.plan_jobs([self.file.path], Path(directory, "result"), format)
            masks = self._save_masks(Path(directory))
            finder = make_mask_finder(masks.get("mask"), masks.get("free"))
            result = FileProcessor(pipeline, settings, finder, "refuse", quality, max_pixels)(job)
            if result.status != "done":
                raise HarmonizeError(result.messages[0])
            name = f"{job.target.stem}-harmonized{job.target.suffix}"
            return job.target.read_bytes(), {"name": name, "notes": result.messages}

    def export_look(self, suffix: str) -> Download:
        canvas, mask = self.canvas, self.canvas.get_mask(self.strokes)
        with TemporaryDirectory() as directory:
            path = Path(directory, f"look{suffix}")
            write_look(canvas.pipeline, canvas.thumbnails, self.options.settings, path, mask)
            return path.read_bytes(), {"name": f"{self.file.path.stem}-{path.name}", "notes": ()}

    def export_command(
        self, format: str | None, quality: int | None, output: Path, extra_arguments: Sequence[str]
    ) -> dict[str, object]:
        """Return the `command`, its `cwd`, and the `sources` directory if it reads files there."""
        sources, look = output / "sources", self.options.look
        source = _persist_file(self.file, sources)
        media.plan_jobs([source], output, format)
        files = ({"look": _persist_file(look, sources)} if look else {}) | self._save_masks(sources)
        options = {**self.options.values, **files, "format": format, "quality": quality}
        paths = [f"./{path}" if str(path)[0] == "-" else str(path) for path in (source, output)]
        argv = ["harmonize", "apply", paths[0], "-o", paths[1]]
        argv += [
            arg for name, value in options.items() if value for arg in (f"--{name}", str(value))
        ]
        return {
            "command": shlex.join([*argv, *extra_arguments]),
            "cwd": str(Path.cwd()),
            "sources": bool(files or self.file.uploaded) and str(sources),
        }

    def _save_masks(self, directory: Path) -> dict[str, Path]:
        """Return paths by option name. They are content-addressed, so old commands stay valid."""
        if (mask := self.canvas.get_mask(self.strokes)) is None:
            return {}
        paths = {}
        for option, signed_mask in (("mask", mask), ("free", -mask)):
            # A mask file with a maximum of 1 would be read as binary.
            if (pixels := signed_mask.clip(0).astype(np.uint8)).max() > 1:
                paths[option] = directory / f"{option}-{compute_digest(pixels.tobytes())}.png"
                if not paths[option].exists():
                    with media.write_atomically(paths[option], shared=True) as temporary_path:
                        Image.fromarray(pixels).save(temporary_path, "PNG")
        return paths


def _persist_file(file: RegisteredFile, directory: Path) -> Path:
    """Return a path that outlives the server. An upload is copied into `directory`."""
    if not file.uploaded:
        return file.path
    if not (target := directory / file.path.parent.name / file.name).exists():
        with media.write_atomically(target, shared=True) as temporary_path:
            shutil.copyfile(file.path, temporary_path)
    return target
