"""The Hydra entry point of `train`, `train-attention` and `compare`: overrides, targets, errors."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException, OverrideParseException
from hydra.utils import instantiate
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from harmonize.bundled import CONFIG_DIRECTORY
from harmonize.cli.console import exit_with_error
from harmonize.errors import HarmonizeError
from harmonize.storage.yaml_files import is_yaml

_PATH_KEY_SUFFIXES = (".root", "output", "attention.weights", ".basnet", ".bisenet")


def run_jobs(
    config_name: str, arguments: Sequence[str], task: Callable[[DictConfig], object]
) -> None:
    """Compose the config from Hydra's `arguments` and call `task`, once per job of a sweep."""
    original_argv = sys.argv
    sys.path.append(str(Path.cwd()))  # last, so that user modules are found but shadow nothing

    @hydra.main(str(CONFIG_DIRECTORY), config_name, execution_whitelist="harmonize.*")
    def run_job(config: DictConfig) -> None:
        sys.argv = original_argv  # Lightning starts the other ranks from sys.argv
        with _exit_on_config_error():  # here too, or Hydra prints a line of its own
            task(config)

    is_sweep = not {"-m", "--multirun"}.isdisjoint(arguments)
    sys.argv = [sys.argv[0], *(x for text in arguments for x in _convert_argument(text, is_sweep))]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra raises instead of printing
    try:
        with _exit_on_config_error():
            run_job()
    finally:
        sys.argv = original_argv


def instantiate_config(config: Mapping[str, Any]) -> Any:
    """Build the objects of a resolved `config`, with plain containers as their arguments.

    The user chose the config, so the execution whitelist holds the package of each `_target_` in
    it. Hydra also checks the class of a callable result, for which torch is added.
    """
    packages = {"harmonize", "torch", *(str(x).split(".")[0] for x in find_targets(config))}
    whitelist = [f"{package}.*" for package in sorted(packages) if package.isidentifier()]
    try:
        return instantiate(config, _convert_="all", _execution_whitelist_=whitelist)
    except (TypeError, ValueError, OSError) as error:  # Hydra does not wrap a constructor's errors
        notes = getattr(error, "__notes__", None) or [config.get("_target_", "config")]
        raise InstantiationException(f"{notes[0].removeprefix('full_key: ')}: {error}") from error


def find_targets(config: object) -> list[str]:
    """Every `_target_` in nested mappings and lists."""
    if isinstance(config, Mapping):
        targets = [config["_target_"]] if "_target_" in config else []
        return targets + find_targets(list(config.values()))
    return [x for node in config for x in find_targets(node)] if isinstance(config, list) else []


def format_path_override(key: str, path: str | Path) -> str:
    """An override with `path` quoted, so that it may hold any character."""
    return f"{key}={QuotedString(str(Path(path).expanduser()), Quote.single).with_quotes()}"


@contextmanager
def _exit_on_config_error() -> Iterator[None]:
    try:
        yield
    except OverrideParseException as error:
        if os.path.isfile(error.override):  # noqa: PTH113
            exit_with_error(
                f"{error.override}: one file too many. An option takes one path, so narrow the "
                "pattern, or repeat the option before each file."
            )
        exit_with_error(
            f"{error.override}: not an override; expected KEY=VALUE, as in data.root=DIRECTORY."
        )
    except (HarmonizeError, HydraException, OmegaConfBaseException) as error:
        # For a _target_ that cannot be imported, Hydra's own message only refers to its cause.
        use_cause = isinstance(error, HydraException) and isinstance(error.__cause__, ImportError)
        message = str(error.__cause__ if use_cause else error)
        lines = message.split("Config search path")[0].split("full_key")[0].splitlines()
        exit_with_error(" ".join(filter(None, map(str.strip, lines))))


def _convert_argument(argument: str, is_sweep: bool) -> list[str]:
    """Rewrite what Hydra's grammar would reject: an unquoted path, or a mode file."""
    key, _, value = argument.partition("=")
    if key == "mode" and is_yaml(value):
        from harmonize.harmony.mode import load_mode  # slow to import

        return ["mode=custom", f"mode.sectors={[list(s) for s in load_mode(value).sectors]}"]
    is_path = key.endswith(_PATH_KEY_SUFFIXES) or key.startswith("+trained.")
    if not is_path or value[:1] in "'\"" or value == "null" or (is_sweep and "," in value):
        return [argument]
    return [format_path_override(key, value)]
