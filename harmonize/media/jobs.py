"""Giving each input file an output path of its own, which it keeps across runs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from harmonize.errors import HarmonizeError
from harmonize.media.directories import scan_directories
from harmonize.media.formats import FORMATS_BY_SUFFIX, SUFFIX_CHOICES
from harmonize.media.kinds import (
    MUXERS_BY_SUFFIX,
    VIDEO_CHOICES,
    VIDEO_OUTPUT_SUFFIXES,
    is_document,
    is_video,
)
from harmonize.media.manifest import FileState, Fingerprint, ManifestReader, fold_path
from harmonize.media.outputs import get_file_id

type TargetState = Literal["absent", "recorded", "modified", "unrecorded"]

_FORMAT_CHOICES = f"{SUFFIX_CHOICES}, {VIDEO_CHOICES}"


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    name: Path
    """`source`, relative to the input directory that contains it."""
    target_state: TargetState = "absent"
    """At planning time. A recorded or modified target was made from `source`."""


def plan_jobs(
    inputs: Sequence[Path], output_directory: Path, format: str | None = None, resume: bool = False
) -> list[Job]:
    """A job for each image, video and document in `inputs`, which are files and directories.

    `output_directory` mirrors a single input directory; among several inputs, each keeps its name.
    An image `format` applies only to images, and a video format only to videos; a document keeps
    its format. With `resume`, an input whose content has changed gets a new target, because
    existing files will be skipped.
    """
    suffix = None if format is None else "." + format.lower().removeprefix(".")
    if suffix is not None and suffix not in (*FORMATS_BY_SUFFIX, *VIDEO_OUTPUT_SUFFIXES):
        raise HarmonizeError(f"{format}: unknown format. Use {_FORMAT_CHOICES}.")
    jobs, input_names = _mirror_inputs(inputs, output_directory), ", ".join(map(str, inputs))
    if not jobs:
        scan = scan_directories(inputs, output_directory)
        expected = f"Expected {_FORMAT_CHOICES}, svg, css or design token files."
        details = [scan.describe_skipped(), *scan.errors, expected]
        raise HarmonizeError(
            f"{input_names}: no images or videos found; {' '.join(filter(None, details))}"
        )
    if suffix is not None:
        if not (convertible := [job for job in jobs if not is_document(job.source)]):
            raise HarmonizeError(
                f"{input_names}: SVG, CSS and tokens cannot be written as {format}. Omit --format."
            )
        converted = {
            job for job in convertible if is_video(job.source) == (suffix in MUXERS_BY_SUFFIX)
        }
        if not converted:
            kind, choices = (
                ("images", SUFFIX_CHOICES)
                if suffix in MUXERS_BY_SUFFIX
                else ("videos", VIDEO_CHOICES)
            )
            raise HarmonizeError(
                f"{input_names}: {kind} cannot be written as {format}. Use {choices}."
            )
        jobs = [
            replace(x, target=x.target.with_suffix(suffix)) if x in converted else x for x in jobs
        ]
    jobs = _assign_targets(jobs, resume)
    source_ids = {get_file_id(job.source) for job in jobs}
    for job in jobs:
        if get_file_id(job.target) in source_ids:
            raise HarmonizeError(
                f"{job.target}: the output would replace an input. Use another output directory."
            )
    return jobs


def _mirror_inputs(inputs: Sequence[Path], output_directory: Path) -> list[Job]:
    """Jobs whose targets mirror their sources, except those that an earlier input covers."""
    jobs: list[Job] = []
    covered: set[str] = set()
    has_several_inputs = len(set(map(os.path.realpath, inputs))) > 1
    for path in inputs:
        root, names = output_directory, {path: Path(path.name)}
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises PermissionError
            root = root / path.resolve().name if has_several_inputs else root
            names = {
                x: x.relative_to(path) for x in scan_directories([path], output_directory).files
            }
        real_paths = {file: os.path.realpath(file) for file in names}
        jobs += [
            Job(x, root / name, name) for x, name in names.items() if real_paths[x] not in covered
        ]
        covered.update(real_paths.values())
    return jobs


class _ExistingOutputs:
    """A snapshot of the output directories, which other ranks may be writing to."""

    def __init__(self, directories: Iterable[Path]) -> None:
        self._manifests = ManifestReader()
        self._paths: set[str] = set()
        self._by_base_name: dict[str, list[Path]] = defaultdict(list)
        self._origins: dict[Path, tuple[TargetState, Fingerprint | None]] = {}
        for directory in directories:
            with suppress(OSError):
                for path in sorted(directory.iterdir()):
                    self._paths.add(fold_path(path))
                    if numbered := re.fullmatch(r"(.+)-\d+(\.\w+)", path.name):
                        base_name = numbered[1] + numbered[2]
                        self._by_base_name[fold_path(directory / base_name)].append(path)

    def get_origin(self, path: Path) -> tuple[TargetState, Fingerprint | None]:
        """The state of `path`, and the input that it was made from if that is recorded."""
        if path not in self._origins:
            if fold_path(path) in self._paths and os.path.lexists(path):
                record, is_unmodified = self._manifests.find_record(path)
                source = record.source if record else None
                state: TargetState = "recorded" if is_unmodified else "modified"
                self._origins[path] = (state if source else "unrecorded"), source
            else:
                self._origins[path] = "absent", None
        return self._origins[path]

    def find_candidates(self, job: Job) -> list[tuple[Path, Fingerprint]]:
        """The recorded outputs with a name that `job` could have been given, and their inputs."""
        numbered = self._by_base_name.get(fold_path(job.target), [])
        paths = (job.target, *_get_suffix_alternative(job), *numbered)
        return [(path, source) for path in paths if (source := self.get_origin(path)[1])]


def _assign_targets(jobs: list[Job], resume: bool) -> list[Job]:
    """`jobs` with distinct targets, none of which is the output of another input.

    The result depends neither on the order of `jobs` nor on how many of them are already done.
    """
    directories = {job.target.parent for job in jobs}
    existing = _ExistingOutputs(directories)
    sources = {job: FileState(job.source, job.target.parent) for job in jobs}
    taken = {fold_path(x) for directory in directories for x in (directory, *directory.parents)}
    if resume:  # An unrecorded file may be the output of any of the inputs that map to its name.
        job_counts = Counter(fold_path(job.target) for job in jobs)
        contested = (job.target for job in jobs if job_counts[fold_path(job.target)] > 1)
        taken |= {fold_path(x) for x in contested if existing.get_origin(x)[0] == "unrecorded"}

    def find_own_outputs(job: Job, same_path: bool, same_content: bool) -> Iterator[Path]:
        for path, recorded in existing.find_candidates(job):
            if (not same_path or sources[job].path_digest == recorded.path) and (
                not same_content or sources[job].has_content(recorded)
            ):
                yield path

    def filter_unowned(paths: Iterable[Path]) -> Iterator[Path]:
        return (path for path in paths if not existing.get_origin(path)[1])

    targets: dict[Job, Path] = {}
    ranked = sorted(jobs, key=lambda x: (x.target.name != x.source.name, x.source.absolute()))
    for find_targets in (
        lambda job: find_own_outputs(job, same_path=True, same_content=True),
        lambda job: find_own_outputs(job, same_path=False, same_content=True),  # moved
        lambda job: () if resume else find_own_outputs(job, same_path=True, same_content=False),
        # Default names go first, because a generated name may be another input's default.
        lambda job: filter_unowned([job.target]),
        lambda job: filter_unowned(_generate_alternatives(job)),
    ):
        for job in (job for job in ranked if job not in targets):
            if target := next((x for x in find_targets(job) if fold_path(x) not in taken), None):
                targets[job] = target
                taken.add(fold_path(target))
    return [Job(x.source, targets[x], x.name, existing.get_origin(targets[x])[0]) for x in jobs]


def _get_suffix_alternative(job: Job) -> list[Path]:
    """`a-png.jpg` for an `a.png` that is converted, and nothing for a file that is not."""
    if job.source.suffix.lower() == job.target.suffix.lower():
        return []
    return [job.target.with_stem(f"{job.target.stem}-{job.source.suffix[1:]}")]


def _generate_alternatives(job: Job) -> Iterator[Path]:
    yield from _get_suffix_alternative(job)
    yield from (job.target.with_stem(f"{job.target.stem}-{number}") for number in count(2))
