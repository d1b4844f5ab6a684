"""One progress bar over all the steps of a run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from harmonize.training.recipe import Recipe

ProgressTracker = Callable[[Iterable[int], int, str, Callable[[], str]], Iterator[int]]
"""Yields its items and displays their count, given the total, a title and a status callback."""


class StepProgress(Callback):
    def __init__(self, track_progress: ProgressTracker) -> None:
        self.track_progress, self.displayed_step = track_progress, -1
        self.steps: Iterator[int] = iter(())
        self.loss: Tensor | None = None

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero:
            total = cast(Recipe, module).total_steps
            self.steps = self.track_progress(range(total), total, "Training", self._format_loss)
            self._advance_bar(trainer.global_step)

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, index: int
    ) -> None:
        self.loss = outputs["loss"]
        self._advance_bar(trainer.global_step)

    def on_train_end(self, *_: object) -> None:
        deque(self.steps, maxlen=0)  # exhausting the iterator clears the bar

    def on_exception(self, *_: object) -> None:
        self.on_train_end()

    def _advance_bar(self, step: int) -> None:
        while self.displayed_step < step:
            self.displayed_step = next(self.steps, step)

    def _format_loss(self) -> str:
        """Called only when the bar is drawn, so that steps do not synchronize a GPU."""
        return "" if self.loss is None else f"loss {self.loss.item():.4f}"
