"""The training objective: a weighted sum of losses."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from harmonize.errors import HarmonizeError
from harmonize.losses.change import Change


class LossStack(nn.Module):
    """`terms` and `weights` must have the same keys. A term with weight 0 is not computed."""

    def __init__(self, terms: Mapping[str, nn.Module], weights: Mapping[str, float]) -> None:
        super().__init__()
        if unmatched := terms.keys() ^ weights.keys():
            raise HarmonizeError(f"loss: {', '.join(unmatched)} needs both a term and a weight.")
        self.weights = {name: float(weights[name]) for name in terms if weights[name]}
        self.terms = nn.ModuleDict({name: terms[name] for name in self.weights})

    def forward(self, change: Change) -> dict[str, Tensor]:
        """Return each unweighted term, and the weighted sum under "total"."""
        values = {name: term(change) for name, term in self.terms.items()}
        for name, value in values.items():
            if not isinstance(value, Tensor) or value.ndim:
                actual = f"shape {tuple(value.shape)}" if isinstance(value, Tensor) else repr(value)
                raise HarmonizeError(
                    f"loss: the term {name} gave {actual}; expected a scalar tensor. Use .mean()."
                )
        weighted = [self.weights[name] * value for name, value in values.items()]
        return {**values, "total": torch.stack(weighted).sum()}
