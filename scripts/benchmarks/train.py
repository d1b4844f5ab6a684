"""The time of a training step, against the paper's recipe."""

import logging
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.benchmarks.harness import BenchmarkEnv, Row, format_speedup


def benchmark_training(env: BenchmarkEnv) -> Iterator[Row]:
    directory = env.make_inputs(env.small_images[::8], 200)
    our_time, wait_fraction = _profile_training(env, directory, "trainer.max_steps=100")
    paper_time, _ = _profile_training(env, directory, "experiment=paper", "trainer.max_steps=6")
    yield "training, per image", format_speedup(our_time, paper_time, "experiment=paper")
    yield "waiting for data", f"{wait_fraction:.1%} of a step"


def _profile_training(env: BenchmarkEnv, root: Path, *overrides: str) -> tuple[float, float]:
    """Return the seconds per image, and the fraction of them spent waiting for data."""
    from hydra import compose, initialize_config_dir
    from pytorch_lightning import Trainer
    from pytorch_lightning.profilers import SimpleProfiler

    from harmonize.bundled import CONFIG_DIRECTORY
    from harmonize.cli.overrides import instantiate_config

    logging.disable(logging.WARNING)  # suppresses Lightning's profiler summary
    with initialize_config_dir(str(CONFIG_DIRECTORY), version_base="1.3"):
        config = compose("train", [f"data.root={root}", f"output={env.directory}", *overrides])
    options: Any = {**config.trainer, "enable_progress_bar": False, "profiler": SimpleProfiler()}
    Trainer(**options, logger=False, enable_checkpointing=False, enable_model_summary=False).fit(
        *(instantiate_config(config[group]) for group in ("recipe", "data"))
    )
    step, wait = (
        statistics.fmean(options["profiler"].recorded_durations[action][1:])
        for action in ("run_training_batch", "[_TrainingEpochLoop].train_dataloader_next")
    )
    return (step + wait) / config.data.batch_size, wait / (step + wait)
