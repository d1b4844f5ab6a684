"""Device selection."""

import os

import torch

from harmonize.errors import HarmonizeError


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` selects CUDA if available. Under torchrun, `LOCAL_RANK` selects the GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ and torch.cuda.is_available():
        name = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise HarmonizeError(
            f"device {name} is not available; expected auto, cpu, cuda, cuda:N or mps."
        ) from None
