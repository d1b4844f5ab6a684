"""Lookup of items by a user-supplied name."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from harmonize.errors import HarmonizeError


def normalize_text(text: str) -> str:
    """Normalize case, whitespace and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class NameIndex:
    """Ignores case and the path separator. Directories and the suffix may be omitted."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._normalized = defaultdict[str, list[int]](list), defaultdict(list)
        for index, name in enumerate(names):
            self._exact[name].append(index)
            path = _normalize_path(name)
            basename = path.rpartition("/")[2]
            stems = (path.rpartition(".")[0], basename.rpartition(".")[0])
            for key in {path, basename, *stems} - {""}:
                self._normalized[key].append(index)

    def find_matches(self, name: str) -> list[int]:
        return self._exact.get(name) or self._normalized.get(_normalize_path(name), [])

    def find_unique(self, name: str) -> int:
        indices = self.find_matches(name)
        if not indices:
            raise HarmonizeError(f"no item is named {name!r}. Correct or remove the name.")
        if len(indices) > 1:
            raise HarmonizeError(f"{len(indices)} items are named {name!r}. Use a unique name.")
        return indices[0]


def _normalize_path(name: str) -> str:
    return normalize_text(name).replace("\\", "/").removeprefix("./")
