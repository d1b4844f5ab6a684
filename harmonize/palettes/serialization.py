"""Library and index files. The JSON is stored as an array, since it can exceed the header limit."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from harmonize.errors import HarmonizeError
from harmonize.storage.weights import Arrays, load_arrays, save_arrays


def save_document(path: Path, kind: str, arrays: Arrays, document: Mapping[str, Any]) -> None:
    text = np.frombuffer(json.dumps(document).encode(), np.uint8)
    save_arrays(path, kind, {**arrays, "text": text}, {})


@contextmanager
def open_document(path: Path, kind: str, command: str) -> Iterator[tuple[Arrays, dict[str, Any]]]:
    """Yield the arrays and JSON. A lookup or shape error in the block means a corrupt file."""
    arrays, _ = load_arrays(path, kind, f"`{command}`")
    try:
        yield arrays, json.loads(arrays.pop("text").tobytes())
    except (LookupError, TypeError, ValueError):
        raise HarmonizeError(f"{path}: corrupt {kind}. Restore it, or run `{command}`.") from None
