"""Cache keys of a comparison's records, which tell a user's change from a package upgrade."""

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from harmonize.evaluation.experiment import INPUT
from harmonize.media.digest import compute_file_digest

# The kind of each built-in target, and its revision. Keys hold these instead of Python names and
# source code. Never change a kind; increment a revision when the target's results change.
REVISIONS = {
    "harmonize.evaluation.methods.cohen_or.CohenOr": "cohen-or/1",
    "harmonize.evaluation.methods.learned.Affine": "affine/1",
    "harmonize.evaluation.methods.learned.Filtered": "filtered/1",
    "harmonize.evaluation.methods.learned.Ours": "ours/2",
    "harmonize.evaluation.methods.method.Untouched": "identity/1",
    "harmonize.evaluation.methods.moon_spencer.MoonSpencer": "moon-spencer/1",
    "harmonize.evaluation.methods.optimized.Optimized": "optimized/3",  # covers the loss terms
    "harmonize.evaluation.methods.precomputed.PrecomputedResults": "precomputed/1",
    "harmonize.evaluation.methods.reinhard.Reinhard": "reinhard/1",
    "harmonize.evaluation.metric_groups.measure_fidelity": "fidelity/1",
    "harmonize.evaluation.metric_groups.measure_pchi": "pchi/1",
    "harmonize.evaluation.metric_groups.measure_side_effects": "side-effects/1",
    "harmonize.evaluation.metric_groups.measure_structure": "structure/1",
    "scene": "scene/1",  # what every record depends on: loading, anchor fitting, the trade-off
}
_LOCATION_KEYS = ("device", "folder", "weights")  # ignored where the value is a string
_SOURCES_FILE = "sources.sha256"  # in a training run's directory: the digest of its data


