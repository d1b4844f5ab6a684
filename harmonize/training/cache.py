"""Each training image's thumbnail and attention maps, cached on disk."""

import hashlib
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from harmonize import media
from harmonize.attention.frozen import FrozenAttention
from harmonize.attention.maps import Attention
from harmonize.errors import HarmonizeError
from harmonize.media.thumbnail import THUMBNAIL_SIZE, subsample_image
from harmonize.pipeline.analysis import Analysis, analyze_images

log = logging.getLogger(__name__)
PLANE_NAMES = ("red", "green", "blue", "saliency", "foreground")


class ThumbnailCache:
    """An entry is five uint8 planes: red, green, blue, saliency and foreground.

    Its key is the image's path, size and mtime, and the attention weights. The directory can be
    deleted between runs.
    """

    def __init__(self, directory: Path, attention: FrozenAttention) -> None:
        self.attention = attention
        self.unreadable: set[Path] = set()
        digest = hashlib.sha256(f"{PLANE_NAMES} {THUMBNAIL_SIZE} {attention}".encode())
        for tensor in attention.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self.directory = directory / digest.hexdigest()[:16]

    def get_entry_path(self, path: Path) -> Path:
        status = path.stat()
        key = f"{path.resolve()!r} {status.st_size} {status.st_mtime_ns}"
        return self.directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"

    def has_entry(self, path: Path) -> bool:
        return path.exists() and self.get_entry_path(path).exists()

    def add_entries(self, paths: Sequence[Path], device: torch.device) -> None:
        """Add the missing entries. An unreadable file is reported and skipped."""
        missing = [p for p in paths if p not in self.unreadable and not self.has_entry(p)]
        self.attention.to(device)
        console, quiet = Console(stderr=True), not sys.stderr.isatty()
        for path in track(missing, "Caching", console=console, transient=True, disable=quiet):
            try:
                analysis = analyze_images(media.read(path).frames[:1], self.attention, device)
            except HarmonizeError as error:
                log.warning("Skipped %s", error)
                self.unreadable.add(path)
                continue
            attention = analysis.attention
            maps = subsample_image(torch.cat([attention.saliency, attention.foreground], 1))
            planes = (torch.cat([analysis.thumbnails, maps], 1)[0] * 255).round().byte()
            with (
                media.write_atomically(self.get_entry_path(path), shared=True) as temporary,
                temporary.open("wb") as file,
            ):
                np.save(file, planes.cpu().numpy())
        self.attention.cpu()


def planes_to_analysis(planes: Tensor, graphic: Tensor) -> Analysis:
    """Convert a batch of entries, (B, 5, H, W). Training protects nothing, so it needs no skin."""
    rgb, saliency, foreground = (planes / 255).split([3, 1, 1], 1)
    return Analysis(rgb, Attention(saliency, foreground, torch.zeros_like(saliency), graphic))
