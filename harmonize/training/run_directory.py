"""Selects the directory of a run from its settings, and records them there."""

import hashlib
import itertools
import logging
import pkgutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from harmonize.media import write_atomically
from harmonize.media.digest import compute_file_digest

CHECKPOINT_NAME, WEIGHTS_NAME = "last.ckpt", "weights.safetensors"
CONFIG_NAME, SOURCES_NAME = "config.yaml", "sources.sha256"
# These settings cannot change the weights, so a run resumes whatever their values.
_IGNORED_KEYS = (
    "checkpoint_every",
    "output",
    "data.cache",
    "data.workers",
    "trainer.enable_progress_bar",
    "trainer.log_every_n_steps",
    "trainer.val_check_interval",
)

log = logging.getLogger(__name__)


def select_run_directory(settings: Mapping[str, Any], sources_digest: str, reuse: bool) -> Path:
    """An unfinished run of the same settings and sources, else an unused NAME-HASH[-N].

    With `reuse`, a finished run is also accepted. Stored settings are compared, not only hashes,
    since the hash changes when a release renames a class.
    """
    flat_settings = _flatten_settings(settings)
    digest = hashlib.sha256(ascii(sorted(flat_settings.items())).encode()).hexdigest()[:8]
    stem = Path(settings["output"], f"{settings['name']}-{digest}")
    existing = sorted(stem.parent.iterdir()) if stem.parent.is_dir() else []
    for directory in existing:
        is_candidate = directory.name.startswith(stem.name.removesuffix(digest))
        is_finished = is_candidate and (directory / WEIGHTS_NAME).exists()
        if not (is_candidate and _has_run(directory)) or (is_finished and not reuse):
            continue
        if not directory.name.startswith(stem.name) and _find_changed_keys(directory, settings):
            continue
        stored = directory / SOURCES_NAME
        if not stored.exists() or stored.read_bytes().strip() == sources_digest.encode():
            return directory
        log.warning("%s is not continued: its images or your modules have changed.", directory)
    numbered = (stem.with_name(f"{stem.name}-{number}") for number in itertools.count(2))
    return next(itertools.filterfalse(_has_run, itertools.chain([stem], numbered)))


def report_unfinished_runs(settings: Mapping[str, Any]) -> None:
    """Log the unfinished runs of the same name and other settings, with the keys that differ."""
    for checkpoint in sorted(Path(settings["output"]).glob(f"*/{CHECKPOINT_NAME}")):
        directory = checkpoint.parent
        if directory.name.startswith(f"{settings['name']}-"):
            changed_keys = _find_changed_keys(directory, settings)
            if changed_keys and not (directory / WEIGHTS_NAME).exists():
                log.warning(
                    "Starting at step 0, since the unfinished run %s differs in %s. To continue "
                    "it, delete the new run and add --resume %s",
                    directory,
                    ", ".join(changed_keys[:3]) + ", ..." * (len(changed_keys) > 3),
                    checkpoint,
                )


def write_run_settings(directory: Path, settings: Mapping[str, Any], sources_digest: str) -> None:
    config_text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    for name, text in ((CONFIG_NAME, config_text), (SOURCES_NAME, f"{sources_digest}\n")):
        with write_atomically(directory / name, shared=True) as temporary:
            temporary.write_text(text, "utf-8")


def compute_sources_digest(targets: Iterable[str], image_paths: Iterable[Path]) -> str:
    """Hash the images' paths and sizes, and the user's modules among `targets` (already imported).

    Modification times are omitted, since copying changes them.
    """
    sizes = [(str(path), path.stat().st_size) for path in image_paths if path.is_file()]
    names = sorted({x.rpartition(".")[0] for x in targets if not x.startswith("harmonize.")})
    files = [getattr(sys.modules.get(name), "__file__", None) for name in names]
    code_digests = [compute_file_digest(Path(file)) for file in files if file]
    return hashlib.sha256(ascii((sizes, code_digests)).encode()).hexdigest()


def _has_run(directory: Path) -> bool:
    return (directory / CHECKPOINT_NAME).exists() or (directory / WEIGHTS_NAME).exists()


def _flatten_settings(node: Any, key: str = "") -> dict[str, Any]:
    """Nested mappings as dotted keys, without `_IGNORED_KEYS`."""
    if not isinstance(node, Mapping):
        return {} if key in _IGNORED_KEYS else {key: node}
    children = (_flatten_settings(x, f"{key}.{name}".lstrip(".")) for name, x in node.items())
    return {key: value for child in children for key, value in child.items()}


def _find_changed_keys(directory: Path, settings: Mapping[str, Any]) -> list[str]:
    """The keys whose stored values differ. A class path that no longer exists matches any."""
    try:
        stored = _flatten_settings(yaml.safe_load((directory / CONFIG_NAME).read_bytes()))
    except (OSError, yaml.YAMLError):
        return [CONFIG_NAME]
    current = _flatten_settings(settings)
    return sorted(
        key
        for key in stored.keys() | current.keys()
        if key not in stored.keys() & current.keys()
        or (stored[key] != current[key] and not _is_renamed_target(key, stored[key], current[key]))
    )


def _is_renamed_target(key: str, *class_paths: object) -> bool:
    """Whether all `class_paths` are in this package, and the first cannot be imported."""
    if not (key.endswith("_target_") and all(str(x).startswith("harmonize.") for x in class_paths)):
        return False
    try:
        pkgutil.resolve_name(str(class_paths[0]))
    except (ImportError, AttributeError, ValueError):
        return True
    return False
