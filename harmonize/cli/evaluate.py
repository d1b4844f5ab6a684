"""`harmonize evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harmonize.cli import console
from harmonize.cli.console import print_message, track_progress
from harmonize.cli.options import Device, Json, MaxMegapixels, get_pixel_limit
from harmonize.errors import HarmonizeError
from harmonize.harmony.mode import Mode
from harmonize.settings import Settings


def evaluate(
    before: Annotated[Path, Argument(help="An image, or a directory of images.")],
    after: Annotated[Path, Argument(help="Its result, or a directory with the same names.")],
    mode: Annotated[
        str | None, Option(help="With --anchor, also report the fraction of discord removed.")
    ] = None,
    anchor: Annotated[str | None, Option(help="Degrees of HSV hue, or '#hex'.")] = None,
    max_megapixels: MaxMegapixels = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Score results against their inputs: PCHI and its terms, PSNR, SSIM and delta E00.

    Example: harmonize evaluate photos/ out/ --json
    """
    from harmonize.evaluation.pairs import find_pairs

    target, pairs = _parse_target(mode, anchor), find_pairs(before, after)

    from harmonize.evaluation.scores import Scorer, compute_means, gather_records
    from harmonize.harmony.template import Template
    from harmonize.pipeline.parallel import get_rank_and_world_size, get_rank_shard, parallel_map

    shard = get_rank_shard(pairs)
    scorer = Scorer(device, get_pixel_limit(max_megapixels), target and Template.of(*target))
    with console.catch_interrupt() as stop:
        records = list(track_progress(parallel_map(scorer, shard, stop), len(shard), "Evaluating"))
    if len(records) < len(shard):
        print_message(f"Stopped after {len(records)} of {len(shard)} pairs.")
        raise Exit(console.EXIT_INTERRUPTED)
    records = gather_records(records)
    if get_rank_and_world_size()[0] > 0:
        return

    errors = [record["error"] for record in records if "error" in record]
    for error in errors:
        print_message(f"error: {error}")
    summary = {"pairs": len(records) - len(errors), **compute_means(records)}
    if as_json:
        print("\n".join(map(json.dumps, [*records, summary])))
    else:
        print("\n".join(f"{name:<14}{round(value, 4)}" for name, value in summary.items()))
    raise Exit(console.EXIT_FAILURE if errors else 0)


def _parse_target(mode: str | None, anchor: str | None) -> tuple[Mode, float] | None:
    if mode is None and anchor is None:
        return None
    settings = Settings.from_options(mode or "auto", anchor or "auto")
    if settings.automatic or isinstance(settings.anchor, str):
        raise HarmonizeError("give both --mode and --anchor, as `apply --json` reported them.")
    return settings.modes[0], settings.anchor
