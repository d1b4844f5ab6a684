"""Input files and uploads. Requests identify them by key, so no request can specify a path."""

import hashlib
import os
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from harmonize import media
from harmonize.errors import HarmonizeError, format_error


@dataclass(frozen=True)
class RegisteredFile:
    path: Path
    name: str
    uploaded: bool = False

    @property
    def key(self) -> str:
        return compute_digest(os.fsencode(self.path.absolute()))

    @contextmanager
    def rewrite_errors(self) -> Iterator[None]:
        """Replace `path` with `name` in the message of a `HarmonizeError`."""
        try:
            yield
        except HarmonizeError as error:
            raise HarmonizeError(str(error).replace(str(self.path), self.name)) from error


class FileRegistry:
    def __init__(self, path: Path | None, output_directory: Path, upload_directory: Path) -> None:
        self.output_directory, self.upload_directory = output_directory, upload_directory
        self.images = {file.key: file for file in self._list_inputs(path)} if path else {}
        self.looks: dict[str, RegisteredFile] = {}

    async def store_upload(self, name: str, content: AsyncIterable[bytes]) -> RegisteredFile:
        """Write `content` to `upload_directory/<digest>/<name>`."""
        name = PureWindowsPath(name).name  # splits at both slashes and backslashes
        if not name.strip(".") or "\0" in name:
            raise HarmonizeError(f"{name!r} is not a valid file name. Rename the file.")
        try:
            with TemporaryDirectory(dir=self.upload_directory) as directory:
                partial_path, checksum = Path(directory, name), hashlib.sha256()
                with partial_path.open("wb") as file:
                    async for chunk in content:
                        file.write(chunk)
                        checksum.update(chunk)
                path = self.upload_directory / compute_digest(checksum.digest()) / name
                path.parent.mkdir(exist_ok=True)
                return RegisteredFile(partial_path.replace(path), name, uploaded=True)
        except OSError as error:
            raise HarmonizeError(format_error(error, name)) from None

    def _list_inputs(self, root: Path) -> Iterator[RegisteredFile]:
        if root.is_file():
            names = {root: Path(root.name)}
        elif root.is_dir():  # excludes symbolic links to files outside `root`
            base, paths = root.resolve(), media.find_images(root, exclude=self.output_directory)
            names = {p: p.relative_to(root) for p in paths if p.resolve().is_relative_to(base)}
        else:
            raise HarmonizeError(f"{root}: no such file or directory. Check the path.")
        for path, name in names.items():
            yield RegisteredFile(path, os.fsencode(name).decode(errors="replace"))


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]
