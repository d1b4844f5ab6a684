"""The Lightning module that trains a mapping model, unsupervised."""

from pathlib import Path
from typing import Any, Literal

import torch
from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from harmonize.attention.maps import compute_tolerance_field
from harmonize.errors import HarmonizeError
from harmonize.harmony.anchor import compute_hue_distribution, fit_anchors
from harmonize.harmony.ramps import Ramps
from harmonize.harmony.target import Target
from harmonize.harmony.template import Template
from harmonize.losses import Change, LossStack
from harmonize.mapping.models import MappingModel, save_model
from harmonize.metrics import PCHI
from harmonize.pipeline.fitting import fit_transform
from harmonize.pipeline.rendering import render_tensor
from harmonize.pipeline.targets import resolve_anchor
from harmonize.settings import Settings
from harmonize.training.cache import planes_to_analysis
from harmonize.training.recipe import Recipe
from harmonize.training.samples import TrainingSample

LOGGED_IMAGE_COUNT = 8
PALETTE_INTERVAL = 4
"""One step in this many has palette targets, and the others have templates."""
_SETTINGS = Settings.from_options(strength=1, protect=())


class HarmonizerModule(Recipe):
    def __init__(
        self,
        model: MappingModel,
        loss: LossStack,
        learning_rate: float,
        anchor: Literal["auto", "dominant"] = "auto",
        palette_loss: LossStack | None = None,
    ) -> None:
        super().__init__()
        if anchor not in ("auto", "dominant"):
            raise HarmonizeError(f"anchor={anchor} is invalid; expected auto or dominant.")
        self.model, self.loss, self.pchi = model, loss, PCHI()
        self.palette_loss = palette_loss if model.pointwise else None
        self.learning_rate, self.anchor = float(learning_rate), anchor

    def forward(self, batch: TrainingSample, use_palette: bool = False) -> Change:
        """Fit a transform to each thumbnail, and apply it to the crop that the losses see."""
        analysis = planes_to_analysis(batch.thumbnail, batch.graphic)
        if (anchor := resolve_anchor(analysis, self.anchor)) is None:
            hues = compute_hue_distribution(analysis.statistics, analysis.weights)
            anchor = fit_anchors(hues, batch.sectors)
        template = Template(batch.sectors, anchor + batch.anchor_offset)
        flags = batch.move_lightness, batch.keep_memory_colors * (not use_palette)
        target = Target(
            template, *flags, Ramps.from_palette(batch.palette) if use_palette else None
        )
        transform: Any = fit_transform(analysis, target, self.model, _SETTINGS).transform

        crop = planes_to_analysis(batch.crop, batch.graphic)
        before, attention = crop.thumbnails, crop.attention
        tolerance = compute_tolerance_field(before, attention.salient)
        assigned = render_tensor(before, transform.base) if use_palette else None
        after = render_tensor(before, transform)
        return Change(before, after, template, attention.weights, tolerance, *flags, assigned)

    def training_step(self, batch: TrainingSample) -> Tensor:
        use_palette = bool(self.palette_loss) and (self.global_step + 1) % PALETTE_INTERVAL == 0
        return self._log_losses(self(batch, use_palette), "train")["total"]

    def validation_step(self, batch: TrainingSample, index: int) -> None:
        if self.palette_loss:
            self._log_losses(self(batch, use_palette=True), "val")
        change = self(batch)
        self._log_losses(change, "val")
        assert isinstance(change.weights, Tensor)
        self.pchi.update(change.before, change.after, change.weights)
        if index == 0 and isinstance(self.logger, TensorBoardLogger):
            rows = [
                torch.cat(list(x[:LOGGED_IMAGE_COUNT]), 2) for x in (change.before, change.after)
            ]
            self.logger.experiment.add_image("before_after", torch.cat(rows, 1), self.global_step)

    def on_validation_epoch_end(self) -> None:
        self.log_dict({f"val/{name}": value for name, value in self.pchi.compute().items()})
        self.pchi.reset()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = torch.optim.Adam(self.model.parameters(), self.learning_rate)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.total_steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def export_weights(self, path: Path) -> None:
        save_model(self.model, path)

    def _log_losses(self, change: Change, stage: str) -> dict[str, Tensor]:
        group = "loss" if change.assigned is None else "palette_loss"
        losses = getattr(self, group)(change)
        named = {f"{stage}/{group}/{name}": value for name, value in losses.items()}
        self.log_dict(named, batch_size=len(change.before), sync_dist=stage == "val")
        return losses
