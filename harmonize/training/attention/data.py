"""The attention recipe's data module: a weighted mixture of partly labeled sources."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from harmonize.attention.frozen import MAP_SIZE
from harmonize.errors import HarmonizeError
from harmonize.training.attention.samples import GENERATORS, LabeledImage, MaskSource
from harmonize.training.data import find_training_images
from harmonize.training.stream import WeightedSourceSampler, is_held_out, make_step_loader

GRAPHIC_INSET_PROBABILITY, PHOTO_INSET_PROBABILITY, DARKEN_PROBABILITY = 0.5, 0.1, 0.25

log = logging.getLogger(__name__)


class MaskDataset(Dataset[dict[str, Tensor]]):
    """A sample index determines both the image and its augmentation."""

    def __init__(self, sources: list[MaskSource], files: list[list[Path]], seed: int) -> None:
        self.sources, self.files, self.seed = sources, files, seed
        shares = [source.share for source in sources]
        self.sampler = WeightedSourceSampler(list(map(len, files)), shares, seed)
        # Insets are photos with and without skin, or every inset would be classified as a person.
        weights = [s.share * (s.graphic is False and s.skin is not None) for s in sources]
        self.inset_shares = np.array(weights) / sum(weights) if any(weights) else None

    def __getitem__(self, sample_index: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.seed, sample_index])
        source_index, file_index = self.sampler[sample_index]
        source = self.sources[source_index]
        sample = self._load_crop(source, self.files[source_index][file_index], rng)
        probability = GRAPHIC_INSET_PROBABILITY if source.graphic else PHOTO_INSET_PROBABILITY
        if self.inset_shares is not None and rng.random() < probability:
            inset_index = rng.choice(len(self.sources), p=self.inset_shares)
            inset_path = self.files[inset_index][rng.choice(len(self.files[inset_index]))]
            sample.paste_inset(self._load_crop(self.sources[inset_index], inset_path, rng), rng)
        return sample.jitter_colors(rng).to_tensors(source.graphic)

    def _load_crop(self, source: MaskSource, path: Path, rng: np.random.Generator) -> LabeledImage:
        if draw_image := GENERATORS.get(source.images):
            labeled = LabeledImage.from_image(source, draw_image(rng, MAP_SIZE), path)
        else:
            labeled = LabeledImage.from_file(source, path)
        if source.has_skin_masks and rng.random() < DARKEN_PROBABILITY:
            labeled = labeled.darken_skin(rng)
        return labeled.crop_randomly(rng, source.zoom, MAP_SIZE)


class MaskDataModule(LightningDataModule):
    """`sources` maps any name to the fields of a `MaskSource` under `root`."""

    def __init__(
        self,
        root: str,
        sources: Mapping[str, Mapping[str, Any]],
        batch_size: int,
        workers: int | None,
        seed: int,
    ) -> None:
        super().__init__()
        self.batch_size, self.workers = batch_size, workers
        parsed = [MaskSource(**x).resolve_directories(Path(str(root))) for x in sources.values()]
        self.image_paths = [_find_usable_images(source) for source in parsed]
        self.dataset = MaskDataset(parsed, self.image_paths, seed)

    def train_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        size = self.dataset.sampler.sample_count
        return make_step_loader(self.trainer, self.dataset, size, self.batch_size, self.workers)


def _find_usable_images(source: MaskSource) -> list[Path]:
    """The images of `source`, except those that are held out, unreadable or lack a mask."""
    if source.images in GENERATORS:
        return [Path(source.images)]
    readable_paths = []
    for path in find_training_images(Path(source.images)):
        if re.match(source.names, path.name):
            try:
                LabeledImage.from_file(source, path)
                readable_paths.append(path)
            except HarmonizeError as error:
                log.warning("Skipped %s", error)
    if not readable_paths:
        raise HarmonizeError(f"{source.images}: no image can be read together with its masks.")
    return [path for path in readable_paths if not is_held_out(path)] or readable_paths
