"""Hex sRGB colors. This module does not import torch, so the CLI validates options quickly."""

import colorsys
import re

from harmonize.errors import HarmonizeError

RGB = tuple[int, int, int]
"""Channels from 0 to 255."""


def is_hex(text: str) -> bool:
    """Return whether `text` has the form "#0b5fff", "0B5FFF" or "#06f"."""
    return bool(re.fullmatch("#?[0-9a-f]{6}|#[0-9a-f]{3}", text.strip().lower()))


def hex_to_rgb(text: str) -> RGB:
    if not is_hex(text):
        raise HarmonizeError(f"{text!r} is not a color; expected quoted hex such as '#0b5fff'.")
    digits = text.strip().removeprefix("#")
    red, green, blue = bytes.fromhex(digits if len(digits) == 6 else re.sub("(.)", r"\1\1", digits))
    return red, green, blue


def rgb_to_hex(color: RGB) -> str:
    return f"#{bytes(color).hex()}"


def split_colors(text: str) -> list[str]:
    """Split `text` at commas, semicolons and whitespace, except inside parentheses."""
    return re.findall(r"(?:\([^()]*\)|[^,;\s])+", text)


def rgb_to_hue(color: RGB) -> float | None:
    """Return the HSV hue in degrees, or None for a gray."""
    hue, saturation, _ = colorsys.rgb_to_hsv(*color)
    return 360 * hue if saturation else None
