"""The Hydra job of `harmonize compare`: train methods, run them and write the report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harmonize.attention.frozen import CompactAttention
from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli import console
from harmonize.cli.console import print_message, track_progress
from harmonize.cli.overrides import format_path_override, instantiate_config
from harmonize.cli.train import run_training
from harmonize.errors import HarmonizeError
from harmonize.evaluation import result_cache
from harmonize.evaluation.cases import read_cases
from harmonize.evaluation.experiment import Experiment
from harmonize.evaluation.report.measurements import Measurements
from harmonize.evaluation.report.sections import build_comparison_table
from harmonize.evaluation.report.writer import write_report
from harmonize.evaluation.runner import Runner
from harmonize.pipeline.core import Pipeline
from harmonize.pipeline.device import resolve_device
from harmonize.pipeline.parallel import parallel_map

_PRECOMPUTED_TARGET = "harmonize.evaluation.methods.precomputed.PrecomputedResults"
_WEIGHTS_TARGET = "harmonize.evaluation.methods.learned.Ours"
_EXPERIMENT_KEYS = ("reference", "strengths", "max_side", "examples", "seed")


@dataclass
class ComparisonJob:
    data: Path
    results: Sequence[Path]
    weights: Sequence[Path]
    overwrite: bool
    as_json: bool
    exit_status: int = 0

    def __call__(self, config: DictConfig) -> None:
        directory, device = Path(config.output), resolve_device(config.device)
        cases, hydra = read_cases(self.data, config.modes, exclude=directory), HydraConfig.get()
        if hydra.mode == RunMode.MULTIRUN:
            directory /= str(hydra.job.num)
        experiment = self._build_experiment(config)  # reports config errors before any training
        training_root = config.training.root and Path(str(config.training.root)).resolve()
        inputs = [self.data, training_root, *self.results, *self.weights]
        inputs += [path for case in cases for path in (case.image, case.mask)]
        inputs += [method.source(x) for method in experiment.methods.values() for x in cases]
        names, inputs = [*config.method, *experiment.methods], list(filter(None, inputs))
        result_cache.check_report_outputs(directory, names, cases, inputs, self.overwrite)
        if training_root:
            if count := sum(case.image.resolve().is_relative_to(training_root) for case in cases):
                print_message(f"warning: {count} cases are in training.root and also compared.")
            _train_methods(config)
            experiment = self._build_experiment(config)
        if untrained := ", ".join(x for x in config.method if x not in experiment.methods):
            print_message(f"Skipped, because training.root=DIRECTORY was not given: {untrained}.")

        losses = (x.removeprefix("loss=") for x in hydra.overrides.task if x.startswith("loss="))
        loss_name = next(losses, None)
        defaults = _compose_defaults(loss_name)
        cache = result_cache.ResultCache(directory, experiment, cases, defaults, loss_name)
        if outdated := ", ".join(cache.start_run(self.data, self.overwrite)):
            print_message(f"note: recomputing {outdated}, which an upgrade of harmonize changed.")
        runner = Runner(cache, Pipeline(CompactAttention().to(device), None, device))
        with console.catch_interrupt() as stop:
            results = track_progress(parallel_map(runner, cases, stop), len(cases), "Comparing")
            for error in (error for errors in results for error in errors):
                print_message(f"error: {error}")
                self.exit_status = console.EXIT_FAILURE
        if stop.is_set():
            print_message("Stopped. The same command resumes.")
            raise SystemExit(console.EXIT_INTERRUPTED)
        runner.measure_costs()

        if (measurements := Measurements.from_cache(cache)) is None:
            console.exit_with_error(f"{self.data}: every case failed.", console.EXIT_FAILURE)
        write_report(cache, measurements)
        if self.as_json:
            for name in experiment.methods:
                means = result_cache.replace_nan(measurements.compute_means(name))
                print(json.dumps({"method": name, **means}))
        else:
            print(build_comparison_table(experiment, measurements).to_markdown())
        print_message(f"Open {directory / result_cache.PAGE_FILE}")

    def _build_experiment(self, config: DictConfig) -> Experiment:
        """The methods whose weights are available, then those of --results and --weights."""
        available = config.copy()
        OmegaConf.set_struct(available, False)
        for name, row in config.method.items():
            if "experiment" in row and row.experiment not in config.trained:
                del available.method[name]
        settings: Any = OmegaConf.to_container(available, resolve=True, throw_on_missing=True)

        def add_method(path: Path, name: str, about: str, **build: Any) -> None:
            if name in settings["method"]:
                raise HarmonizeError(f"{path}: a method is already named {name}. Rename it.")
            settings["method"][name] = {"about": f"{about} {path}.", "build": build}

        report_results = Path(config.output, result_cache.RESULTS_DIRECTORY).resolve()
        for path in self.results:
            if path.resolve().is_relative_to(report_results):
                raise HarmonizeError(f"{path}: the report would overwrite it. Move it elsewhere.")
            build = {"_target_": _PRECOMPUTED_TARGET, "folder": str(path)}
            name = path.resolve().name
            add_method(path, name, "The results in", **build, max_side=config.max_side)
        for path in self.weights:
            name = path.resolve().parent.name if path.stem == "weights" else path.stem
            build = {"_target_": _WEIGHTS_TARGET, "weights": str(path), "device": config.device}
            add_method(path, name, "The network in", **build)
        methods = {name: instantiate_config(x["build"]) for name, x in settings["method"].items()}
        options = {key: settings[key] for key in _EXPERIMENT_KEYS} | {"config": settings}
        return Experiment(methods, instantiate_config(settings["metric"]), **options)


def format_device_overrides(device: str) -> list[str]:
    """Lightning takes the device type and the device index as separate settings."""
    device_type, _, index = device.partition(":")
    devices = [f"trainer.devices=[{index}]"] if index and device_type != "cpu" else []
    return [f"trainer.accelerator={device_type}", *devices]


def _compose_defaults(loss_name: str | None) -> Any:
    """The shipped config, with the loss `loss_name` if that is shipped too."""
    is_shipped = (CONFIG_DIRECTORY / f"loss/{loss_name}.yaml").exists()
    defaults = compose("compare", [f"loss={loss_name}"] if is_shipped else [])
    for name in (row.experiment for row in defaults.method.values() if "experiment" in row):
        OmegaConf.update(defaults, f"trained.{name}", "weights.safetensors", force_add=True)
    return OmegaConf.to_container(defaults, resolve=True)


def _train_methods(config: DictConfig) -> None:
    experiments = dict.fromkeys(row.get("experiment") for row in config.method.values())
    for name in (name for name in experiments if name and name not in config.trained):
        overrides = [
            f"experiment={name}",
            format_path_override("data.root", str(config.training.root)),
            format_path_override("output", str(config.training.output)),
            *format_device_overrides(config.device),
            *config.training.overrides,
        ]
        weights = run_training(compose("train", overrides), reuse=True)
        OmegaConf.update(config, f"trained.{name}", str(weights), force_add=True)
