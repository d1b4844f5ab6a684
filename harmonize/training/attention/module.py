"""The Lightning module of the attention recipe."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from harmonize.training.recipe import Recipe

GRAPHIC_WEIGHT = 0.2


def compute_mask_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus soft IoU over labeled pixels; each channel of `logits` is one output."""
    is_labeled, target = (labels >= 0).float(), labels.clamp(min=0).expand_as(logits)
    cross_entropy = F.binary_cross_entropy_with_logits(logits, target, is_labeled, reduction="none")
    if logits.shape[-1] == 1:
        return GRAPHIC_WEIGHT * cross_entropy.mean()
    prediction = logits.sigmoid() * is_labeled
    intersection = (prediction * target).sum((2, 3))
    # Without smoothing, any prediction on an empty mask would have an IoU of 0.
    smoothing = 0.001 * labels[0].numel()
    union = (prediction + target).sum((2, 3)) - intersection
    iou = (intersection + smoothing) / (union + smoothing)
    return cross_entropy.mean() + (1 - iou).mean()


class AttentionModule(Recipe):
    """Trains a network that returns logits for each of its `heads`, and can `export` itself."""

    def __init__(self, network: Any, learning_rate: float, weight_decay: float) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.learning_rate, self.weight_decay = float(learning_rate), float(weight_decay)

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        outputs = self.network(batch["image"].contiguous(memory_format=torch.channels_last))
        losses = {
            f"train/{head}": compute_mask_loss(logits.float(), batch[head])
            for head, logits in zip(self.network.heads, outputs, strict=True)
        }
        self.log_dict(losses)
        return torch.stack(list(losses.values())).sum()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = torch.optim.AdamW(
            self.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        step_count = self.total_steps
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.03 * step_count), 1 - step / step_count)
        )
        schedule: Any = {"scheduler": scheduler, "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def export_weights(self, path: Path) -> None:
        self.network.export(path)
