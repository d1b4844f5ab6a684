"""`harmonize study`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from harmonize.cli.browser import OpenBrowser, Port, announce_url
from harmonize.cli.console import EXIT_FAILURE, print_message, sanitize_text, track_progress
from harmonize.cli.options import Device, Json, Overwrite
from harmonize.errors import HarmonizeError

if TYPE_CHECKING:
    import pandas as pd

    from harmonize.evaluation.scores import ScoreRecord
    from harmonize.evaluation.study.trials import RatingTrial

REPORT_FILE_NAME = "study.html"


def study(
    inputs: Annotated[Path | None, Argument(help="The directory of original images.")] = None,
    results: Annotated[
        list[Path] | None,
        Argument(help="One directory per method, named after it, with the inputs' file names."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The study directory to create or resume.")
    ] = None,
    report: Annotated[
        Path | None, Option(help="Only write the report for this study directory or table.")
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="The number of inputs to rate.", show_default="all")
    ] = None,
    host: Annotated[
        str | None, Option(help="The address to listen on.", show_default="loopback")
    ] = None,
    port: Port = 0,
    open_browser: OpenBrowser = True,
    seed: Annotated[int, Option(min=0, help="Seeds the sample, trial order and bootstrap.")] = 0,
    device: Device = "auto",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run a blind rating study in a browser. Ctrl-C stops it and writes the report.

    Example: harmonize study photos/ results/ours results/theirs -o study/
    """
    if not (inputs and results and output and not report) and not (report and not inputs):
        raise HarmonizeError("pass INPUTS RESULTS... -o STUDY to run a study, or --report STUDY.")

    from harmonize.evaluation.study.rating_log import RatingLog
    from harmonize.evaluation.study.ratings import RATINGS_FILE_NAME
    from harmonize.evaluation.study.site import StudySite
    from harmonize.media import check_outputs
    from harmonize.reporting.server import LOOPBACK, serve_routes

    if report:
        table = report / RATINGS_FILE_NAME if report.is_dir() else report
        page = (output or table.parent) / REPORT_FILE_NAME
        _write_report(table, page, seed, device, overwrite, as_json)
    elif inputs and results and output:
        trials = _prepare_trials(inputs, results, sample, seed)
        table, page = output / RATINGS_FILE_NAME, output / REPORT_FILE_NAME
        with RatingLog(table) as log:
            # A resumed study updates its own report. Without ratings, the report is another's.
            check_outputs([page], [inputs, *results, table], overwrite or len(log) > 0)
            log.check_digests(trial for group in trials for trial in group)
            routes = StudySite(trials, log, seed).create_routes()
            with serve_routes(routes, "harmonize.evaluation.study", host or LOOPBACK, port) as url:
                announce_url(url, open_browser)
        print_message(f"{len(log)} ratings are in {table}.")
        if len(log):
            _write_report(table, page, seed, device, True, as_json)


def _prepare_trials(
    input_directory: Path, result_directories: list[Path], sample_size: int | None, seed: int
) -> list[list["RatingTrial"]]:
    from harmonize.evaluation.study.ratings import normalize_name
    from harmonize.evaluation.study.trials import create_trials, find_results, sample_inputs

    # Unlike resolve(), abspath keeps the name of a symlink.
    methods = {normalize_name(Path(os.path.abspath(x)).name): x for x in result_directories}  # noqa: PTH100
    if len(methods) < len(result_directories):
        raise HarmonizeError("two RESULTS directories have the same method name. Rename one.")
    results, skipped_count = find_results(input_directory, methods)
    if skipped_count:
        print_message(f"note: skipped {skipped_count} inputs that lack a method's result.")
    results = sample_inputs(results, sample_size or len(results), seed)
    trials = list(track_progress(create_trials(results), len(results), "Checking"))
    print_message(f"Each rater sees {len(trials) * len(methods)} results: {', '.join(methods)}.")
    return trials


def _write_report(
    table: Path, page: Path, seed: int, device: str, overwrite: bool, as_json: bool
) -> None:
    from harmonize.evaluation.study.ratings import find_modified_images, read_ratings
    from harmonize.evaluation.study.report import SCALES, StudyReport
    from harmonize.media import check_outputs

    ratings = read_ratings(table)
    images = {table.parent / name for name in (*ratings.reference, *ratings.image)}
    check_outputs([page], [table, *images, *{image.parent for image in images}], overwrite)
    modified = find_modified_images(ratings)
    try:
        if modified:
            raise HarmonizeError(f"{modified[0]}: the file changed after it was rated. Restore it.")
        metrics = _measure_results(ratings, device)
    except HarmonizeError as error:
        print_message(f"error: PCHI's weights are not refitted: {sanitize_text(str(error))}")
        metrics = []
    report = StudyReport.from_ratings(ratings, metrics, modified, seed)
    report.write_html(page)
    if as_json:
        print(json.dumps(report.to_dict()))
    else:
        width = max(map(len, ["method", *report.scores]))
        print("method".ljust(width), *(f"{scale:>12}" for scale in SCALES))
        for method, scores in report.scores.items():
            means = (f"{score.mean:12.2f}" for score in scores.values())
            print(sanitize_text(method).ljust(width), *means)
    for note in report.notes:
        print_message(f"note: {sanitize_text(note)}")
    print_message(f"Report: {page}")
    raise Exit(0 if metrics else EXIT_FAILURE)


def _measure_results(ratings: "pd.DataFrame", device: str) -> list["ScoreRecord"]:
    from harmonize.evaluation.scores import Scorer
    from harmonize.evaluation.study.report import list_rated_pairs
    from harmonize.media import MAX_PIXELS
    from harmonize.pipeline.parallel import parallel_map

    pairs, scorer = list_rated_pairs(ratings), Scorer(device, MAX_PIXELS)
    records = list(track_progress(parallel_map(scorer, pairs), len(pairs), "Measuring"))
    if errors := [record["error"] for record in records if "error" in record]:
        raise HarmonizeError(errors[0])
    return records
