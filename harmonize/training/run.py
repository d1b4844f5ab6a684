"""A training run, from its first step or its checkpoint to its exported weights."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import LightningDataModule, Trainer, seed_everything
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.loggers import TensorBoardLogger

from harmonize.errors import HarmonizeError
from harmonize.training.checkpoints import (
    PeriodicCheckpoint,
    Resumption,
    SafeCheckpointIO,
    validate_checkpoint,
)
from harmonize.training.progress import ProgressTracker, StepProgress
from harmonize.training.recipe import Recipe
from harmonize.training.run_directory import CHECKPOINT_NAME, WEIGHTS_NAME
from harmonize.training.termination import attach_trainer, raise_if_terminated

log = logging.getLogger(__name__)


class TimeLimitError(Exception):
    """`trainer.max_time` ended the run before its last step."""


def seed_run(seed: int) -> None:
    seed_everything(seed, verbose=False)


def train_recipe(
    recipe: Recipe,
    data_module: LightningDataModule,
    directory: Path,
    checkpoint_interval: int,
    trainer_options: Mapping[str, Any],
    track_progress: ProgressTracker,
    external_checkpoint: Path | None = None,
) -> Trainer:
    """Train from the checkpoint in `directory`, else from `external_checkpoint`, else from step 0.

    Call it inside `exit_on_sigterm`.
    """
    own_checkpoint = directory / CHECKPOINT_NAME
    checkpoint = own_checkpoint if own_checkpoint.exists() else external_checkpoint
    callbacks = [
        Resumption(None if checkpoint is own_checkpoint else checkpoint),
        PeriodicCheckpoint(own_checkpoint, checkpoint_interval),
        LambdaCallback(
            on_train_batch_start=raise_if_terminated, on_validation_batch_start=raise_if_terminated
        ),
    ]
    if trainer_options.get("enable_progress_bar", True):
        callbacks.append(StepProgress(track_progress))
    trainer = _create_trainer(trainer_options, directory, callbacks)
    attach_trainer(trainer, directory)
    if checkpoint:
        validate_checkpoint(recipe, checkpoint)
        log.warning("Resuming from %s", checkpoint)
    try:
        trainer.fit(recipe, datamodule=data_module, ckpt_path=checkpoint)
        if trainer.should_stop and trainer.global_step < recipe.total_steps:
            raise TimeLimitError
        if trainer.enable_validation:
            trainer.validate(recipe, datamodule=data_module)
    except (SystemExit, RuntimeError) as error:  # the latter if Ctrl-C also ended a loader worker
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None  # Lightning would exit silently with status 1
        raise
    raise_if_terminated()
    if trainer.is_global_zero:
        recipe.export_weights(directory / WEIGHTS_NAME)
    return trainer


def _create_trainer(options: Mapping[str, Any], directory: Path, callbacks: list[Any]) -> Trainer:
    """Raise `HarmonizeError` if `options` are invalid or do not match the launcher's ranks."""
    plugins: list[Any] = [SafeCheckpointIO()]
    in_slurm_job = SLURMEnvironment.detect() and not TorchElasticEnvironment.detect()
    try:
        task_count = int(os.environ["SLURM_NTASKS"]) if in_slurm_job else 0
        if task_count == 1 and options.get("devices") != 1:
            plugins.append(LightningEnvironment())  # the only task starts the other ranks itself
        if task_count > 1 and "SLURM_NTASKS_PER_NODE" not in os.environ:
            raise HarmonizeError(
                f"SLURM_NTASKS={task_count} is set without SLURM_NTASKS_PER_NODE. Start the job "
                "with --ntasks-per-node equal to trainer.devices, or with --ntasks 1."
            )
        trainer = Trainer(
            **{**options, "enable_progress_bar": False},
            default_root_dir=directory,
            logger=TensorBoardLogger(directory, name="", version="", default_hp_metric=False),
            callbacks=callbacks,
            plugins=plugins,
            enable_model_summary=False,
        )
        device_count, node_count = trainer.num_devices, trainer.num_nodes
        is_single_task = task_count == node_count == 1
        if in_slurm_job and not is_single_task and task_count != device_count * node_count:
            raise HarmonizeError(
                f"SLURM_NTASKS={task_count} does not match trainer.devices={device_count} and "
                f"trainer.num_nodes={node_count}. Change those, or start the job with "
                f"srun --nodes {node_count} --ntasks-per-node {device_count}."
            )
        if environment := getattr(trainer.strategy, "cluster_environment", None):
            environment.validate_settings(device_count, node_count)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise HarmonizeError(f"trainer: {' '.join(str(error).split())}") from None
    return trainer
