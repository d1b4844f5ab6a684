"""Recognizing videos, camera RAW files and documents: SVG, CSS and design tokens."""

import json
from pathlib import Path

MUXERS_BY_SUFFIX = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
}
"""FFmpeg's name for the container of each suffix."""
VIDEO_OUTPUT_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
"""The containers that a video can be converted to. The others would drop too much data."""
VIDEO_CHOICES = ", ".join(suffix[1:] for suffix in VIDEO_OUTPUT_SUFFIXES)

CAMERA_RAW_SUFFIXES = frozenset(
    f".{name}"
    for name in "3fr arw cr2 cr3 crw dng iiq nef nrw orf pef raf raw rw2 rwl srw x3f".split()  # noqa: SIM905
)

DOCUMENT_SUFFIXES = (".svg", ".css", ".json", ".tokens")
MAX_DOCUMENT_BYTES = 32 << 20


def is_document(path: Path) -> bool:
    return path.suffix.lower() in DOCUMENT_SUFFIXES


def is_token_file(path: Path) -> bool:
    """Whether a .json file holds design tokens, or has a name that says so."""
    if path.name.lower().endswith(".tokens.json"):
        return True
    try:
        if not path.is_file() or path.stat().st_size > MAX_DOCUMENT_BYTES:
            return False
        data = path.read_bytes()
    except OSError:
        return False
    return has_tokens(data.decode(json.detect_encoding(data), "replace"))


def has_tokens(text: str) -> bool:
    """Whether JSON has a "$value", or nested objects with the older form of a color token."""
    if '"$value"' in text:
        return True
    try:
        groups = [json.loads(text)] if '"value"' in text else []
    except (ValueError, RecursionError):
        return False
    for group in groups:
        if isinstance(group, dict):
            value = group.get("value")
            is_literal = isinstance(value, str) and value.startswith(("#", "rgb", "hsl"))
            if is_literal or (value and group.get("type") == "color"):
                return True
            groups += group.values()
    return False


def is_video(path: Path) -> bool:
    return path.suffix.lower() in MUXERS_BY_SUFFIX
