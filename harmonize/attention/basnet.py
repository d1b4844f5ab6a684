"""BASNet (Qin et al., "BASNet: Boundary-Aware Salient Object Detection").

Layer names match the authors' checkpoint.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from harmonize.attention.inputs import IMAGENET_STATISTICS, normalize_channels

_DECODER_WIDTHS = {6: 512, 5: 512, 4: 512, 3: 256, 2: 128, 1: 64}
"""The input channels of each decoder stage, which equal those of its skip connection."""


class _ConvUnitModule(nn.Module):
    """Keeps each convolution and its batch norm as siblings, `convNAME` and `bnNAME`."""

    def add_unit(self, name: str, in_width: int, out_width: int, dilation: int = 1) -> None:
        self.add_module(f"conv{name}", nn.Conv2d(in_width, out_width, 3, 1, dilation, dilation))
        self.add_module(f"bn{name}", nn.BatchNorm2d(out_width))

    def apply_unit(self, name: str, features: Tensor) -> Tensor:
        return self.get_submodule(f"bn{name}")(self.get_submodule(f"conv{name}")(features)).relu()


class _Refiner(_ConvUnitModule):
    def __init__(self) -> None:
        super().__init__()
        self.conv0, self.conv_d0 = nn.Conv2d(1, 64, 3, padding=1), nn.Conv2d(64, 1, 3, padding=1)
        for level in range(1, 6):
            self.add_unit(str(level), 64, 64)
        for level in range(1, 5):
            self.add_unit(f"_d{level}", 128, 64)

    def forward(self, logits: Tensor) -> Tensor:
        features, skips = self.conv0(logits), []
        for level in range(1, 5):
            skips.append(self.apply_unit(str(level), features))
            features = _downsample_features(skips[-1])
        features = self.apply_unit("5", features)
        for level in range(4, 0, -1):
            features = self.apply_unit(f"_d{level}", _concatenate_skip(features, skips.pop()))
        return logits + self.conv_d0(features)


class BASNet(_ConvUnitModule):
    INPUT_SIZE = 256

    def __init__(self) -> None:
        super().__init__()
        self.inconv, self.inbn = nn.Conv2d(3, 64, 3, padding=1), nn.BatchNorm2d(64)
        self.encoder1, self.encoder2 = _make_stage(64, 64, 3), _make_stage(64, 128, 4)
        self.encoder3, self.encoder4 = _make_stage(128, 256, 6), _make_stage(256, 512, 3)
        for stage in (5, 6):
            for block in (1, 2, 3):
                self.add_module(f"resb{stage}_{block}", BasicBlock(512, 512))
        self._add_block("bg", 512, 512, 512, (2, 2))
        self.outconvb = nn.Conv2d(512, 1, 3, padding=1)
        for stage, width in _DECODER_WIDTHS.items():
            out_width = _DECODER_WIDTHS.get(stage - 1, width)
            self._add_block(f"{stage}d", 2 * width, width, out_width, (1, 2 if stage == 6 else 1))
            self.add_module(f"outconv{stage}", nn.Conv2d(out_width, 1, 3, padding=1))
        self.refunet = _Refiner()

    @staticmethod
    def normalize_input(image: Tensor) -> Tensor:
        """Divide each image by its own maximum, as the authors do, then standardize it."""
        maximum = image.amax((1, 2, 3), keepdim=True).clamp(min=1e-6)
        return normalize_channels(image / maximum, *IMAGENET_STATISTICS)

    def forward(self, image: Tensor) -> Tensor:
        """Logits, (B, 8, H, W): refined, the decoder's six stages from the finest, the bridge."""
        features, skips = self.inbn(self.inconv(image)).relu(), []
        for encoder in (self.encoder1, self.encoder2, self.encoder3, self.encoder4):
            skips.append(features := encoder(features))
        for stage in (5, 6):
            features = _downsample_features(features)
            for block in (1, 2, 3):
                features = self.get_submodule(f"resb{stage}_{block}")(features)
            skips.append(features)
        features = self._apply_block("bg", features)
        side_logits = [self.outconvb(features)]
        for stage in _DECODER_WIDTHS:
            features = self._apply_block(f"{stage}d", _concatenate_skip(features, skips.pop()))
            side_logits.append(self.get_submodule(f"outconv{stage}")(features))
        logits = [F.interpolate(x, image.shape[2:], mode="bilinear") for x in reversed(side_logits)]
        return torch.cat([self.refunet(logits[0]), *logits], 1)

    def _add_block(
        self, name: str, in_width: int, mid_width: int, out_width: int, dilations: tuple[int, int]
    ) -> None:
        self.add_unit(f"{name}_1", in_width, mid_width, dilations[0])
        self.add_unit(f"{name}_m", mid_width, mid_width, dilations[1])
        self.add_unit(f"{name}_2", mid_width, out_width, dilations[1])

    def _apply_block(self, name: str, features: Tensor) -> Tensor:
        for suffix in ("1", "m", "2"):
            features = self.apply_unit(f"{name}_{suffix}", features)
        return features


def _make_stage(in_width: int, width: int, block_count: int) -> nn.Sequential:
    """A stage of ResNet-34."""
    shortcut = None
    if in_width != width:
        convolution = nn.Conv2d(in_width, width, 1, 2, bias=False)
        shortcut = nn.Sequential(convolution, nn.BatchNorm2d(width))
    first = BasicBlock(in_width, width, 2 if shortcut else 1, shortcut)
    return nn.Sequential(first, *(BasicBlock(width, width) for _ in range(block_count - 1)))


def _downsample_features(features: Tensor) -> Tensor:
    return F.max_pool2d(features, 2, ceil_mode=True)


def _concatenate_skip(coarse: Tensor, skip: Tensor) -> Tensor:
    return torch.cat([F.interpolate(coarse, skip.shape[2:], mode="bilinear"), skip], 1)
