"""CSS Color 4 values, read and written with coloraide, which hex colors do not import."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from harmonize.color.hex_colors import RGB, hex_to_rgb, is_hex
from harmonize.errors import HarmonizeError

COLOR_FUNCTIONS = frozenset(
    {"rgb", "rgba", "hsl", "hsla", "hwb", "lab", "lch", "oklab", "oklch", "color"}
)
_MAX_DECIMAL_COUNT = 7


def parse_color(text: str) -> RGB:
    """Parse a typed color. The # of a hex color is optional, unless it could be a channel value."""
    word = text.strip()
    if not word.isdecimal() and is_hex(f"#{word}"):
        word = f"#{word}"
    if (color := hex_to_rgb(word) if is_hex(word) else css_to_rgb(word)) is None:
        raise HarmonizeError(
            f"{text!r} is not a color; expected a CSS color such as '#0b5fff', navy or "
            "'rgb(0,135,90)'."
        )
    return color


@lru_cache(maxsize=4096)
def css_to_rgb(text: str) -> RGB | None:
    """Return None if `text` is no color. Alpha is dropped; the gamut is clipped, as in browsers."""
    if text.startswith("#") and is_hex(text):
        return hex_to_rgb(text)
    if text[:1].isalpha() and "(" not in text and not is_color_name(text):
        return None
    from coloraide import Color

    try:
        color = Color(text)
        if color.space() == "hsl":
            color.clip()  # CSS clamps saturation and lightness before the conversion.
        channels = color.convert("srgb").coords(nans=False)
        red, green, blue = (math.floor(255 * min(max(x, 0), 1) + 0.5) for x in channels)
    except (ValueError, OverflowError):
        return None
    return red, green, blue


def is_color_name(text: str) -> bool:
    return text.lower() in _get_color_names()


def join_channels(prefix: str, numbers: Sequence[str], units: Sequence[str]) -> str:
    """Build a color function from a `prefix` such as "hsl(" or "color(display-p3 "."""
    return f"{prefix}{' '.join(map(str.__add__, numbers, units))})"


@lru_cache(maxsize=4096)
def format_channels(prefix: str, units: tuple[str, ...], color: RGB) -> tuple[str, ...]:
    """Return the shortest `numbers` for which `join_channels` gives `color`."""
    from coloraide import Color

    # Parsing 1 in each unit gives that unit's size in coloraide's coordinates.
    scale = Color(join_channels(prefix, ("1",) * 3, units))
    converted = Color("srgb", [channel / 255 for channel in color]).convert(scale.space())
    values = [x / size for x, size in zip(converted.coords(nans=False), scale[:3], strict=True)]
    for count in range(_MAX_DECIMAL_COUNT + 1):
        numbers = tuple(f"{x:z.{count}f}" for x in values)
        if css_to_rgb(join_channels(prefix, numbers, units)) == color:
            break
    return tuple(x.rstrip("0").rstrip(".") if "." in x else x for x in numbers)


@cache
def _get_color_names() -> frozenset[str]:
    from coloraide.css.color_names import name2val_map

    return frozenset(name2val_map) - {"transparent"}
