"""A report directory: the result images, and the records from which a comparison resumes."""

import json
import math
import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyvips

from harmonize.bundled import CHECKPOINT_DIRECTORY
from harmonize.errors import HarmonizeError
from harmonize.evaluation.cache_keys import REVISIONS, KeyBuilder, digest_file
from harmonize.evaluation.cases import Case
from harmonize.evaluation.experiment import Experiment
from harmonize.evaluation.scene import ImageView
from harmonize.media import check_outputs, write_atomically

FORMAT_VERSION = 2
RUN_FILE, CASES_FILE, METRICS_FILE = "run.json", "cases.csv", "figures.csv"
STRENGTHS_FILE, TABLES_FILE, PAGE_FILE = "strengths.csv", "tables.md", "report.html"
RECORDS_DIRECTORY, RESULTS_DIRECTORY = "records", "results"
COST_FILE = ".cost.json"  # beside a method's records; a case name cannot start with a dot

_REPORT_FILES = (RUN_FILE, CASES_FILE, METRICS_FILE, STRENGTHS_FILE, TABLES_FILE, PAGE_FILE)
_LIBRARIES = ("harmonize", "torch", "numpy", "scipy", "pymaxflow", "opencolorio", "pyvips")

type Record = dict[str, Any]


class ResultCache:
    """One record per method and case, valid while its keys match. See `KeyBuilder`."""

    def __init__(
        self,
        directory: Path,
        experiment: Experiment,
        cases: Sequence[Case],
        defaults: Mapping[str, Any],
        loss_name: str | None,
    ) -> None:
        self.directory, self.experiment, self.cases = directory, experiment, cases
        get_digest, methods = cache(digest_file), experiment.methods.items()
        weights = {name: {str(path): get_digest(path) for path in x.weights} for name, x in methods}
        shipped = {x.name: get_digest(x) for x in CHECKPOINT_DIRECTORY.glob("*.safetensors")}
        self._keys = KeyBuilder(experiment.config, weights, loss_name, defaults, shipped, REVISIONS)
        self._inputs = {}
        for case in cases:
            target = [mode.sectors for mode in case.settings.modes], case.settings.anchor
            sources = {name: get_digest(method.source(case)) for name, method in methods}
            self._inputs[case] = [target, [get_digest(case.image), get_digest(case.mask)]], sources
        self._version_1_run = run = _read_version_1_run(directory)
        self._version_1_keys = run and KeyBuilder.from_version_1_run(run, loss_name)

    def start_run(self, data: Path, overwrite: bool) -> list[str]:
        """Write run.json, and return the methods whose results an upgrade has invalidated.

        Without `overwrite`, raise if the user's settings or files differ from those of a record.
        """
        outdated = []
        for name in self.experiment.methods:
            for case in self.cases:
                record, keys = self._read_record(name, case), self._compute_keys(name, case)
                if not record or all(record.get(x) == keys[x] for x in ("key", "reference_key")):
                    continue
                if record.get("user_key") == keys["user_key"]:
                    outdated += [name] if record["key"] != keys["key"] else []
                elif not overwrite:
                    raise HarmonizeError(
                        f"{self.directory}: the result of {name} for {case.name} is from other "
                        "settings, code or files. Choose another directory, or add --overwrite."
                    )
        versions = {"python": platform.python_version(), **{x: version(x) for x in _LIBRARIES}}
        run = {"data": str(data), "versions": versions, "weights": self._keys.weights}
        previous = {"version_1_run": self._version_1_run} if self._version_1_run else {}
        _write_record(self.directory / RUN_FILE, run | {"config": self._keys.config} | previous)
        return list(dict.fromkeys(outdated))

    def get_image_path(self, name: str, case: Case) -> Path:
        return _get_paths(self.directory, name, case)[0]

    def load_record(self, name: str, case: Case, any_reference: bool = False) -> Record | None:
        """The record, if valid. With `any_reference`, its `matched` values may be outdated."""
        record, keys = self._read_record(name, case), self._compute_keys(name, case)
        required = ("key",) if any_reference else ("key", "reference_key")
        is_valid = all(record.get(x) == keys[x] for x in required)
        return record if is_valid and self.get_image_path(name, case).exists() else None

    def save_record(self, name: str, case: Case, record: Record, result: ImageView | None) -> None:
        image_path, record_path = _get_paths(self.directory, name, case)
        if result:
            record_path.unlink(missing_ok=True)  # a record must never describe another image
            image = pyvips.Image.new_from_array(result.array, interpretation="srgb")
            with write_atomically(image_path) as temporary:
                temporary.write_bytes(image.pngsave_buffer(compression=1, filter="up", keep="none"))
        _write_record(record_path, record | self._compute_keys(name, case))

    def load_cost(self, name: str) -> Record | None:
        record = read_record(self.directory / RECORDS_DIRECTORY / name / COST_FILE)
        return record if record.get("key") == self._keys.compute_method_key(name) else None

    def save_cost(self, name: str, record: Record) -> None:
        key = self._keys.compute_method_key(name)
        _write_record(self.directory / RECORDS_DIRECTORY / name / COST_FILE, record | {"key": key})

    def _compute_keys(self, name: str, case: Case) -> Record:
        return self._keys.compute_keys(name, *self._inputs[case])

    def _read_record(self, name: str, case: Case) -> Record:
        """A format 1 record is migrated if its run's config and the files reproduce its key."""
        record = read_record(_get_paths(self.directory, name, case)[1])
        if record.get("harmonize_version") != 1 or not (keys := self._version_1_keys):
            return record
        inputs = self._inputs[case]
        if name in keys.weights and record["key"] == keys.compute_version_1_key(name, *inputs):
            return record | keys.compute_keys(name, *inputs)
        return record


