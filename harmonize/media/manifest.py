"""The hidden, append-only file that records which files of its directory harmonize wrote.

Each line is one JSON record. Paths are stored as digests, so a manifest names no file, and relative
to its directory, so it stays valid when the directory moves. A lost record is safe: its output is
then protected like a user's file.
"""

import hashlib
import json
import os
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock

from harmonize.errors import HarmonizeError
from harmonize.media.digest import compute_file_digest

MANIFEST_NAME = ".harmonize-outputs"
VERSION = 1


@dataclass(frozen=True)
class Fingerprint:
    path: str
    stat: str
    """A digest of the inode, size and mtime. While it matches, the file need not be read."""
    sha256: str


@dataclass(frozen=True)
class OutputRecord:
    output: Fingerprint
    source: Fingerprint | None
    """None for an output that is not the result of one input, such as a contact sheet."""


@dataclass(frozen=True)
class FileState:
    """A file as the manifest in `directory` would describe it. Each digest is computed lazily."""

    path: Path
    directory: Path

    @cached_property
    def path_digest(self) -> str:
        path = os.path.realpath(self.path)
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            path = os.path.relpath(path, os.path.realpath(self.directory))
        return hash_text(path)

    @cached_property
    def stat_digest(self) -> str | None:
        with suppress(OSError):
            status = self.path.stat()
            return hash_text(f"{status.st_ino} {status.st_size} {status.st_mtime_ns}")
        return None

    @cached_property
    def sha256(self) -> str | None:
        with suppress(OSError):
            return compute_file_digest(self.path) if self.path.is_file() else None
        return None

    def has_content(self, fingerprint: Fingerprint) -> bool:
        return self.stat_digest == fingerprint.stat or self.sha256 == fingerprint.sha256

    def to_fingerprint(self, name: str | None = None) -> Fingerprint:
        """`name` is the file name that a temporary file will get."""
        path = self.path_digest if name is None else hash_text(fold_path(name))
        return Fingerprint(path, self.stat_digest or "", self.sha256 or "")


class ManifestReader:
    """Looks outputs up. It sees other processes' new records, yet parses each line only once."""

    def __init__(self) -> None:
        self._offsets: dict[Path, int] = {}
        self._records: dict[tuple[Path, str], list[OutputRecord]] = defaultdict(list)
        self._lock = Lock()

    def find_record(self, output: Path) -> tuple[OutputRecord | None, bool]:
        """The record of the existing file `output`, and whether the file still matches it."""
        state, records = FileState(output, output.parent), self._read_records(output)
        for record in records:
            if state.has_content(record.output):
                return record, True
        return next(iter(records), None), False

    def is_unmodified(self, output: Path) -> bool:
        """Whether harmonize wrote exactly these bytes to `output`. The mtime is not trusted."""
        sha256 = None if output.is_symlink() else FileState(output, output.parent).sha256
        return any(record.output.sha256 == sha256 for record in self._read_records(output))

    def _read_records(self, output: Path) -> list[OutputRecord]:
        """The records under the name of `output`, newest first."""
        manifest = output.with_name(MANIFEST_NAME)
        with self._lock:
            with suppress(OSError), manifest.open("rb") as file:
                file.seek(self._offsets.get(manifest, 0))
                for line in file:
                    if record := _parse_record(line, manifest):
                        self._records[manifest, record.output.path].append(record)
                self._offsets[manifest] = file.tell()
            return self._records[manifest, hash_text(fold_path(output.name))][::-1]


def append_record(directory: Path, record: OutputRecord, mode: int) -> None:
    """Append with one `write`, which needs no lock. `mode` limits who can read the digests."""
    # The newline comes first, so a line that a full disk truncated cannot corrupt this one.
    line = "\n" + json.dumps({"version": VERSION, **asdict(record)})
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
    manifest, mode = directory / MANIFEST_NAME, mode | 0o600
    # In a shared directory, the manifest may belong to another user.
    with suppress(PermissionError), os.fdopen(os.open(manifest, flags, mode), "wb", 0) as file:
        restrict_permissions(manifest, mode)
        file.write(line.encode())


def restrict_permissions(path: Path, mode: int) -> None:
    """Clear the permission bits that `mode` lacks, if the file system stores permissions."""
    with suppress(OSError):
        if (current_mode := path.stat().st_mode & 0o777) & ~mode:
            path.chmod(current_mode & mode)


def fold_path(path: Path | str) -> str:
    """`path` as a file system compares it that ignores case and Unicode normalization."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def hash_text(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _parse_record(line: bytes, manifest: Path) -> OutputRecord | None:
    try:
        fields = json.loads(line)
        if (version := int(fields["version"])) <= VERSION:
            output, source = Fingerprint(**fields["output"]), fields["source"]
            return OutputRecord(output, Fingerprint(**source) if source else None)
    except (ValueError, KeyError, TypeError):
        return None
    raise HarmonizeError(f"{manifest}: version={version} is not supported. Upgrade harmonize.")
