"""Training samples: two crops of an image, and a target harmony."""

import colorsys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from harmonize.color.srgb import linear_to_luminance
from harmonize.harmony.mode import Mode, load_mode
from harmonize.media.thumbnail import subsample_image
from harmonize.pipeline.analysis import MAIN_COLOR_SIZE
from harmonize.training.stream import WeightedSourceSampler

MAX_RANDOM_SECTOR_COUNT = 4
PALETTE_SIZE = 4
FLAG_PROBABILITIES = (0.6, 0.2, 0.7)
"""Of `move_lightness`, `keep_memory_colors` and `graphic`."""
# An orthonormal basis of the RGB plane that is perpendicular to gray.
_CHROMA_BASIS = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])


class TrainingSample(NamedTuple):
    thumbnail: Tensor
    """The five planes of a cache entry, as uint8: the input of the fit."""
    crop: Tensor
    """Other pixels of the same planes, closer together: the input of the losses."""
    sectors: Tensor
    anchor_offset: Tensor
    """Degrees added to the fitted anchor."""
    palette: Tensor
    """sRGB, (3, 1, PALETTE_SIZE), for the steps whose target is a palette."""
    move_lightness: Tensor
    """This and the other flags are (1, 1, 1), 0 or 1."""
    keep_memory_colors: Tensor
    graphic: Tensor


class ModeSampler:
    """One mode given by its `sectors`, or a `mix` of named ones and "random", by weight."""

    def __init__(
        self, sectors: Sequence[object] | None = None, mix: Mapping[str, float] | None = None
    ) -> None:
        weights = mix or {"": 1.0}
        self.probabilities = np.array(list(weights.values())) / sum(weights.values())
        self.modes = (
            [None if name == "random" else load_mode(name) for name in mix]
            if mix
            else [Mode.from_sectors("mode", sectors or ())]
        )
        self.count = max(
            len(mode.sectors) if mode else MAX_RANDOM_SECTOR_COUNT for mode in self.modes
        )

    def sample_sectors(self, rng: np.random.Generator) -> Tensor:
        """(count, 2)."""
        mode = self.modes[rng.choice(len(self.modes), p=self.probabilities)]
        if mode is None:
            count = rng.integers(1, MAX_RANDOM_SECTOR_COUNT + 1)
            centers = [0, *rng.uniform(30, 330, count - 1)]
            mode = Mode.from_sectors(
                "random", zip(centers, rng.uniform(10, 160 / count, count), strict=True)
            )
        return torch.tensor(mode.pad_sectors(self.count))


class TrainingDataset(Dataset[TrainingSample]):
    """Sample `index` is always the same image, crop, colors and target.

    `vivid` is the share of samples whose hues are rotated and spread, and whose lightness contrast
    is often reduced, so that only hue separates their colors. Half of the anchors get a normal
    offset of `anchor_spread` degrees.
    """

    def __init__(
        self,
        groups: Sequence[Sequence[Path]],
        mix: WeightedSourceSampler,
        modes: ModeSampler,
        side: int,
        vivid: float,
        anchor_spread: float,
    ) -> None:
        self.groups, self.mix, self.modes = groups, mix, modes
        self.side, self.vivid, self.anchor_spread = side, vivid, anchor_spread

    def __len__(self) -> int:
        return self.mix.sample_count

    def __getitem__(self, index: int) -> TrainingSample:
        rng = np.random.default_rng([self.mix.seed, index])
        group, item = self.mix[index]
        image = _crop_randomly(torch.from_numpy(np.load(self.groups[group][item])), 0.7, rng)
        crops = (
            subsample_image(image, MAIN_COLOR_SIZE),
            subsample_image(_crop_randomly(image, 0.6, rng), self.side),
        )
        if rng.random() < self.vivid:
            matrix, contrast = _sample_color_matrix(rng), min(rng.uniform(0.2, 1.4), 1)
            for crop in crops:
                colors = torch.tensordot(matrix, crop[:3].float(), 1)
                colors += (1 - contrast) * (140 - linear_to_luminance(colors))
                crop[:3] = colors.clamp_(0, 255).round_()
        offset = torch.tensor(rng.normal(0, self.anchor_spread) * rng.integers(2)).float()
        sectors, palette = self.modes.sample_sectors(rng), _sample_palette(rng)
        flags = torch.tensor(rng.random(3) < FLAG_PROBABILITIES).float().view(3, 1, 1, 1)
        return TrainingSample(*crops, sectors, offset, palette, *flags)


def _sample_palette(rng: np.random.Generator) -> Tensor:
    """Sample one to four vivid colors, often with a dark or a light neutral. Some may repeat."""
    hsv = rng.uniform((0, 0.5, 0.55), 1, (rng.integers(1, PALETTE_SIZE + 1), 3))
    dark, light = rng.uniform((0, 0, 0.05), (1, 0.8, 0.3)), rng.uniform((0, 0, 0.92), (1, 0.1, 1))
    neutrals = [color for color in (dark, light) if rng.random() < 0.4]
    colors = [colorsys.hsv_to_rgb(*x) for x in (*hsv[: PALETTE_SIZE - len(neutrals)], *neutrals)]
    return torch.tensor(np.resize(colors, (PALETTE_SIZE, 3)).T[:, None]).float()


def _crop_randomly(planes: Tensor, min_scale: float, rng: np.random.Generator) -> Tensor:
    size = np.array(planes.shape[1:])
    height, width = extent = (size * rng.uniform(min_scale, 1, 2)).astype(int)
    top, left = rng.integers(0, size - extent + 1)
    return planes[:, top : top + height, left : left + width]


def _sample_color_matrix(rng: np.random.Generator) -> Tensor:
    """Sample a matrix that preserves grays, and stretches and rotates the chroma plane."""
    first, second = (
        np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        for angle in rng.uniform(0, 2 * np.pi, 2)
    )
    plane = first @ np.diag([rng.uniform(0.8, 1.2), rng.uniform(1, 2)]) @ second
    return torch.tensor(1 / 3 + _CHROMA_BASIS.T @ plane @ _CHROMA_BASIS, dtype=torch.float32)
