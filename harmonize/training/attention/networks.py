"""The paper's two networks, adapted to the interface of `AttentionModule`."""

from pathlib import Path

import torch
from torch import Tensor, nn

from harmonize.attention.basnet import BASNet
from harmonize.attention.bisenet import DATASET_STATISTICS, BiSeNetV2
from harmonize.attention.inputs import normalize_channels, resize_square
from harmonize.media.thumbnail import THUMBNAIL_SIZE
from harmonize.storage.weights import save_weights


class TrainableBASNet(nn.Module):
    """Learns saliency at each of its eight outputs."""

    heads = ("saliency",)

    def __init__(self) -> None:
        super().__init__()
        self.network = BASNet()

    def forward(self, image: Tensor) -> tuple[Tensor]:
        logits = self.network(BASNet.normalize_input(resize_square(image, BASNet.INPUT_SIZE)))
        return (resize_square(logits, image.shape[3]),)

    def export(self, path: Path) -> None:
        save_weights(path, "basnet", self.network.state_dict(), {})


class TrainableBiSeNet(nn.Module):
    """Learns two classes at each of its five heads: 1 is the `target`, "saliency" or "skin"."""

    def __init__(self, target: str) -> None:
        super().__init__()
        self.heads, self.network = (target,), BiSeNetV2(2, auxiliary=True)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        # Trained at THUMBNAIL_SIZE, the input size at inference.
        thumbnail = resize_square(image, THUMBNAIL_SIZE)
        outputs = self.network(normalize_channels(thumbnail, *DATASET_STATISTICS["custom"]))
        logits = torch.cat([output.diff(dim=1) for output in outputs], 1)
        return (resize_square(logits, image.shape[3]),)

    def export(self, path: Path) -> None:
        save_weights(path, "bisenet", self.network.state_dict(), {})
