"""PCHI as a torchmetrics `Metric`."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from harmonize.metrics.index import PCHIScores, pchi


class PCHI(Metric):
    """The means of PCHI and its terms over all images seen, on all ranks."""

    is_differentiable = False
    higher_is_better = True
    full_state_update = False

    totals: Tensor
    count: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("totals", torch.zeros(len(PCHIScores._fields)), dist_reduce_fx="sum")
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, before: Tensor, after: Tensor, weights: Tensor | None = None) -> None:
        """Add a batch; the arguments are those of `pchi`."""
        self.totals += torch.stack(pchi(before, after, weights)).sum(1)
        self.count += len(before)

    def compute(self) -> dict[str, Tensor]:
        """The mean pchi, harmony, consistency and artifact."""
        return dict(zip(PCHIScores._fields, self.totals / self.count, strict=True))
