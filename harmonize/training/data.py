"""The mapping network's data: any directories of unlabeled images."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from harmonize import media
from harmonize.attention.frozen import FrozenAttention
from harmonize.errors import HarmonizeError
from harmonize.training.cache import ThumbnailCache
from harmonize.training.samples import ModeSampler, TrainingDataset, TrainingSample
from harmonize.training.stream import WeightedSourceSampler, is_held_out, make_step_loader

MAX_VALIDATION_SAMPLES = 256


class ImageDataModule(LightningDataModule):
    """`folders` maps a name of your choice to a `path`, absolute or under `root`, and its `share`.

    One image in 16 is held out for validation. `side`, `vivid` and `anchor_spread` are those of
    `TrainingDataset`.
    """

    def __init__(
        self,
        root: str,
        folders: Mapping[str, Mapping[str, Any]],
        attention: FrozenAttention,
        modes: ModeSampler,
        cache: str,
        batch_size: int,
        workers: int | None,
        side: int,
        vivid: float,
        anchor_spread: float,
        seed: int,
    ) -> None:
        super().__init__()
        self.roots = [Path(str(root), str(source["path"])) for source in folders.values()]
        self.shares = [source.get("share", 1.0) for source in folders.values()]
        self.image_paths = [find_training_images(root) for root in self.roots]
        self.cache = ThumbnailCache(Path(cache), attention)
        self.modes, self.seed, self.batch_size, self.workers = modes, seed, batch_size, workers
        self.side, self.vivid, self.anchor_spread = side, vivid, anchor_spread

    def prepare_data(self) -> None:
        assert self.trainer is not None
        image_paths = [path for group in self.image_paths for path in group]
        self.cache.add_entries(image_paths, self.trainer.strategy.root_device)

    def setup(self, stage: str) -> None:
        training, held_out = [], []
        for root, paths in zip(self.roots, self.image_paths, strict=True):
            entries = {p: self.cache.get_entry_path(p) for p in paths if self.cache.has_entry(p)}
            if not entries:
                raise HarmonizeError(f"{root}: none of its images can be read.")
            remaining = [entry for path, entry in entries.items() if not is_held_out(path)]
            training.append(remaining or list(entries.values()))
            held_out += [entry for path, entry in entries.items() if is_held_out(path)]
        # A small data set may hold out nothing; its metrics are still worth logging.
        validation = held_out or training[0]
        self.training = self._make_dataset(training, self.shares, self.vivid)
        self.validation = self._make_dataset([validation], [1.0], 0.0)

    def train_dataloader(self) -> DataLoader[TrainingSample]:
        count = len(self.training)
        return make_step_loader(self.trainer, self.training, count, self.batch_size, self.workers)

    def val_dataloader(self) -> DataLoader[TrainingSample]:
        # Each image appears up to twice, with different targets.
        indices = range(min(2 * len(self.validation), MAX_VALIDATION_SAMPLES))
        return DataLoader(self.validation, self.batch_size, sampler=indices)

    def _make_dataset(
        self, groups: list[list[Path]], shares: list[float], vivid: float
    ) -> TrainingDataset:
        mix = WeightedSourceSampler([len(group) for group in groups], shares, self.seed)
        return TrainingDataset(groups, mix, self.modes, self.side, vivid, self.anchor_spread)


def find_training_images(root: Path) -> list[Path]:
    if not root.is_dir():
        raise HarmonizeError(f"{root}: no such directory. Check the path.")
    if not (image_paths := media.find_images(root)):
        raise HarmonizeError(f"{root}: the directory has no images to train on.")
    return image_paths
