"""Saving, loading and resuming from a run's checkpoint."""

from pathlib import Path
from typing import Any, cast

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.training.recipe import Recipe

CHECKPOINT_VERSION = 1


class PeriodicCheckpoint(Checkpoint):
    """Saves every `interval` steps and at the last step. Raises instead if the run has diverged."""

    def __init__(self, path: Path, interval: int) -> None:
        self.path, self.interval = path, interval

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.saved_step, self.total_steps = trainer.global_step, cast(Recipe, module).total_steps

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        # Not in on_train_end: by then Lightning has counted a partial epoch as a complete one.
        step = trainer.global_step
        is_last = step >= self.total_steps or trainer.should_stop
        is_due = step > self.saved_step and (is_last or step % self.interval == 0)
        # The check synchronizes a GPU, so there it runs only before the weights are used.
        if is_due or module.device.type == "cpu":
            self._check_finite(trainer, outputs["loss"], *module.parameters())
        if is_due:
            trainer.save_checkpoint(self.path)
            self.saved_step = step

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._check_finite(trainer, *module.parameters())

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._check_finite(trainer, *module.parameters())

    def _check_finite(self, trainer: Trainer, *tensors: torch.Tensor) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise HarmonizeError(
                f"{self.path.parent}: the loss became NaN by step {trainer.global_step}; the last "
                "checkpoint is unchanged. Lower learning_rate, or check loss.weights."
            )


class Resumption(Callback):
    """Keeps a checkpoint's weights, moments and step, but this run's learning rate and schedule.

    `external_path` is the checkpoint if another run wrote it. That one must leave steps to train;
    a run's own may lack only its export.
    """

    def __init__(self, external_path: Path | None) -> None:
        self.external_path = external_path

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        step = checkpoint["global_step"]
        is_past_last_epoch = 0 < (trainer.max_epochs or 0) <= checkpoint["epoch"]
        if self.external_path and (step >= cast(Recipe, module).total_steps or is_past_last_epoch):
            raise HarmonizeError(
                f"{self.external_path}: it is at step {step}, which leaves this run nothing to "
                "train. Raise trainer.max_steps or trainer.max_epochs."
            )
        configured: Any = module.configure_optimizers()
        optimizer, scheduler = configured["optimizer"], configured["lr_scheduler"]["scheduler"]
        optimizer.step()  # a no-op without gradients, but the scheduler warns if it steps first
        for _ in range(step):  # a closed form would differ from an uninterrupted run in one bit
            scheduler.step()
        checkpoint["optimizer_states"][0] = {
            "state": _select_moments(checkpoint["optimizer_states"][0], optimizer),
            "param_groups": optimizer.state_dict()["param_groups"],
        }
        checkpoint["lr_schedulers"] = [scheduler.state_dict()]
        checkpoint["callbacks"] = {}  # resets the elapsed time that max_time counts


def _select_moments(stored: dict[str, Any], optimizer: torch.optim.Optimizer) -> dict[int, Any]:
    """The stored moments that still have their parameter's shape; the optimizer restarts the rest.

    Moments are stored by index, so none can be matched if the parameter count has changed.
    """
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    if len(parameters) != sum(len(group["params"]) for group in stored["param_groups"]):
        return {}
    return {
        index: moments
        for index, moments in stored["state"].items()
        if all(x.shape == parameters[index].shape for key, x in moments.items() if key != "step")
    }


class SafeCheckpointIO(TorchCheckpointIO):
    """Checkpoints that are versioned, written atomically, and loaded without running code."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with media.write_atomically(Path(path)) as temporary, temporary.open("wb") as file:
            torch.save({**checkpoint, "harmonize_version": CHECKPOINT_VERSION}, file)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, "cpu", weights_only=True)
            version = checkpoint["harmonize_version"]
        except Exception:
            raise HarmonizeError(
                f"{path}: not a valid harmonize checkpoint. Delete it to start at step 0."
            ) from None
        if version != CHECKPOINT_VERSION:
            raise HarmonizeError(f"{path}: format {version} is too new. Upgrade harmonize.")
        return checkpoint


def validate_checkpoint(recipe: Recipe, path: Path) -> None:
    if not path.is_file():
        raise HarmonizeError(f"{path}: there is no such file. Pass a run's last.ckpt.")
    try:
        recipe.load_state_dict(SafeCheckpointIO().load_checkpoint(path)["state_dict"])
    except RuntimeError:
        raise HarmonizeError(
            f"{path}: it holds another network. Use the settings in its config.yaml."
        ) from None
