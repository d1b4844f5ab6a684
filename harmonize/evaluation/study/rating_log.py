"""Durable, single-writer storage for the ratings of a running study."""

import codecs
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Self

from filelock import FileLock, Timeout

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.criteria import CRITERIA
from harmonize.evaluation.study.ratings import COLUMNS, FORMAT_VERSION, KEY_COLUMNS, read_ratings
from harmonize.evaluation.study.trials import RatingTrial
from harmonize.media import write_atomically
from harmonize.storage.csv_escaping import encode_csv, replace_surrogates
from harmonize.storage.tables import read_table

_HEADER = encode_csv([COLUMNS])
_COMPLETE_ROW = re.compile(rb'(,"?[1-5]"?){%d}\r?$' % len(CRITERIA))
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rater:
    name: str
    is_designer: bool

    @property
    def designer_label(self) -> str:
        return "yes" if self.is_designer else "no"


class RatingLog:
    """A context manager that locks the table at `path` against other servers.

    The content is also kept in memory, to restore a table that is moved or modified meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._target = path, path.resolve()
        self._directory = path.parent.resolve()
        self._lock_path = self._target.with_name(f".{self._target.name}.lock")
        self._file_lock = FileLock(self._lock_path, blocking=False, thread_local=False)
        self._thread_lock = Lock()
        self._raters: dict[str, Rater] = {}
        self._grades: dict[tuple[str, str, str], dict[str, int]] = {}
        self._digests: dict[tuple[str, str], tuple[str, str]] = {}

    def __enter__(self) -> Self:
        try:
            with self._guard_write():
                self._acquire_file_lock()
                self._load_table()
        except BaseException:
            self._file_lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with self._guard_write():
                self._restore_table()
        finally:
            self._file_lock.release()

    def __len__(self) -> int:
        return len(self._grades)

    def check_digests(self, trials: Iterable[RatingTrial]) -> None:
        """Raise if an image of `trials` differs from the one rated under its name."""
        for trial in trials:
            rated = self._digests.get((trial.method, self._format_path(trial.reference)))
            for index, path in enumerate((trial.reference, trial.image)):
                if rated and rated[index] not in ("", trial.digests[index]):
                    raise HarmonizeError(
                        f"{path}: this is not the image that was rated in {self.path}. "
                        "Restore that image, or choose another output directory."
                    )

    def find_rater(self, name: str) -> Rater | None:
        """Return the rater called `name`, or else one whose name differs only in case or width."""
        folded = _fold_name(name)
        similar = (x for x in list(self._raters.values()) if _fold_name(x.name) == folded)
        return self._raters.get(name) or next(similar, None)

    def get_grades(self, rater: Rater, trial: RatingTrial) -> dict[str, int] | None:
        return self._grades.get((rater.name, trial.method, self._format_path(trial.reference)))

    def save_rating(
        self, rater: Rater, trial: RatingTrial, grades: Mapping[str, int], replace: bool = False
    ) -> bool:
        """Sync the rating to disk. Return False, saving nothing, if it conflicts with a saved one:
        by `rater.is_designer`, or by `grades` unless `replace` is set."""
        reference, image = self._format_path(trial.reference), self._format_path(trial.image)
        key, values = (rater.name, trial.method, reference), [grades[name] for name in CRITERIA]
        with self._guard_write():
            self._restore_table()
            if self._raters.get(rater.name, rater) != rater:
                return False
            if key not in self._grades:
                row = [FORMAT_VERSION, rater.name, rater.designer_label, trial.method]
                self._append_bytes(encode_csv([[*row, reference, image, *trial.digests, *values]]))
            elif replace:
                table = read_table(self.path, COLUMNS)
                is_rating = (table[KEY_COLUMNS] == list(key)).all(axis=1)
                table.loc[is_rating, list(CRITERIA)] = list(map(str, values))
                self._write_table(encode_csv([table.columns, *table.to_numpy()]))
            else:
                return self._grades[key] == grades
            self._raters[rater.name], self._grades[key] = rater, dict(grades)
            return True

    @contextmanager
    def _guard_write(self) -> Iterator[None]:
        try:
            with self._thread_lock:
                yield
        except Timeout:
            raise HarmonizeError(
                f"{self.path}: another study server is using this table. "
                "Stop that server, or choose another output directory."
            ) from None
        except OSError as error:
            raise HarmonizeError(
                f"{self.path}: cannot be written ({error.strerror or error}). "
                "Close it in other programs, and check its permissions and the free space."
            ) from None

    def _acquire_file_lock(self) -> None:
        self._file_lock.release()
        self._lock_path.parent.mkdir(parents=True, exist_ok=True)
        self._file_lock.acquire()
        self._lock_inode = self._lock_path.stat().st_ino

    def _load_table(self) -> None:
        self._content = self.path.read_bytes() if self.path.exists() else b""
        if not self._content:
            self._write_table(_HEADER)
        if not self._content.removeprefix(codecs.BOM_UTF8).startswith(_HEADER.rstrip()):
            raise HarmonizeError(
                f"{self.path}: ratings cannot be added; expected the header {','.join(COLUMNS)}. "
                "Save it with that header, or choose another output directory."
            )
        complete_lines, _, last_line = self._content.rpartition(b"\n")
        if last_line and complete_lines and not _COMPLETE_ROW.search(last_line):
            self._write_table(complete_lines + b"\n")
            _logger.warning("note: %s: dropped the truncated row %r.", self.path, last_line)
        elif last_line:
            self._append_bytes(b"\n")
        has_rows = len(self._content.strip().splitlines()) > 1
        for row in read_ratings(self.path).itertuples() if has_rows else ():
            self._raters[row.rater] = Rater(row.rater, row.designer)
            grades = {name: int(getattr(row, name)) for name in CRITERIA}
            self._grades[row.rater, row.method, row.reference] = grades
            self._digests[row.method, row.reference] = row.reference_sha256, row.image_sha256

    def _restore_table(self) -> None:
        """Undo external changes to the lock file and the table. Keep a modified table as a copy."""
        is_locked = self._file_lock.is_locked and self._lock_path.exists()
        if not is_locked or self._lock_path.stat().st_ino != self._lock_inode:
            self._acquire_file_lock()
        if self._target.exists():
            if self._target.read_bytes() == self._content:
                return
            candidates = (self._target.with_suffix(f".conflict-{n}.csv") for n in count(1))
            backup = self._target.rename(next(path for path in candidates if not path.exists()))
            _logger.warning("note: %s was modified externally; kept as %s.", self.path, backup)
        self._write_table(self._content)
        _logger.warning("note: %s: restored with all %d ratings.", self.path, len(self))

    def _write_table(self, content: bytes) -> None:
        with write_atomically(self._target) as temporary, temporary.open("wb") as file:
            if self._target.exists():
                temporary.chmod(self._target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        self._content = content
        if os.name == "posix":  # A directory entry is durable only after the directory is synced.
            descriptor = os.open(self._target.parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def _append_bytes(self, content: bytes) -> None:
        with self._target.open("r+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if file.write(content) < len(content):
                file.truncate(size)
                raise OSError("the disk is full")
            os.fsync(file.fileno())
        self._content += content

    def _format_path(self, path: Path) -> str:
        """Make `path` relative to the table, so that a study can move with its images."""
        if path.drive == self._directory.drive:
            path = Path(os.path.relpath(path, self._directory))
        text = unicodedata.normalize("NFC", replace_surrogates(path.as_posix()))
        return text if re.match(r"[\w.]", text) else f"./{text}"


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
