"""Links the training images whose licenses allow commercial use into one directory tree.

Usage: python scripts/select_open_images.py DATA OUTPUT, with DATA laid out as in the model card.
"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

OPEN_LICENSE = re.compile(r"CC0|CC.BY(?!.NC)|public.domain|MIT|Apache|unrestricted")


def find_open_images(data: Path) -> Iterator[tuple[str, Path]]:
    """Yield each image with its kind: photo, illustration, poster or ui."""
    for source, kind in (("photo", "photo"), ("graphic", "illustration")):
        yield from ((kind, path) for path in (data / "open" / source).iterdir())
    with (data / "images/MANIFEST.csv").open(encoding="utf-8", newline="") as manifest:
        for row in csv.DictReader(manifest):
            if row["path"].startswith("train/") and OPEN_LICENSE.match(row["licence"]):
                yield row["kind"], data / "images" / row["path"]


def main(data: Path, output: Path) -> None:
    for kind, path in find_open_images(data.resolve()):
        link = output / kind / f"{path.parent.parent.name}-{path.name}"
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