@dataclass(frozen=True)
class KeyBuilder:
    """`key` hashes all that determines a record, and `user_key` the part that the user chose."""

    config: Mapping[str, Any]
    weights: Mapping[str, Mapping[str, str | None]]
    """By method and path, the digests of the weights files."""
    loss_name: str | None
    """The value of the override `loss=NAME`."""
    defaults: Mapping[str, Any]
    """The config that this version of the package gives without any other override."""
    shipped_weights: Mapping[str, str | None]
    revisions: Mapping[str, str]
    module_digests: Mapping[str, str] | None = None
    """Of the package's own modules. Only format 1 keys depend on them."""

    @classmethod
    def from_version_1_run(cls, run: Mapping[str, Any], loss_name: str | None) -> Self:
        """`format_1.json` holds the constants of harmonize 0.1.0, which wrote that format."""
        package = json.loads(Path(__file__).with_name("format_1.json").read_bytes())
        defaults, losses = package["defaults"], package["losses"]
        defaults["method"]["optimized"]["build"]["loss"] = losses.get(loss_name, losses["default"])
        # `run` lists the methods of the last command only. Others may have had their defaults.
        config = run["config"] | {"method": defaults["method"] | run["config"]["method"]}
        constants = (package[name] for name in ("shipped_weights", "revisions", "code"))
        return cls(config, package["weights"] | run["weights"], loss_name, defaults, *constants)

    def _list_dependencies(self, name: str) -> list[str]:
        """The method, followed by the reference if the two are matched at equal delta E00."""
        reference = self.config["reference"]
        is_baseline = name not in (INPUT, reference) and not self._is_ablation(name)
        return [name, reference] if is_baseline else [name]

    def compute_method_key(self, name: str) -> str:
        configs = _normalize_config([self._get_build(name), self.config["metric"]], self.revisions)
        scene = self.revisions["scene"], self.shipped_weights["attention.safetensors"]
        return compute_hash([configs, list(self.weights[name].values()), scene])

    def compute_keys(
        self, name: str, case: list[Any], sources: Mapping[str, Any]
    ) -> dict[str, Any]:
        """`case` is the target and the file digests; `sources` the precomputed results' digests."""
        names = self._list_dependencies(name)
        inputs = {x: [sources.get(x), *self._get_run_settings(x), *case] for x in names}
        key, *others = (compute_hash([self.compute_method_key(x), inputs[x]]) for x in names)
        user_key = compute_hash([[self._describe_user_choices(x), inputs[x]] for x in names])
        return {"key": key, "reference_key": next(iter(others), None), "user_key": user_key}

    def compute_version_1_key(self, name: str, case: list[Any], sources: Mapping[str, Any]) -> str:
        names, code, method_keys = self._list_dependencies(name), self.module_digests, []
        for x in names:
            configs = _normalize_config([self._get_build(x), self.config["metric"]], {}, code)
            method_keys.append(compute_hash([configs, list(self.weights[x].values()), "0.1.0"]))
        methods = method_keys, [sources.get(x) for x in names]
        return compute_hash([methods, *self._get_run_settings(name), *case])

    def _get_build(self, name: str) -> Mapping[str, Any]:
        return self.config["method"][name]["build"]

    def _is_ablation(self, name: str) -> bool:
        return bool(self.config["method"][name].get("ablation"))

    def _get_run_settings(self, name: str) -> list[Any]:
        return [not self._is_ablation(name) and self.config["strengths"], self.config["max_side"]]

    def _describe_user_choices(self, name: str) -> list[Any]:
        kinds = {target: value.partition("/")[0] for target, value in self.revisions.items()}
        default = self.defaults["method"].get(name, {}).get("build")
        build, default, metrics, default_metrics = _normalize_config(
            [self._get_build(name), default, self.config["metric"], self.defaults["metric"]], kinds
        )
        return [
            _subtract_defaults(build, default),
            "loss" in build and self.loss_name,
            metrics != default_metrics and metrics,
            list(self._describe_user_weights(name)),
        ]

    def _describe_user_weights(self, name: str) -> Iterable[Any]:
        """Weights that `compare` trained are described by their data and the user's overrides."""
        training, defaults = self.config["training"], self.defaults["training"]["overrides"]
        for path, digest in ((Path(path), digest) for path, digest in self.weights[name].items()):
            if training["root"] and path.is_relative_to(training["output"]):
                overrides = [x for x in training["overrides"] if x not in defaults]
                yield overrides, digest_file(path.with_name(_SOURCES_FILE))
            elif path.parent.name != "checkpoints" or self.shipped_weights.get(path.name) != digest:
                yield digest


def digest_file(path: Path | None) -> str | None:
    try:
        return compute_file_digest(path) if path else None
    except OSError:
        return None  # the code that reads the file reports the error


def compute_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _normalize_config(
    config: Any, names: Mapping[str, str], code: Mapping[str, str] | None = None
) -> Any:
    """Drop locations, replace the targets in `names`, and add the digests of users' modules."""
    if isinstance(config, list):
        return [_normalize_config(value, names, code) for value in config]
    if not isinstance(config, Mapping):
        return config
    normalized = {
        key: _normalize_config(value, names, code)
        for key, value in config.items()
        if not (key in _LOCATION_KEYS and isinstance(value, str))
    }
    if (target := config.get("_target_", "")) in names:
        return normalized | {"_target_": names[target]}
    module = target.rpartition(".")[0]
    if module.split(".")[0] == "harmonize":
        digest = (code or {}).get(module)
    else:
        digest = _digest_module(sys.modules.get(module))
    return normalized | ({"_code_": digest} if digest else {})


@cache  # the file may change during a run, but the imported module does not
def _digest_module(module: object) -> str | None:
    path = getattr(module, "__file__", None)
    return path and digest_file(Path(path))


def _subtract_defaults(config: Any, default: Any) -> Any:
    """The values of `config` that differ from `default`; a deleted key maps to "~"."""
    if not (isinstance(config, dict) and isinstance(default, dict)) or "_code_" in config:
        return config
    pairs = {key: (config.get(key, "~"), default.get(key, "~")) for key in config | default}
    return {key: _subtract_defaults(*pair) for key, pair in pairs.items() if pair[0] != pair[1]}
