"""Which files a command may replace. `check_outputs` decides, and `write_atomically` enforces."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from harmonize.errors import HarmonizeError
from harmonize.media.manifest import FileState, Fingerprint, ManifestReader

type FileId = tuple[int, int] | str


@dataclass
class WritePolicy:
    overwrite: bool = True
    mode: int = 0o666
    """The widest permissions that the output may have."""
    manifests: ManifestReader | None = None
    """Set for an output under an input directory, which may only replace a recorded file."""
    source: Fingerprint | None = None


_checked_policies: dict[Path, WritePolicy] = {}
_scoped_policy: ContextVar[tuple[Path, WritePolicy] | None] = ContextVar("policy", default=None)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None], overwrite: bool) -> None:
    """Raise, before any work, if writing `outputs` would destroy a file.

    `inputs` are the input directories and every file that will be read. Under an input directory,
    only a file that harmonize recorded and that is unmodified can be replaced. `write_atomically`
    checks each of `outputs` again, and grants group and others no access that an input denies.
    """
    input_paths = [path for path in inputs if path]
    input_ids = set(map(get_file_id, input_paths))
    mode = _intersect_permissions(input_paths) | 0o600
    manifests, output_ids = ManifestReader(), set()

    @cache
    def is_under_input(directory: Path) -> bool:
        # Both spellings count: a symlink can lead into an input directory or out of one.
        spellings = Path(os.path.abspath(directory)), Path(os.path.realpath(directory))  # noqa: PTH100
        ancestors = {ancestor for path in spellings for ancestor in (path, *path.parents)}
        return any(get_file_id(path) in input_ids and os.path.isdir(path) for path in ancestors)  # noqa: PTH112

    for output in outputs:
        if (output_id := get_file_id(output)) in input_ids:
            raise HarmonizeError(f"{output}: the output would replace an input. Use another path.")
        if output_id in output_ids or os.path.isdir(output):  # noqa: PTH112
            raise HarmonizeError(f"{output}: is a directory or another output. Use another path.")
        if file := next(filter(os.path.isfile, output.parents), None):
            raise HarmonizeError(f"{file}: is a file; expected a directory for the outputs.")
        output_ids.add(output_id)
        is_protected = is_under_input(output.parent) or get_write_policy(output).manifests
        policy = WritePolicy(overwrite, mode, manifests if is_protected else None)
        if os.path.lexists(output):
            check_replaceable(output, policy)
        _checked_policies[_resolve_parent(output)] = policy


def check_replaceable(output: Path, policy: WritePolicy) -> None:
    """Raise unless `policy` allows the existing file `output` to be replaced."""
    if policy.manifests and not policy.manifests.is_unmodified(output):
        raise HarmonizeError(
            f"{output}: the output would replace an input directory's file that harmonize did not "
            "record writing, or that was modified since. Move or delete it, or use another path."
        )
    if not policy.overwrite:
        raise HarmonizeError(f"{output} exists. Add --overwrite, or use another path.")


@contextmanager
def derive_output(
    output: Path, sources: Iterable[Path], overwrite: bool, record_source: bool = False
) -> Iterator[None]:
    """Limit the permissions of `output` to those of `sources`, while this thread writes it.

    With `record_source`, the manifest records that `output` was made from the only source.
    """
    paths = list(sources)
    source = FileState(paths[0], output.parent).to_fingerprint() if record_source else None
    mode = _intersect_permissions(paths)
    policy = replace(get_write_policy(output), overwrite=overwrite, mode=mode, source=source)
    token = _scoped_policy.set((output, policy))
    try:
        yield
    finally:
        _scoped_policy.reset(token)


def get_write_policy(output: Path) -> WritePolicy:
    scoped = _scoped_policy.get()
    if scoped and scoped[0] == output:
        return scoped[1]
    return _checked_policies.get(_resolve_parent(output)) or WritePolicy()


def get_file_id(path: Path) -> FileId:
    """A value that is equal for all paths to one file, through any links."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _intersect_permissions(paths: Iterable[Path]) -> int:
    mode = 0o666
    for path in filter(os.path.isfile, paths):
        with suppress(OSError):
            mode &= path.stat().st_mode
    return mode


def _resolve_parent(path: Path) -> Path:
    """A rename replaces a symlink and not its target, so the last component is not resolved."""
    return Path(os.path.realpath(path.parent), path.name)
