"""Atomic writes: an output is the complete new file or keeps its previous state."""

import os
import platform
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from harmonize.errors import HarmonizeError
from harmonize.media import manifest
from harmonize.media.outputs import WritePolicy, check_replaceable, get_write_policy

TEMPORARY_NAME = re.compile(r"\.(?:(?P<host>[0-9a-f]{16})-(?P<pid>\d{1,9})-)?[0-9a-f]{16}\.partial")
_HOST_DIGEST = manifest.hash_text(platform.node())
_STALE_AFTER_SECONDS = 24 * 3600


@contextmanager
def write_atomically(path: Path, shared: bool = False) -> Iterator[Path]:
    """Yield an empty hidden file, unique to this writer, that becomes `path` on success.

    `path` is replaced unless `check_outputs` or `derive_output` ruled that out. `shared` declares
    that several processes write the same content, so they may replace each other's file.
    """
    policy = get_write_policy(path)
    # The name omits `path.name`, which may already have the file system's maximum length.
    temporary = path.with_name(f".{_HOST_DIGEST}-{os.getpid()}-{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_files(path.parent.absolute())
        temporary.touch(policy.mode | 0o600, exist_ok=False)
        try:
            yield temporary
            _commit_file(temporary, path, replace(policy, overwrite=True) if shared else policy)
            policy.overwrite = True  # A command may rewrite its own output.
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise HarmonizeError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Check the directory's permissions and free space."
        ) from error


def _commit_file(temporary: Path, path: Path, policy: WritePolicy) -> None:
    manifest.restrict_permissions(temporary, policy.mode)
    if policy.manifests or policy.source:
        # The record comes first, so neither a kill nor another rank finds an unrecorded output.
        output = manifest.FileState(temporary, path.parent).to_fingerprint(path.name)
        record = manifest.OutputRecord(output, policy.source)
        manifest.append_record(path.parent, record, policy.mode)
    if policy.manifests or not policy.overwrite:
        try:
            _create_exclusively(temporary, path)
            return
        except FileExistsError:
            check_replaceable(path, policy)
    temporary.replace(path)


def _create_exclusively(temporary: Path, path: Path) -> None:
    """Give `temporary` the name `path`, or raise FileExistsError, in one atomic step."""
    try:
        os.link(temporary, path)
    except OSError:  # FAT and some network file systems have no hard links.
        path.touch(0o600, exist_ok=False)
        temporary.replace(path)


@lru_cache(maxsize=4096)  # Listing the directory on every write would take quadratic time.
def _remove_stale_files(directory: Path) -> None:
    """Delete the temporary files of killed writers."""
    for path in directory.glob(".*.partial"):
        with suppress(OSError):
            if (match := TEMPORARY_NAME.fullmatch(path.name)) and (
                (match["host"] == _HOST_DIGEST and _has_exited(int(match["pid"])))
                or time.time() - path.stat().st_mtime > _STALE_AFTER_SECONDS
            ):
                path.unlink()


def _has_exited(pid: int) -> bool:
    try:
        if os.name == "posix":  # On Windows, signal 0 is Ctrl-C.
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
