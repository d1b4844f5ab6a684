"""A stream of training samples that depends only on the step, so that resuming is exact."""

import math
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader, Dataset

HOLDOUT_MODULUS = 16


def is_held_out(path: Path) -> bool:
    """Whether an image is for validation. It depends only on the name, so all recipes agree."""
    return zlib.crc32(path.stem.encode()) % HOLDOUT_MODULUS == 0


class WeightedSourceSampler:
    """Samples from several sources in proportion to `shares`, reshuffling every epoch."""

    def __init__(self, sizes: Sequence[int], shares: Sequence[float], seed: int) -> None:
        self.sizes, self.seed = sizes, seed
        self.sample_count = sum(sizes)
        self.shares = np.asarray(shares) / sum(shares)
        self._epoch_order: tuple[int, np.ndarray] | None = None

    def __getitem__(self, sample_index: int) -> tuple[int, int]:
        """The source index, and the index within that source, of a global `sample_index`."""
        epoch, position = divmod(sample_index, self.sample_count)
        if self._epoch_order is None or self._epoch_order[0] != epoch:
            self._epoch_order = (
                epoch,
                self._shuffle_epoch(np.random.default_rng([self.seed, epoch])),
            )
        return tuple(self._epoch_order[1][position].tolist())

    def _shuffle_epoch(self, rng: np.random.Generator) -> np.ndarray:
        counts = rng.multinomial(self.sample_count, self.shares)
        index_pairs = [
            np.stack([np.full(count, source), np.resize(rng.permutation(size), count)], axis=1)
            for source, (size, count) in enumerate(zip(self.sizes, counts, strict=True))
        ]
        return rng.permutation(np.concatenate(index_pairs))


def make_step_loader(
    trainer: Trainer | None,
    samples: Dataset[Any],
    epoch_size: int,
    batch_size: int,
    workers: int | None,
) -> DataLoader[Any]:
    """Epochs of `epoch_size` samples. `workers` defaults to 1 per 4 cores, at most 8 per device."""
    assert trainer is not None
    if workers is None:
        workers = min((os.cpu_count() or 1) // (4 * trainer.num_devices), 8)
    return DataLoader(
        samples,
        batch_sampler=StepBatchSampler(trainer, epoch_size, batch_size),
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=trainer.strategy.root_device.type == "cuda",
    )


class StepBatchSampler:
    """Yields one epoch of batches of global sample indices, starting at the trainer's step."""

    def __init__(self, trainer: Trainer, epoch_size: int, batch_size: int) -> None:
        self.trainer, self.batch_size = trainer, batch_size
        self.step_count = math.ceil(epoch_size / (batch_size * trainer.world_size))

    def __len__(self) -> int:
        return self.step_count

    def __iter__(self) -> Iterator[list[int]]:
        trainer = self.trainer
        first_step = trainer.global_step * trainer.accumulate_grad_batches
        for step in range(first_step, first_step + self.step_count):
            first_index = (step * trainer.world_size + trainer.global_rank) * self.batch_size
            yield list(range(first_index, first_index + self.batch_size))
