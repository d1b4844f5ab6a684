"""Colors from the user's options: typed, or in a palette file, an image or a library."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from harmonize.color.css_colors import parse_color
from harmonize.color.hex_colors import RGB, is_hex, split_colors
from harmonize.errors import HarmonizeError

if TYPE_CHECKING:
    from harmonize.palettes.library import Library

ColorsLike = str | Iterable[str]

ColorMapLike = str | Iterable[str] | Mapping[str, str]

MIN_SHARE = 0.05
"""Of a reference image's chromatic area. Smaller patches are blends and noise."""


def parse_colors(option: ColorsLike) -> tuple[RGB, ...]:
    entries = [option] if isinstance(option, str) else option
    words = (word for entry in entries for word in split_colors(str(entry)))
    return tuple(dict.fromkeys(map(parse_color, words)))


def parse_color_map(option: ColorMapLike) -> tuple[tuple[RGB, RGB], ...]:
    """Parse "#old=#new,...", a list of such strings, or a mapping from old to new."""
    if isinstance(option, Mapping):
        option = [f"{old}={new}" for old, new in option.items()]
    text = option if isinstance(option, str) else ",".join(map(str, option))
    pairs = [x.split("=") for x in split_colors("=".join(map(str.strip, text.split("="))))]
    if invalid := next((pair for pair in pairs if len(pair) != 2), None):
        raise HarmonizeError(f"map entry {'='.join(invalid)!r} is invalid; expected '#old=#new'.")
    return tuple(dict.fromkeys((parse_color(old), parse_color(new)) for old, new in pairs))


def read_palette(option: ColorsLike | Path) -> "tuple[RGB, ...] | Library":
    if not isinstance(option, str | os.PathLike):
        return parse_colors(option)
    if all(map(is_hex, split_colors(str(option)))) or str(option).lstrip().startswith("#"):
        return parse_colors(str(option))
    if not os.path.isfile(path := Path(option)):  # noqa: PTH113 - Path's raises on a long name
        try:
            return parse_colors(str(option))
        except HarmonizeError:
            if not set(",(").isdisjoint(str(option)) and not path.suffix[1:].isalpha():
                raise
            raise HarmonizeError(
                f"{option}: no such palette file; expected a file, or colors like '#0b5fff,gold'."
            ) from None

    from harmonize import media
    from harmonize.media.formats import FORMATS_BY_SUFFIX
    from harmonize.media.thumbnail import make_thumbnail
    from harmonize.palettes.dominant_colors import find_dominant_colors
    from harmonize.palettes.files import read_colors
    from harmonize.palettes.library import is_library, load_library

    if path.suffix.lower() in FORMATS_BY_SUFFIX:
        shares = find_dominant_colors(make_thumbnail(media.read(path).frames[0]))
        return tuple(color for color, share in shares.items() if share >= MIN_SHARE)
    return load_library(path) if is_library(path) else read_colors(path)
