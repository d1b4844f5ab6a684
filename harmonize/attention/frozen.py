"""The frozen attention networks that the trainer and `Harmonizer` use."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from harmonize.attention.graph import Graph
from harmonize.attention.inputs import resize_square
from harmonize.attention.maps import Attention
from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.color.srgb import disable_autocast
from harmonize.errors import HarmonizeError
from harmonize.storage.weights import load_weights

MAP_SIZE = 192


class FrozenAttention(nn.Module):
    """Maps sRGB images (B, 3, H, W) to an `Attention` of side `MAP_SIZE`; always in eval mode."""

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, image: Tensor) -> Attention:
        with torch.no_grad(), disable_autocast(image.device):
            return self.compute_attention(image.float())

    def compute_attention(self, image: Tensor) -> Attention:
        raise NotImplementedError


class CompactAttention(FrozenAttention):
    """One small network for all maps. `weights` defaults to the shipped file."""

    def __init__(self, weights: str | Path | None = None) -> None:
        super().__init__()
        path = Path(weights or CHECKPOINT_DIRECTORY / "attention.safetensors")
        tensors, settings = load_weights(path, "attention")
        try:
            self.graph = Graph(settings["steps"], settings["outputs"], tensors)
        except KeyError as error:
            raise HarmonizeError(f"{path}: the operation {error} is not allowed.") from None
        self.eval()

    def compute_attention(self, image: Tensor) -> Attention:
        saliency, skin, graphic = (x.sigmoid() for x in self.graph(resize_square(image, MAP_SIZE)))
        return Attention(saliency, (saliency > 0.5).float(), skin, graphic)
