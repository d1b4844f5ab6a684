"""`harmonize look`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from harmonize.cli.console import EXIT_FAILURE, print_message, sanitize_text, track_progress
from harmonize.cli.option_groups import (
    ModelOptions,
    SettingsOptions,
    expand_option_groups,
    list_option_files,
)
from harmonize.cli.options import Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.errors import format_error

if TYPE_CHECKING:
    from torch import Tensor

    from harmonize.media import Job

Inputs = Annotated[
    list[Path],
    Argument(help="Images, videos, SVG, CSS, design tokens and directories.", readable=False),
]


@expand_option_groups
def look(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", help="A .cube file, or a Hald .png.")],
    *,
    settings_options: SettingsOptions,
    overwrite: Overwrite = False,
    max_megapixels: MaxMegapixels = None,
    model_options: ModelOptions,
    as_json: Json = False,
) -> None:
    """Fit one transform to the inputs, as an sRGB LUT for an editor or for apply --look.

    Example: harmonize look shoot/ -o autumn.cube --mode analogous --anchor 30
    """
    from harmonize import media

    settings = settings_options.to_settings()
    # Only the sources are used, so any output directory without inputs will do.
    jobs = exclude_own_output(media.plan_jobs(inputs, output / "unused"), output, inputs)
    sources = [job.source for job in jobs]
    input_paths, has_errors = scan_inputs(inputs, None)
    option_files = list_option_files(settings_options, model_options)
    media.check_outputs([output], [*input_paths, *sources, *option_files], overwrite)

    from harmonize.lut.files import get_export_size
    from harmonize.pipeline.looks import resolve_set_content, write_look

    get_export_size(output)
    pipeline = model_options.load_pipeline()
    thumbnails, errors = read_thumbnails(sources, get_pixel_limit(max_megapixels))
    for error in errors:
        print_message(f"error: {error}")
    if not thumbnails:
        raise Exit(EXIT_FAILURE)
    target = write_look(pipeline, thumbnails, resolve_set_content(sources, settings), output)
    mode_name, anchor = target.modes[0].name, target.anchors[0]
    print_message(f"{output}: {mode_name} at {anchor:.0f}°, from sRGB to sRGB.")
    if as_json:
        record = {"output": str(output), "mode": mode_name, "anchor": anchor, "space": "sRGB"}
        print(json.dumps(record))
    raise Exit(EXIT_FAILURE if errors or has_errors else 0)


def scan_inputs(inputs: Sequence[Path], exclude: Path | None) -> tuple[list[Path], bool]:
    """Print what the search skips. Return the paths to protect, and whether there were errors."""
    from harmonize.media import scan_directories

    scan = scan_directories(inputs, exclude)
    if summary := scan.describe_skipped():
        print_message(f"note: {sanitize_text(summary)}")
    for error in scan.errors:
        print_message(f"error: {sanitize_text(error)}")
    # The target of a symlink in an input directory belongs to that directory too.
    symlinks = [path for path in scan.skipped if os.path.islink(path)]  # noqa: PTH114
    return [*inputs, *symlinks], bool(scan.errors)


def exclude_own_output(jobs: list["Job"], output: Path | None, inputs: list[Path]) -> list["Job"]:
    """Drop the job for `output`, a sheet or LUT that an earlier run left in an input directory."""
    from harmonize.media.manifest import ManifestReader

    if output is None or output in inputs or not os.path.isfile(output):  # noqa: PTH113
        return jobs
    record, is_unmodified = ManifestReader().find_record(output)
    if record is None or record.source or not is_unmodified:
        return jobs
    resolved = output.resolve()
    return [job for job in jobs if job.source.resolve() != resolved]


def read_thumbnails(sources: Sequence[Path], max_pixels: int) -> tuple[list["Tensor"], list[str]]:
    """The thumbnails to fit a shared transform to, and an error for each unreadable file."""
    from harmonize.pipeline.looks import read_file_thumbnails, sample_files
    from harmonize.pipeline.parallel import parallel_map

    errors = []

    def read_source(source: Path) -> list["Tensor"]:
        try:
            return read_file_thumbnails(source, len(sources), max_pixels)
        except Exception as error:
            errors.append(format_error(error, source))
            return []

    sampled = sample_files(sources)
    batches = track_progress(parallel_map(read_source, sampled), len(sampled), "Analyzing")
    return [thumbnail for batch in batches for thumbnail in batch], errors
