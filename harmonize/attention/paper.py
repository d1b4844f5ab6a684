"""The paper's attention: BASNet for saliency and BiSeNet V2 for the foreground."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from harmonize.attention.basnet import BASNet
from harmonize.attention.bisenet import DATASET_STATISTICS, BiSeNetV2
from harmonize.attention.frozen import MAP_SIZE, CompactAttention, FrozenAttention
from harmonize.attention.inputs import normalize_channels, resize_square
from harmonize.attention.maps import Attention
from harmonize.errors import HarmonizeError
from harmonize.storage.weights import load_weights


class PaperAttention(FrozenAttention):
    """`basnet` and `bisenet` are official .pth checkpoints or files from `train-attention`.

    `dataset` is BiSeNet's training dataset; `foreground` and `skin` are its class indices. The
    compact network predicts `graphic`, and also skin if `skin` is empty: no public set has it.
    """

    def __init__(
        self,
        basnet: str | Path | None,
        bisenet: str | Path | None,
        dataset: str,
        foreground: Sequence[int],
        skin: Sequence[int] = (),
    ) -> None:
        super().__init__()
        if dataset not in DATASET_STATISTICS:
            raise HarmonizeError(f"dataset={dataset!r}: expected {', '.join(DATASET_STATISTICS)}.")
        saliency_state = _read_state_dict(basnet, "basnet")
        segment_state = _read_state_dict(bisenet, "bisenet")
        class_count = len(segment_state.get("head.conv_out.1.bias", [0]))
        segment_state = {k: v for k, v in segment_state.items() if not k.startswith("aux")}
        self.basnet = _load_state(BASNet(), saliency_state, basnet)
        self.bisenet = _load_state(BiSeNetV2(class_count), segment_state, bisenet)
        if not foreground or not {*foreground, *skin} <= set(range(class_count)):
            raise HarmonizeError(
                f"{bisenet}: foreground={foreground}, skin={skin}; expected class indices from 0 "
                f"to {class_count - 1}, and at least one in foreground."
            )
        self.dataset, self.foreground, self.skin = dataset, list(foreground), list(skin)
        self.compact = CompactAttention()
        self.eval().requires_grad_(False)

    def extra_repr(self) -> str:
        return f"dataset={self.dataset}, foreground={self.foreground}, skin={self.skin}"

    def compute_attention(self, image: Tensor) -> Attention:
        saliency = self.basnet(BASNet.normalize_input(resize_square(image, BASNet.INPUT_SIZE)))[
            :, :1
        ].sigmoid()
        low, high = saliency.amin((2, 3), keepdim=True), saliency.amax((2, 3), keepdim=True)
        saliency = (saliency - low) / (high - low).clamp(min=1e-6)

        resized = resize_square(image, -(-max(image.shape[2:]) // 32) * 32)
        logits = self.bisenet(normalize_channels(resized, *DATASET_STATISTICS[self.dataset]))[0]
        scores = resize_square(logits, MAP_SIZE).softmax(1)
        one_hot = torch.zeros_like(scores).scatter_(1, scores.argmax(1, keepdim=True), 1.0)
        compact = self.compact(image)
        return Attention(
            resize_square(saliency, MAP_SIZE).clamp(0, 1),
            one_hot[:, self.foreground].sum(1, keepdim=True),
            scores[:, self.skin].sum(1, keepdim=True) if self.skin else compact.skin,
            compact.graphic,
        )


def _read_state_dict(file: str | Path | None, kind: str) -> dict[str, Tensor]:
    if not file:
        raise HarmonizeError(
            f"the paper's attention needs {kind} weights, and none are shipped. Pass their path: "
            f"--{kind} FILE to apply, attention.{kind}=FILE to train."
        )
    path = Path(str(file))
    if path.suffix == ".safetensors" or not path.is_file():
        return load_weights(path, kind)[0]
    try:
        return dict(torch.load(path, "cpu", weights_only=True))
    except Exception:
        raise HarmonizeError(f"{path}: not a valid checkpoint of plain tensors.") from None


def _load_state(network: nn.Module, state: dict[str, Tensor], path: object) -> nn.Module:
    try:
        network.load_state_dict(state)
    except RuntimeError:
        raise HarmonizeError(f"{path}: these are not {type(network).__name__}'s weights.") from None
    return network
