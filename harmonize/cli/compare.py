"""`harmonize compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from harmonize.cli.options import Device, Json


def compare(
    context: Context,
    data: Annotated[
        Path, Argument(help="A directory of images, or a table with image, mode and anchor.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The report directory.")],
    results: Annotated[
        list[Path] | None,
        Option(metavar="DIRECTORY", help="Another method's results, named by case. Repeatable."),
    ] = None,
    weights: Annotated[
        list[Path] | None,
        Option(help="Weights from `harmonize train`, as a method named for their run. Repeatable."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace results computed with other settings.")
    ] = False,
    device: Device = "auto",
    seed: Annotated[
        int | None, Option(min=0, help="Seeds training, intervals and examples.", show_default="0")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare methods on a data set, and write tables and a page. The same command resumes.

    Other arguments are Hydra overrides. The config groups are method, metric and loss, as in
    'method=[cohen-or,ours]'; training.root=DIRECTORY adds the methods that need training. --cfg job
    prints the config, and --multirun runs a sweep.

    Example: harmonize compare photos/ -o report 'modes=[triadic]'
    """
    from harmonize.cli.comparison import ComparisonJob
    from harmonize.cli.overrides import format_path_override, run_jobs

    job = ComparisonJob(data, results or [], weights or [], overwrite, as_json)
    overrides = [format_path_override("output", output), f"device={device}"]
    overrides += [] if seed is None else [f"seed={seed}"]
    run_jobs("compare", [*overrides, *context.args], job)
    raise Exit(job.exit_status)