def check_report_outputs(
    directory: Path, names: list[str], cases: list[Case], inputs: list[Path], overwrite: bool
) -> None:
    """Raise if the report would replace an input or, without `overwrite`, an unrelated file."""
    files = [directory / name for name in _REPORT_FILES]
    # Format 1 predates output manifests. Its own run.json and records say what it wrote.
    run, input_files = _read_version_1_run(directory), [x for x in inputs if not x.is_dir()]
    manifested, legacy = ([], files.copy()) if run else (files.copy(), [])
    for name in dict.fromkeys(names):
        records = directory / RECORDS_DIRECTORY / name
        is_legacy = run and (name in run["config"]["method"] or records.is_dir())
        paths = [path for case in cases for path in _get_paths(directory, name, case)]
        (legacy if is_legacy else manifested).extend([*paths, records / COST_FILE])
    check_outputs(legacy, input_files, overwrite=True)
    check_outputs(manifested, inputs, overwrite=True)
    roots = *files, directory / RECORDS_DIRECTORY, directory / RESULTS_DIRECTORY
    existing = [path for path in roots if path.exists()]
    if existing and not overwrite and not read_record(directory / RUN_FILE):
        raise HarmonizeError(
            f"{existing[0]}: the report would replace this. "
            "Choose another directory, or add --overwrite."
        )


def read_record(path: Path) -> Record:
    """The JSON object in `path`. A missing or corrupt file gives {}, and so is computed again."""
    try:
        record = json.loads(path.read_bytes())
        format_version = record["harmonize_version"]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if format_version not in (1, FORMAT_VERSION):
        raise HarmonizeError(f"{path}: format {format_version} is too new. Upgrade harmonize.")
    return record


def replace_nan(value: Any) -> Any:
    """Replace non-finite floats, which JSON cannot hold, by None."""
    if isinstance(value, Mapping):
        return {key: replace_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(replace_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _read_version_1_run(directory: Path) -> Record | None:
    run = read_record(directory / RUN_FILE)
    return run if run.get("harmonize_version") == 1 else run.get("version_1_run")


def _get_paths(directory: Path, name: str, case: Case) -> tuple[Path, Path]:
    """The paths of a result's image and of its record."""
    image_path = directory / RESULTS_DIRECTORY / name / f"{case.name}.png"
    return image_path, directory / RECORDS_DIRECTORY / name / f"{case.name}.json"


def _write_record(path: Path, record: Record) -> None:
    text = json.dumps(replace_nan(record) | {"harmonize_version": FORMAT_VERSION}, indent=1)
    with write_atomically(path) as temporary:
        temporary.write_text(text + "\n")
