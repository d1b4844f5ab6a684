"""`harmonize apply`."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from harmonize.cli.console import (
    EXIT_FAILURE,
    EXIT_INTERRUPTED,
    catch_interrupt,
    print_message,
    track_progress,
)
from harmonize.cli.look import Inputs, exclude_own_output, read_thumbnails, scan_inputs
from harmonize.cli.option_groups import (
    ModelOptions,
    SettingsOptions,
    expand_option_groups,
    list_option_files,
)
from harmonize.cli.options import Json, MaxMegapixels, Overwrite, get_pixel_limit
from harmonize.errors import HarmonizeError

if TYPE_CHECKING:
    from harmonize.media import Job
    from harmonize.pipeline.files import FileProcessor

MAX_SHEET_ROWS = 100


@expand_option_groups
def apply(
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The output directory.")],
    *,
    settings_options: SettingsOptions,
    look: Annotated[
        Path | None, Option(help="Instead of a mode: an sRGB LUT, as .cube or a Hald image.")
    ] = None,
    together: Annotated[
        bool, Option("--together", help="Fit one transform to all the inputs.")
    ] = False,
    mask: Annotated[
        Path | None,
        Option(
            help="Also protect the white area of this mask, or of same-named masks in a directory."
        ),
    ] = None,
    free: Annotated[
        Path | None,
        Option(help="Like --mask, but recolor the white area even where it is protected."),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            help="png, jpg, tiff...; for videos, mp4, mov, mkv or webm.",
            show_default="as the input",
        ),
    ] = None,
    quality: Annotated[
        int | None,
        Option(min=1, max=100, help="For lossy formats.", show_default="no visible loss"),
    ] = None,
    overwrite: Overwrite = False,
    skip_existing: Annotated[
        bool, Option("--skip-existing", help="Keep existing outputs, to resume a run.")
    ] = False,
    sheet: Annotated[
        Path | None, Option(help=f"Draw a contact sheet of the first {MAX_SHEET_ROWS} images.")
    ] = None,
    max_megapixels: MaxMegapixels = None,
    model_options: ModelOptions,
    as_json: Json = False,
) -> None:
    """Recolor images, videos, SVG, CSS and tokens toward a harmony. Inputs are never modified.

    Example: harmonize apply photos/ -o out --mode complementary --anchor '#ff8800'
    """
    from harmonize import media

    settings, max_pixels = settings_options.to_settings(look), get_pixel_limit(max_megapixels)
    if overwrite and skip_existing:
        raise HarmonizeError("--overwrite and --skip-existing are mutually exclusive. Use one.")
    jobs = exclude_own_output(media.plan_jobs(inputs, output, format, skip_existing), sheet, inputs)
    input_paths, has_errors = scan_inputs(inputs, output)
    masks = [path for path in (mask, free) if path]
    for path in masks:
        jobs = _exclude_masks(jobs, path, inputs)
    if look:  # A Hald image among the inputs must not be recolored.
        jobs = [job for job in jobs if job.source.resolve() != look.resolve()]
    protected = [*input_paths, *masks, look, *list_option_files(settings_options, model_options)]
    # An unrecorded file under an input directory may be an original: it cannot be skipped either.
    states = ("unrecorded", "recorded", "modified") if overwrite else ("unrecorded",)
    targets = (job.target for job in jobs if job.target_state in states)
    media.check_outputs(filterfalse(os.path.isdir, targets), protected, overwrite=True)
    if sheet and skip_existing and sheet.exists():
        print_message(f"note: {sheet} exists and is not replaced.")
        sheet = None
    if sheet:
        _check_sheet(sheet, jobs, masks)
        media.check_outputs([sheet], protected, overwrite)
    if together and skip_existing and any(job.target.exists() for job in jobs):
        print_message(
            "note: --together matches the existing outputs only if the inputs are the same."
        )

    from harmonize.pipeline.files import FileProcessor
    from harmonize.pipeline.looks import fit_shared_transform, resolve_set_content
    from harmonize.pipeline.masks import make_mask_finder
    from harmonize.pipeline.parallel import get_rank_and_world_size, get_rank_shard

    pipeline = model_options.load_pipeline()
    finder = make_mask_finder(mask, free) if masks else None
    if together and not look:
        # An unreadable file is reported when its job runs.
        sources = [job.source for job in jobs]
        if thumbnails := read_thumbnails(sources, max_pixels)[0]:
            set_settings = resolve_set_content(sources, settings)
            pipeline = fit_shared_transform(pipeline, thumbnails, set_settings)
    shard = get_rank_shard(jobs)
    processor = FileProcessor(
        pipeline,
        settings,
        finder,
        "overwrite" if overwrite else "skip" if skip_existing else "refuse",
        quality,
        max_pixels,
        frozenset(shard[:MAX_SHEET_ROWS] if sheet and get_rank_and_world_size()[0] == 0 else ()),
    )
    status = _run_jobs(processor, shard, sheet, as_json)
    raise Exit(status or (EXIT_FAILURE if has_errors else 0))


def _run_jobs(
    processor: "FileProcessor", jobs: Sequence["Job"], sheet: Path | None, as_json: bool
) -> int:
    """Print each result and a summary, write `sheet`, and return the exit status."""
    from harmonize.media import derive_output
    from harmonize.pipeline.parallel import parallel_map

    counts: Counter[str] = Counter(done=0)
    sheet_rows = {}
    video_progress: dict[Job, float] = {}

    def format_video_progress() -> str:
        return ", ".join(f"{job.name} {x:.0%}" for job, x in video_progress.copy().items())

    with catch_interrupt() as stop:
        processor = replace(processor, stop=stop, progress=video_progress.__setitem__)
        results = parallel_map(processor, jobs, stop)
        for result in track_progress(results, len(jobs), "Harmonizing", format_video_progress):
            video_progress.pop(result.job, None)
            if result.status == "stopped":
                continue
            counts[result.status] += 1
            if result.sheet_row:
                sheet_rows[result.job.source] = result.sheet_row
            prefix = "error" if result.status == "failed" else f"note: {result.job.source}"
            for message in result.messages:
                print_message(f"{prefix}: {message}")
            if as_json:
                print(json.dumps(result.to_record()), flush=True)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    if remaining_count := len(jobs) - counts.total():
        summary = f"Stopped: {summary}, {remaining_count} left. Resume with --skip-existing"
    print_message(f"{summary}.")
    if sheet and sheet_rows:
        from harmonize.pipeline.contact_sheet import write_sheet

        with derive_output(sheet, sheet_rows, processor.existing == "overwrite"):
            write_sheet(list(sheet_rows.values()), sheet)
        print_message(f"Sheet: {sheet}")
    return EXIT_INTERRUPTED if remaining_count else EXIT_FAILURE if counts["failed"] else 0


def _exclude_masks(jobs: list["Job"], mask: Path, inputs: list[Path]) -> list["Job"]:
    """Drop the jobs whose source is a mask, and raise if an output would be among the masks."""
    root = mask.resolve()
    if any(path.resolve().is_relative_to(root) for path in inputs):
        raise HarmonizeError(f"{mask}: the inputs would be their own masks. Use a separate path.")
    jobs = [job for job in jobs if not job.source.resolve().is_relative_to(root)]
    if any(job.target.resolve().is_relative_to(root) for job in jobs):
        raise HarmonizeError(f"{mask}: outputs would replace masks. Use another output directory.")
    return jobs


def _check_sheet(sheet: Path, jobs: list["Job"], masks: list[Path]) -> None:
    if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise HarmonizeError(f"{sheet}: unsupported suffix for --sheet; expected .png or .jpg.")
    images = {path.resolve() for job in jobs for path in (job.source, job.target)}
    if sheet.resolve() in images or any(sheet.resolve().is_relative_to(x.resolve()) for x in masks):
        raise HarmonizeError(f"{sheet}: the sheet would replace an image. Use another path.")
