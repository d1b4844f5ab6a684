"""Pairing of input images with their results."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harmonize import media
from harmonize.errors import HarmonizeError
from harmonize.media.manifest import FileState, ManifestReader


class Pair(NamedTuple):
    before: Path
    after: Path | None
    """None unless exactly one file matches."""


def find_pairs(before: Path, after: Path) -> list[Pair]:
    """Pair two files, or the images of two directories: by the output manifest, or by name."""
    for path in (before, after):
        if not path.exists():
            raise HarmonizeError(f"{path}: no such file or directory. Check the path.")
    if before.is_dir() != after.is_dir():
        raise HarmonizeError(f"{before} and {after}: give two files or two directories.")
    if not before.is_dir():
        return [Pair(before, after)]
    if not (inputs := media.find_images(before, exclude=after)):
        raise HarmonizeError(f"{before}: the directory contains no images.")

    names = {path.relative_to(before) for path in inputs}
    results = {path.relative_to(after) for path in media.find_images(after, exclude=before)}
    recorded = _find_recorded_results(before, after, names, results)
    results -= {result for matches in recorded.values() for result in matches}
    converted = defaultdict(list)
    for name in results - names:
        converted[name.with_suffix("")].append(name)

    def find_result(name: Path) -> Path | None:
        # If a.png collides with another image, `apply --format jpg` names it a-png.jpg.
        renamed = converted[name.with_name(f"{name.stem}-{name.suffix[1:]}")]
        by_name = [name] if name in results else renamed or converted[name.with_suffix("")]
        matches = recorded.get(name, by_name)
        if name in matches:
            return after / name
        return after / matches[0] if len(matches) == 1 else None

    return [Pair(path, find_result(path.relative_to(before))) for path in inputs]


def _find_recorded_results(
    before: Path, after: Path, names: set[Path], results: set[Path]
) -> dict[Path, list[Path]]:
    """By input, its unmodified results according to the manifests. Paths are relative."""

    @cache
    def index_inputs(by_content: bool) -> dict[tuple[Path, str | None], list[Path]]:
        index = defaultdict(list)
        for name in names:
            state = FileState(before / name, after / name.parent)
            index[name.parent, state.sha256 if by_content else state.path_digest].append(name)
        return index

    manifests, recorded = ManifestReader(), defaultdict(list)
    for result in results:
        record, is_unmodified = manifests.find_record(after / result)
        if record and record.source and is_unmodified:
            # The recorded path is relative, so it is outdated if only one directory has moved.
            sources = index_inputs(by_content=False)[result.parent, record.source.path]
            sources = sources or index_inputs(by_content=True)[result.parent, record.source.sha256]
            if len(sources) == 1:
                recorded[sources[0]].append(result)
    return recorded
