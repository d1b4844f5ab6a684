"""A method fitted to one scene, with its results and metrics cached by strength."""

from collections.abc import Iterable

from scipy.optimize import brentq

from harmonize.evaluation.methods.method import Method
from harmonize.evaluation.metric_groups import MetricGroup, measure_trade_off
from harmonize.evaluation.scene import ImageView, Outcome, Scene

_DELTA_E_TOLERANCE = 0.01  # relative to the target
_STRENGTH_TOLERANCE = 1e-3  # ends the search where 8-bit rounding makes delta E00 jump the target


class FittedMethod:
    def __init__(self, method: Method, scene: Scene) -> None:
        self.scene, self._renderer = scene, method(scene)
        self._outcomes: dict[float, Outcome] = {}
        self._trade_offs: dict[float, dict[str, float]] = {}

    def render_outcome(self, strength: float) -> Outcome:
        if strength not in self._outcomes:
            pixels = self._renderer(strength) if strength else self.scene.before.pixels
            self._outcomes[strength] = Outcome(self.scene, ImageView.from_tensor(pixels))
        return self._outcomes[strength]

    def measure_trade_off(self, strength: float) -> dict[str, float]:
        if strength not in self._trade_offs:
            values = _evaluate_groups([measure_trade_off], self.render_outcome(strength))
            self._trade_offs[strength] = {"strength": strength, **values}
        return self._trade_offs[strength]

    def measure_metrics(self, groups: Iterable[MetricGroup]) -> dict[str, float]:
        """The metrics of `groups` and the trade-off, at full strength."""
        values = _evaluate_groups(groups, self.render_outcome(1.0)) | self.measure_trade_off(1.0)
        del values["strength"]
        return values

    def match_delta_e(self, other: "FittedMethod") -> dict[str, float]:
        """The trade-off at the strength whose delta E00 does not exceed that of `other`."""
        target = other.measure_trade_off(1.0)["delta_e"]

        def compute_excess(strength: float) -> float:
            delta_e = float(self.render_outcome(strength).difference.mean()) if strength else 0
            return delta_e - target if abs(delta_e - target) > _DELTA_E_TOLERANCE * target else 0

        if compute_excess(1.0) <= 0:
            return self.measure_trade_off(1.0)
        # The cached strengths narrow the initial bracket.
        high = min(strength for strength in self._outcomes if compute_excess(strength) > 0)
        low = max(strength for strength in (0.0, *self._outcomes) if strength < high)
        return self.measure_trade_off(brentq(compute_excess, low, high, xtol=_STRENGTH_TOLERANCE))


def _evaluate_groups(groups: Iterable[MetricGroup], outcome: Outcome) -> dict[str, float]:
    return {name: float(value) for group in groups for name, value in group(outcome).items()}
