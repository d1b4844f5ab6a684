"""BiSeNet V2 (Yu et al., "BiSeNet V2: Bilateral Network with Guided Aggregation for Real-time
Semantic Segmentation").

Layer names match the checkpoints of CoinCheung/BiSeNet.
"""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harmonize.attention.inputs import ChannelValues

DATASET_STATISTICS: dict[str, tuple[ChannelValues, ChannelValues]] = {
    "cityscapes": ((0.3257, 0.3690, 0.3223), (0.2112, 0.2148, 0.2115)),
    "coco-stuff": ((0.46962251, 0.4464104, 0.40718787), (0.27469736, 0.27012361, 0.28515933)),
    "ade20k": ((0.49343230, 0.46819794, 0.43106043), (0.25680755, 0.25506608, 0.27422913)),
    "custom": ((0.4, 0.4, 0.4), (0.2, 0.2, 0.2)),
}
"""The input mean and standard deviation of each training dataset."""


def _make_conv_bn(
    in_width: int, width: int, kernel: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(in_width, width, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width))


def _make_unit(in_width: int, out_width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution, norm = _make_conv_bn(in_width, out_width, kernel, stride)
    return _name_layers(conv=convolution, bn=norm, relu=nn.ReLU())


def _name_layers(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class _Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.fuse = _make_unit(3, 16, stride=2), _make_unit(32, 16)
        self.left = nn.Sequential(_make_unit(16, 8, 1), _make_unit(8, 16, stride=2))

    def forward(self, image: Tensor) -> Tensor:
        features = self.conv(image)
        return self.fuse(torch.cat([self.left(features), F.max_pool2d(features, 3, 2, 1)], 1))


class _GatherAndExpand(nn.Module):
    """Downsamples by 2 if the channel count changes."""

    def __init__(self, in_width: int, out_width: int) -> None:
        super().__init__()
        mid_width, self.downsamples = 6 * in_width, in_width != out_width
        self.conv1 = _make_unit(in_width, in_width)
        self.conv2 = _make_conv_bn(mid_width, out_width, 1)
        if self.downsamples:
            self.dwconv1 = _make_conv_bn(in_width, mid_width, 3, 2, in_width)
            self.dwconv2 = _make_conv_bn(mid_width, mid_width, groups=mid_width)
            depthwise = _make_conv_bn(in_width, in_width, 3, 2, in_width)
            self.shortcut = depthwise + _make_conv_bn(in_width, out_width, 1)
        else:
            self.dwconv = _make_conv_bn(in_width, mid_width, groups=in_width)

    def forward(self, features: Tensor) -> Tensor:
        gathered = self.conv1(features)
        if self.downsamples:
            expanded, features = self.dwconv2(self.dwconv1(gathered)), self.shortcut(features)
        else:
            expanded = self.dwconv(gathered)
        return (features + self.conv2(expanded.relu())).relu()


class _Context(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bn = nn.BatchNorm2d(128)
        self.conv_gap, self.conv_last = _make_unit(128, 128, 1), _make_unit(128, 128)

    def forward(self, features: Tensor) -> Tensor:
        context = self.conv_gap(self.bn(features.mean((2, 3), keepdim=True)))
        return self.conv_last(features + context)


class _Aggregation(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.left1, self.right2 = (
            nn.Sequential(*_make_conv_bn(128, 128, groups=128), nn.Conv2d(128, 128, 1, bias=False))
            for _ in range(2)
        )
        self.left2 = nn.Sequential(*_make_conv_bn(128, 128, stride=2), nn.AvgPool2d(3, 2, 1))
        self.right1, self.conv = _make_conv_bn(128, 128), _make_conv_bn(128, 128)

    def forward(self, detail: Tensor, semantic: Tensor) -> Tensor:
        fine = self.left1(detail) * F.interpolate(self.right1(semantic), scale_factor=4).sigmoid()
        coarse = self.left2(detail) * self.right2(semantic).sigmoid()
        return self.conv(fine + F.interpolate(coarse, scale_factor=4)).relu()


def _make_head(in_width: int, width: int, class_count: int, aux_width: int = 0) -> nn.Sequential:
    upsampling: nn.Module = nn.Identity()
    if aux_width:
        upsampling = nn.Sequential(nn.Upsample(scale_factor=2), _make_unit(width, aux_width))
    classifier = nn.Sequential(upsampling, nn.Conv2d(aux_width or width, class_count, 1))
    return _name_layers(conv=_make_unit(in_width, width), drop=nn.Dropout(0.1), conv_out=classifier)


def _make_detail_stage(in_width: int, width: int, unit_count: int) -> nn.Sequential:
    first = _make_unit(in_width, width, stride=2)
    return nn.Sequential(first, *(_make_unit(width, width) for _ in range(unit_count - 1)))


def _make_semantic_stage(in_width: int, width: int, block_count: int) -> nn.Sequential:
    first = _GatherAndExpand(in_width, width)
    return nn.Sequential(first, *(_GatherAndExpand(width, width) for _ in range(block_count - 1)))


class BiSeNetV2(nn.Module):
    """The four `auxiliary` heads are used only in training."""

    def __init__(self, class_count: int, auxiliary: bool = False) -> None:
        super().__init__()
        self.detail = _name_layers(
            S1=_make_detail_stage(3, 64, 2),
            S2=_make_detail_stage(64, 64, 3),
            S3=_make_detail_stage(64, 128, 3),
        )
        self.segment = _name_layers(
            S1S2=_Stem(),
            S3=_make_semantic_stage(16, 32, 2),
            S4=_make_semantic_stage(32, 64, 2),
            S5_4=_make_semantic_stage(64, 128, 4),
            S5_5=_Context(),
        )
        self.bga, self.head = _Aggregation(), _make_head(128, 1024, class_count)
        self.auxiliary_names = ("aux2", "aux3", "aux4", "aux5_4") if auxiliary else ()
        for level, name in enumerate(self.auxiliary_names):
            self.add_module(name, _make_head(16 << level, 128, class_count, 16 << 2 * level))

    def forward(self, image: Tensor) -> list[Tensor]:
        """Logits (B, classes, H, W) of the main head, then the others. H and W: multiples of 32."""
        stages = [image]
        for stage in self.segment:
            stages.append(stage(stages[-1]))
        logits = [self.head(self.bga(self.detail(image), stages[-1]))]
        for index, name in enumerate(self.auxiliary_names, 1):
            logits.append(self.get_submodule(name)(stages[index]))
        return [F.interpolate(x, image.shape[2:], mode="bilinear") for x in logits]
