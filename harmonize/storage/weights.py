"""Safetensors files of weights or other arrays, with a kind, format version and settings.

Only `load_weights` imports torch, whose import takes longer than ranking a palette catalog.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from harmonize.errors import HarmonizeError
from harmonize.media import write_atomically

if TYPE_CHECKING:
    from torch import Tensor

VERSION = 1
_HEADER_KEY = "harmonize"
_MAX_HEADER_BYTES = 1 << 20

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: Path, kind: str, arrays: Arrays, settings: Mapping[str, Any]) -> None:
    """`settings` holds the JSON values needed to interpret `arrays`."""
    header = json.dumps({"kind": kind, "version": VERSION, "settings": settings})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with write_atomically(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(contiguous, {_HEADER_KEY: header}))


def load_arrays(path: Path, kind: str, producer: str) -> tuple[Arrays, dict[str, Any]]:
    """Load arrays and settings without executing code. Errors name `producer`."""
    advice = f"Pass a file that {producer} wrote."
    if not path.is_file():
        raise HarmonizeError(f"{path}: there is no such file. {advice}")
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[_HEADER_KEY])
            stored_kind, version, settings = header["kind"], header["version"], header["settings"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError):
        raise HarmonizeError(f"{path}: this is not a whole {kind} file. {advice}") from None
    if stored_kind != kind:
        raise HarmonizeError(
            f"{path}: its kind is {stored_kind}, where {kind} is required. {advice}"
        )
    if version != VERSION:
        raise HarmonizeError(
            f"{path}: format {version} is unsupported; expected {VERSION}. Upgrade harmonize."
        )
    return arrays, settings


def is_kind(path: Path, kind: str) -> bool:
    """Check only the header, because safetensors cannot open a truncated file."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            metadata = json.loads(file.read(min(length, _MAX_HEADER_BYTES)))["__metadata__"]
        return bool(json.loads(metadata[_HEADER_KEY])["kind"] == kind)
    except (OSError, KeyError, TypeError, ValueError, RecursionError):
        return False


def save_weights(
    path: Path, kind: str, tensors: Mapping[str, "Tensor"], settings: Mapping[str, Any]
) -> None:
    save_arrays(path, kind, {name: t.numpy(force=True) for name, t in tensors.items()}, settings)


def load_weights(path: Path, kind: str) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    import torch

    arrays, settings = load_arrays(path, kind, "training")
    return {name: torch.from_numpy(array) for name, array in arrays.items()}, settings
