"""Extraction, mining and ranking settings. NumPy is not imported, so `--help` starts fast."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_COLOR_COUNT = 8


class Region(StrEnum):
    WHOLE = "whole"
    SUBJECT = "subject"
    CLOTHES = "clothes"  # the subject without skin


class Scorer(StrEnum):
    LEARNED = "learned"
    PAPER = "paper"


@dataclass(frozen=True)
class MiningSettings:
    threshold: float = 0.15
    """An item joins a group if its mean difference from the members is at most this value."""
    min_support: float = 0.01
    """The minimum fraction of the collection in a group; the paper uses 100 of 10,000."""
    seed: int = 0
