"""The trainable compact attention network. `graph` runs it without this module's imports."""

import segmentation_models_pytorch as smp
import torch
from torch import Tensor

from harmonize.attention.export import ExportedNetwork
from harmonize.attention.inputs import IMAGENET_STATISTICS


class CompactNetwork(ExportedNetwork):
    """A feature pyramid with heads for saliency, skin, and photograph or graphic."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, encoder: str = "tu-mobilenetv3_large_100", pretrained: bool = False, width: int = 32
    ) -> None:
        super().__init__()
        self.pyramid = smp.FPN(
            encoder,
            encoder_weights=pretrained or None,
            decoder_pyramid_channels=width,
            decoder_segmentation_channels=width,
            decoder_dropout=0.0,
            classes=2,
            aux_params={"classes": 1},
        )
        self.register_buffer("mean", torch.tensor(IMAGENET_STATISTICS[0]).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_STATISTICS[1]).view(1, 3, 1, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps, graphic = self.pyramid((image - self.mean) / self.std)
        return maps[:, :1], maps[:, 1:], graphic[:, :, None, None]
