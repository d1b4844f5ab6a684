"""Palette files: GIMP (.gpl), Adobe (.ase), JSON, PNG strips and text."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from harmonize import media
from harmonize.color.hex_colors import RGB, hex_to_rgb, rgb_to_hex
from harmonize.errors import HarmonizeError
from harmonize.palettes import ase
from harmonize.palettes.fuzzy import name_of
from harmonize.palettes.palette import Palette

MAX_BYTES = 1 << 20
MAX_COLOR_COUNT = 4096
OUTPUT_SUFFIXES = (".json", ".png", ".gpl", ".ase")
JSON_VERSION = 1
_STRIP_HEIGHT, _STRIP_WIDTH = 160, 960
_GIMP_SIGNATURE = "GIMP Palette"


def read_colors(path: Path) -> tuple[RGB, ...]:
    """The distinct colors in file order. The format is detected from content, not the suffix."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HarmonizeError("too large for a palette; the limit is 1 MB. Check the path.")
        colors = list(islice(_decode_colors(path.read_bytes()), MAX_COLOR_COUNT + 1))
        if not colors:
            raise HarmonizeError("no colors found; expected .gpl, .ase or UTF-8 text like #0b5fff.")
        if len(colors) > MAX_COLOR_COUNT:
            raise HarmonizeError(f"over {MAX_COLOR_COUNT:,} colors. Remove some of them.")
    except OSError as error:
        raise HarmonizeError(f"{path}: cannot read: {error.strerror}. Check the path.") from None
    except HarmonizeError as error:
        raise HarmonizeError(f"{path}: {error}") from None
    return tuple(dict.fromkeys(colors))


def write_palette(palette: Palette, path: Path) -> None:
    """`path.suffix` selects the format. A PNG is a strip with widths proportional to shares."""
    check_suffix(path)
    suffix, names = path.suffix.lower(), {color: name_of(color) for color in palette.colors}
    if suffix == ".png":
        media.write(media.from_array(_render_strip(palette)), path)
        return
    if suffix == ".ase":
        content = ase.encode_swatches((rgb, f"{names[rgb]} {rgb_to_hex(rgb)}") for rgb in names)
    elif suffix == ".gpl":
        rows = (f"{r:3} {g:3} {b:3}\t{name}" for (r, g, b), name in names.items())
        lines = [_GIMP_SIGNATURE, f"Name: {' '.join(path.stem.split())}", "#", *rows, ""]
        content = "\n".join(lines).encode(errors="replace")
    else:
        document = {"version": JSON_VERSION, "colors": palette_to_records(palette)}
        content = f"{json.dumps(document, indent=2)}\n".encode()
    with media.write_atomically(path) as temporary:
        temporary.write_bytes(content)


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise HarmonizeError(f"{path}: not a palette format. Use {', '.join(OUTPUT_SUFFIXES)}.")


def palette_to_records(palette: Palette) -> list[dict[str, Any]]:
    return [
        {"hex": rgb_to_hex(color), "share": round(share, 4), "name": name_of(color)}
        for color, share in zip(palette.colors, palette.shares, strict=True)
    ]


def _render_strip(palette: Palette) -> media.raster.Pixels:
    ends = np.rint(np.cumsum(palette.shares) * _STRIP_WIDTH).astype(int)
    row = np.repeat(np.array(palette.colors, np.uint8), np.diff(ends, prepend=0), axis=0)
    return np.tile(row, (_STRIP_HEIGHT, 1, 1))


def _decode_colors(content: bytes) -> Iterator[RGB]:
    if content.startswith(ase.SIGNATURE):
        return ase.decode_swatches(content)
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        return iter(())
    if text.lstrip().casefold().startswith(_GIMP_SIGNATURE.casefold()):
        return _parse_gimp_colors(text)
    try:
        entries = json.loads(text)["colors"]
        return iter([hex_to_rgb(entry["hex"]) for entry in entries])
    except (json.JSONDecodeError, RecursionError, LookupError, TypeError, AttributeError):
        from harmonize.palettes.color_parser import parse_text_colors  # deferred: imports tinycss2

        return parse_text_colors(text)  # also handles JSON with any other schema


def _parse_gimp_colors(text: str) -> Iterator[RGB]:
    for line_number, line in enumerate(text.splitlines(), 1):
        words, (key, colon, _) = line.split()[:3], line.strip().casefold().partition(":")
        if (
            not words
            or key.startswith(("#", _GIMP_SIGNATURE.casefold()))
            or (colon and key.strip().isalpha())
        ):
            continue
        channels = [int(word) for word in words if word.isdecimal() and len(word) <= 3]
        if len(channels) < 3 or max(channels) > 255:
            raise HarmonizeError(f"line {line_number} must start with three numbers from 0 to 255.")
        yield channels[0], channels[1], channels[2]
