"""A comparison's records as data frames, and the statistics over them."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from harmonize.evaluation.result_cache import ResultCache
from harmonize.evaluation.statistics import Interval, bootstrap_mean_interval


@dataclass(frozen=True)
class Measurements:
    """The cases of one image are not independent, so statistics resample and test by image."""

    cases: pd.DataFrame
    """By case: its image, kind, mode and anchor."""
    metrics: pd.DataFrame
    """By method and case: every metric at full strength."""
    strengths: pd.DataFrame
    """Rows of method, case, strength and the trade-off. Where `matched_to` names another method,
    the strength is the one that gives both the same delta E00."""
    seed: int

    @classmethod
    def from_cache(cls, cache: ResultCache) -> Self | None:
        """None if there is no record at all."""
        reference, cases, metrics, strengths = cache.experiment.reference, {}, [], []
        for name in cache.experiment.methods:
            for case in cache.cases:
                if not (record := cache.load_record(name, case)):
                    continue
                target = {"mode": record["mode"], "anchor": record["anchor"]}
                cases[case.name] = {"image": str(case.image.resolve()), "kind": case.kind} | target
                metrics.append({"method": name, "case": case.name, **record["figures"]})
                points = [(name, "", point) for point in record["sweep"]]
                if pair := record.get("matched"):
                    points += [(name, reference, pair[0]), (reference, name, pair[1])]
                strengths += [
                    {"method": method, "case": case.name, "matched_to": other, **point}
                    for method, other, point in points
                ]
        if not strengths:
            return None
        return cls(
            pd.DataFrame.from_dict(cases, "index").rename_axis("case"),
            pd.DataFrame(metrics).set_index(["method", "case"]).astype(float),
            pd.DataFrame(strengths),
            cache.experiment.seed,
        )

    def get_values(self, method: str, metric: str) -> pd.Series:
        """By case; NaN for a failed case."""
        return self.metrics[metric].reindex([(method, x) for x in self.cases.index]).droplevel(0)

    def get_matched_values(self, method: str, other: str, metric: str) -> pd.Series:
        """By case, at the strength where `method` and `other` have equal delta E00."""
        rows = self.strengths.query("method == @method and matched_to == @other")
        return rows.set_index("case")[metric].reindex(self.cases.index).astype(float)

    def count_cases(self, method: str) -> int:
        return int(self.get_values(method, "delta_e").count())

    def compute_means(self, method: str) -> dict[str, float]:
        means = {metric: self.get_values(method, metric).mean() for metric in self.metrics}
        return {"cases": self.count_cases(method), **means}

    def compute_interval(self, values: pd.Series) -> Interval:
        return bootstrap_mean_interval(values, self.seed, self.cases["image"][values.index])
