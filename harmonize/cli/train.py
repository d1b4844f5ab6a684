"""The Hydra jobs of `harmonize train` and `harmonize train-attention`."""

import json
import logging
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from harmonize.cli.console import EXIT_FAILURE, EXIT_INTERRUPTED, print_message, track_progress
from harmonize.cli.overrides import find_targets, instantiate_config, run_jobs
from harmonize.errors import HarmonizeError
from harmonize.training.termination import STOP_MESSAGE, exit_on_sigterm

_MINIMUM_VALUES = {
    "seed": 0,
    "checkpoint_every": 1,
    "data.batch_size": 1,
    "data.side": 1,
    "data.workers": 0,
}


def run_training_jobs(
    config_name: str, arguments: Sequence[str], resume: Path | None, as_json: bool
) -> None:
    def run_job(config: DictConfig) -> None:
        if weights := run_training(config, resume):
            print(json.dumps({"weights": str(weights)}) if as_json else f"Weights: {weights}")

    run_jobs(config_name, arguments, run_job)


@exit_on_sigterm()
def run_training(
    config: DictConfig, resume: Path | None = None, reuse: bool = False
) -> Path | None:
    """Train, and return the weights' path on rank 0. `reuse` accepts a finished run instead."""
    if OmegaConf.is_missing(config.data, "root"):
        raise HarmonizeError("data.root has no value. Add data.root=DIRECTORY to the command.")
    config.data.root = str(Path(str(config.data.root)).resolve())
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    _validate_numbers(config)

    from harmonize.training import run_directory
    from harmonize.training.run import TimeLimitError, seed_run, train_recipe

    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="pytorch_lightning")
    seed_run(config.seed)
    data, recipe = instantiate_config(settings["data"]), instantiate_config(settings["recipe"])
    image_paths = chain(*getattr(data, "image_paths", ()))
    sources_digest = run_directory.compute_sources_digest(find_targets(settings), image_paths)
    directory = run_directory.select_run_directory(settings, sources_digest, reuse)
    weights = directory / run_directory.WEIGHTS_NAME
    if reuse and weights.exists():
        return weights
    if not (resume or (directory / run_directory.CHECKPOINT_NAME).exists()):
        run_directory.report_unfinished_runs(settings)
    print_message(f"Training in {directory}. If it stops, the same command resumes it.")
    run_directory.write_run_settings(directory, settings, sources_digest)
    interval, options = config.checkpoint_every, settings["trainer"]
    try:
        with redirect_stdout(sys.stderr):  # stdout is for results, not for Lightning's tables
            trainer = train_recipe(
                recipe, data, directory, interval, options, track_progress, resume
            )
    except TimeLimitError:
        print_message("Stopped at the time limit. The same command resumes.")
        raise SystemExit(EXIT_FAILURE) from None
    except KeyboardInterrupt:
        print_message(STOP_MESSAGE)
        raise SystemExit(EXIT_INTERRUPTED) from None
    return weights if trainer.is_global_zero else None


def _validate_numbers(config: DictConfig) -> None:
    for key, minimum in _MINIMUM_VALUES.items():
        value = OmegaConf.select(config, key, default=minimum)
        if value is None and key == "data.workers":
            continue
        if not (isinstance(value, int) and minimum <= value < 2**32):
            raise HarmonizeError(f"{key}={value}: expected an integer, {minimum} to {2**32 - 1}.")
    if not (isinstance(rate := config.learning_rate, int | float) and rate >= 0):
        raise HarmonizeError(f"learning_rate={rate}: expected a non-negative number, such as 3e-3.")
