"""Searching input directories, with an account of everything that is skipped."""

import logging
import os
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harmonize.errors import HarmonizeError
from harmonize.media.atomic import TEMPORARY_NAME
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.media.kinds import DOCUMENT_SUFFIXES, MUXERS_BY_SUFFIX, is_token_file
from harmonize.media.manifest import MANIFEST_NAME
from harmonize.media.outputs import get_file_id

_MEDIA_SUFFIXES = frozenset({*FORMATS_BY_SUFFIX, *MUXERS_BY_SUFFIX, *DOCUMENT_SUFFIXES})
_MAX_LISTED_KINDS = 20


@dataclass
class DirectoryScan:
    files: list[Path] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)
    """The kind of each skipped file or directory, such as its suffix."""
    errors: list[str] = field(default_factory=list)
    """One message for each directory that cannot be listed."""

    def describe_skipped(self) -> str | None:
        counts = Counter(kind for _, kind in sorted(self.skipped.items())).most_common()
        parts = [f"{count} {kind}" for kind, count in counts[:_MAX_LISTED_KINDS]]
        if other_count := sum(count for _, count in counts[_MAX_LISTED_KINDS:]):
            parts.append(f"{other_count} of other kinds")
        return f"skipped {', '.join(parts)}." if parts else None


def scan_directories(
    paths: Iterable[Path], exclude: Path | None = None, suffixes: Container[str] = _MEDIA_SUFFIXES
) -> DirectoryScan:
    """Search the directories among `paths` recursively, except for the subdirectory `exclude`."""
    scan, excluded_id = DirectoryScan(), exclude and get_file_id(exclude)

    def add_error(error: OSError) -> None:
        scan.errors.append(
            f"{error.filename}: cannot be listed ({error.strerror}). Check its permissions."
        )

    for root in filter(os.path.isdir, paths):
        for parent, directory_names, file_names in os.walk(root, onerror=add_error):
            for path in [Path(parent, name) for name in directory_names]:
                if path.name.startswith("."):
                    scan.skipped[path] = "hidden"
                elif get_file_id(path) == excluded_id:
                    scan.skipped[path] = "excluded directory"
                elif os.path.islink(path):  # noqa: PTH114
                    scan.skipped[path] = "symlinked directory"
            directory_names[:] = [x for x in directory_names if Path(parent, x) not in scan.skipped]
            for path in (Path(parent, name) for name in file_names):
                if path.name.startswith("."):
                    if path.name != MANIFEST_NAME and not TEMPORARY_NAME.fullmatch(path.name):
                        scan.skipped[path] = "hidden"
                elif (suffix := path.suffix.lower()) not in suffixes:
                    scan.skipped[path] = suffix or "without a suffix"
                elif suffix == ".json" and not is_token_file(path):
                    scan.skipped[path] = ".json without design tokens"
                else:
                    scan.files.append(path)
    scan.files.sort()
    return scan


def find_images(folder: Path, exclude: Path | None = None) -> list[Path]:
    """The image files under `folder`, sorted, except those in the subdirectory `exclude`.

    Skipped files and unreadable subdirectories are logged as warnings.
    """
    try:
        os.scandir(folder).close()
    except OSError as error:
        raise HarmonizeError(
            f"{folder}: cannot be listed ({error.strerror}). Check the path and permissions."
        ) from error
    scan, logger = (
        scan_directories([folder], exclude, FORMATS_BY_SUFFIX),
        logging.getLogger(__name__),
    )
    for message in scan.errors:
        logger.warning("warning: %s", message)
    if summary := scan.describe_skipped():
        logger.warning("note: %s: %s", folder, summary)
    return scan.files
