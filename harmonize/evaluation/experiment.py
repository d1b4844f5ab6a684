"""The methods, metrics and settings of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harmonize.errors import HarmonizeError
from harmonize.evaluation.methods.method import Method
from harmonize.evaluation.metric_groups import MetricGroup

INPUT = "input"  # the name of the identity method


@dataclass(frozen=True)
class Experiment:
    methods: Mapping[str, Method]
    metrics: Mapping[str, MetricGroup]
    reference: str
    """The method that the baselines are tested against."""
    strengths: Sequence[float]
    """The strengths below 1 at which the trade-off is measured too."""
    max_side: int
    examples: int
    """The number of cases of each kind in the gallery."""
    seed: int
    config: Mapping[str, Any]
    """The resolved config. Under `method.NAME` it has `build` and, optionally, `about`, `ablation`
    (run at full strength, for the ablation tables only) and `versus` (the method to test against).
    """

    def __post_init__(self) -> None:
        if self.reference not in self.compared_names or self.reference == INPUT:
            raise HarmonizeError(
                f"reference={self.reference}: add it to method=[...], or choose one of those."
            )
        is_list = isinstance(self.strengths, list | tuple)
        if not is_list or not all(isinstance(x, float) and 0 < x < 1 for x in self.strengths):
            raise HarmonizeError(
                f"strengths={self.strengths}: expected values between 0 and 1, such as [0.3,0.6]."
            )
        for name, minimum in (("max_side", 8), ("examples", 0), ("seed", 0)):
            if not isinstance(value := getattr(self, name), int) or value < minimum:
                raise HarmonizeError(f"{name}={value}: expected an integer of at least {minimum}.")

    @property
    def compared_names(self) -> list[str]:
        """The methods that are not ablations."""
        return [name for name, row in self.config["method"].items() if not row.get("ablation")]

    @property
    def baseline_names(self) -> list[str]:
        """The methods that are matched with the reference at equal delta E00."""
        return [name for name in self.compared_names if name not in (INPUT, self.reference)]
