"""Run the methods of a comparison on a case, and measure their cost."""

import functools
import timeit
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from harmonize.errors import format_error
from harmonize.evaluation.cases import Case
from harmonize.evaluation.experiment import INPUT
from harmonize.evaluation.fitted_method import FittedMethod
from harmonize.evaluation.methods.method import Method
from harmonize.evaluation.result_cache import Record, ResultCache
from harmonize.evaluation.scene import ImageView, Scene
from harmonize.pipeline.core import Pipeline

COST_IMAGE_SIZE = 512


@dataclass(frozen=True)
class Runner:
    cache: ResultCache
    pipeline: Pipeline
    """Fits the modes and anchors that cases leave open, and computes the attention for PCHI."""

    @torch.no_grad()
    def __call__(self, case: Case) -> list[str]:
        """Compute the missing records of `case`, and return an error message for each failure."""
        cache, methods = self.cache, self.cache.experiment.methods
        if not (missing := [name for name in methods if not cache.load_record(name, case)]):
            return []
        try:
            scene = Scene.from_case(case, self._read_image(case), self.pipeline)
        except Exception as error:
            return [format_error(error, case.image)]
        reference_name, errors = cache.experiment.reference, []
        fit_reference = functools.cache(lambda: FittedMethod(methods[reference_name], scene))
        for name in missing:
            try:
                is_reference = name == reference_name
                fitted = fit_reference() if is_reference else FittedMethod(methods[name], scene)
                cached = cache.load_record(name, case, any_reference=True)
                record = cached or self._measure_method(name, fitted)
                record.pop("matched", None)
                if name in cache.experiment.baseline_names:
                    other = fit_reference()
                    record["matched"] = [fitted.match_delta_e(other), other.match_delta_e(fitted)]
                result = None if cached else fitted.render_outcome(1.0).after
                cache.save_record(name, case, record, result)
            except Exception as error:
                errors.append(format_error(error, f"{name} on {case.name}"))
        return errors

    @torch.no_grad()
    def measure_costs(self) -> None:
        """Time each compared method alone, on its first image at `COST_IMAGE_SIZE` squared."""
        for name in self.cache.experiment.compared_names:
            method = self.cache.experiment.methods[name]
            case = next((x for x in self.cache.cases if self.cache.load_record(name, x)), None)
            if name == INPUT or case is None or method.source(case) or self.cache.load_cost(name):
                continue
            rgb = self._read_image(case).colors.rgb
            resized = F.interpolate(rgb, COST_IMAGE_SIZE, mode="bilinear")
            scene = Scene.from_case(case, ImageView.from_tensor(resized), self.pipeline)
            self.cache.save_cost(name, _measure_cost(method, scene))

    def _read_image(self, case: Case) -> ImageView:
        return ImageView.read(case.image, self.cache.experiment.max_side, self.pipeline.device)

    def _measure_method(self, name: str, fitted: FittedMethod) -> Record:
        experiment = self.cache.experiment
        is_swept = name in experiment.compared_names and name != INPUT
        strengths = [*sorted(experiment.strengths), 1.0] if is_swept else []
        return {
            "mode": fitted.scene.mode.name,
            "anchor": fitted.scene.anchor,
            "figures": fitted.measure_metrics(experiment.metrics.values()),
            "sweep": [fitted.measure_trade_off(strength) for strength in strengths],
        }


def _measure_cost(method: Method, scene: Scene) -> Record:
    def run_method() -> None:
        ImageView.from_tensor(method(scene)(1.0)).pixels.cpu()  # synchronizes with a GPU

    flops = None
    if method.networks:
        with FlopCounterMode(display=False) as counter:
            run_method()
        flops = counter.get_total_flops()
    return {"flops": flops, "seconds": min(timeit.repeat(run_method, number=1, repeat=2))}
