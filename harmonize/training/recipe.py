"""The interface between a run and the module that it trains."""

import math
from pathlib import Path

from pytorch_lightning import LightningModule

from harmonize.errors import HarmonizeError


class Recipe(LightningModule):
    """A Lightning module that can export its trained network as a weights file."""

    def export_weights(self, path: Path) -> None:
        raise NotImplementedError

    @property
    def total_steps(self) -> int:
        # Lightning's own estimate would start the data loader before the checkpoint is restored.
        trainer, limits = self.trainer, [self.trainer.max_steps]
        if trainer.max_epochs and trainer.max_epochs > 0:
            loader = trainer.datamodule.train_dataloader()  # type: ignore[attr-defined]
            epoch_steps = math.ceil(len(loader) / trainer.accumulate_grad_batches)
            limits.append(trainer.max_epochs * epoch_steps)
        if max(limits) <= 0:
            raise HarmonizeError("set trainer.max_steps or trainer.max_epochs to a positive limit.")
        return min(limit for limit in limits if limit > 0)
