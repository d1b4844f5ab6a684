"""Mapping between color words and sets of fuzzy colors."""

import difflib
import re

import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from harmonize.color.hex_colors import RGB, hex_to_rgb, is_hex
from harmonize.errors import HarmonizeError
from harmonize.palettes import fuzzy
from harmonize.palettes.recommendation.name_index import normalize_text

_SYNONYMS = {
    "grey": "gray",
    "greyish": "grayish",
    "bright": "saturated",
    "vivid": "saturated",
    "deep": "dark",
    "pale": "light",
    "pastel": "light",
    "dull": "muted",
}
# Each key matches the fuzzy colors whose names contain all the words of one of its phrases.
_COMMON_COLORS = {
    "blue": "blue, azure",
    "green": "green, lime",
    "purple": "violet, magenta",
    "pink": "light red, light rose, light magenta, medium rose",
    "brown": "dark orange, medium grayish orange, medium muted orange, dark grayish red",
    "beige": "light muted orange, light muted yellow, medium grayish orange",
    "tan": "light orange, medium muted orange, medium grayish orange",
    "khaki": "medium grayish yellow, medium grayish orange, light muted yellow",
    "cream": "light muted yellow, light muted orange",
    "navy": "dark blue, dark azure",
    "olive": "dark yellow, dark lime",
    "teal": "dark cyan, medium muted cyan",
    "turquoise": "medium saturated cyan, light saturated cyan",
    "burgundy": "dark saturated red, dark muted red, dark saturated rose, dark muted rose",
    "maroon": "dark saturated red, dark muted red",
    "gold": "medium saturated yellow, medium muted yellow",
    "mustard": "medium muted yellow",
    "camel": "medium muted orange",
    "mint": "light green",
    "lilac": "light violet, light magenta",
    "lavender": "light violet",
    "silver": "light gray",
    "charcoal": "dark gray",
}
# The one name that reports use for a fuzzy color. Any other is named by its level and hue.
_REPORTED_NAMES = {
    "brown": "dark orange, medium muted orange, dark grayish red",
    "khaki": "medium grayish orange, medium grayish yellow",
    "beige": "light muted orange, light muted yellow",
} | {name: _COMMON_COLORS[name] for name in ("navy", "olive", "teal", "burgundy", "pink")}
_REPORTED_HUES = {"azure": "blue", "lime": "green", "violet": "purple"}
_VOCABULARY = sorted({*" ".join(fuzzy.NAMES).split(), *_COMMON_COLORS})
_SYNTAX_HINT = "Use a form such as 'dark red' or '#0b5fff'."


def match_fuzzy_colors(text: str) -> NDArray[np.bool_]:
    """Mask (93,) of the fuzzy colors that match a hex color or a phrase such as "dark blue".

    A fuzzy color's full name matches only that color, but "gray" includes dark and light gray.
    """
    words = _split_words(text)
    name = fuzzy.name_of(exact) if (exact := _parse_exact_color(text)) else " ".join(words)
    if name in fuzzy.NAMES and (exact or len(words) > 1):
        return np.array(fuzzy.NAMES) == name
    if unknown := [word for word in words if word not in _VOCABULARY]:
        suggestions = difflib.get_close_matches(unknown[0], _VOCABULARY, 1, cutoff=0.75)
        hint = f"Did you mean {suggestions[0]!r}?" if suggestions else _SYNTAX_HINT
        raise HarmonizeError(f"{unknown[0]!r} is not a color word. {hint}")
    terms = [_COMMON_COLORS.get(word, word) for word in words]
    matches = np.array([all(_matches_phrases(name, t) for t in terms) for name in fuzzy.NAMES])
    if not words or not matches.any():
        raise HarmonizeError(f"no color matches {text!r}. {_SYNTAX_HINT}")
    return matches


def get_representative_color(text: str) -> RGB:
    """The medium saturated color for a hue name; otherwise the medoid of the matching colors."""
    if exact := _parse_exact_color(text):
        return exact
    matches = np.flatnonzero(match_fuzzy_colors(text)).tolist()
    names = {index: fuzzy.NAMES[index].split() for index in matches}
    pure_name = ["medium", "saturated", *_split_words(text)]
    pure = [index for index in names if names[index] == pure_name]
    indices = pure or [index for index in names if "grayish" not in names[index]] or list(names)
    medoid = indices[fuzzy.compute_center_distances()[np.ix_(indices, indices)].sum(1).argmin()]
    red, green, blue = np.rint(fuzzy.compute_centers()[medoid]).astype(int).tolist()
    return red, green, blue


def _split_words(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.findall(r"[^\s_-]+", normalize_text(text))]


def _parse_exact_color(text: str) -> RGB | None:
    """Parse a hex color, or a CSS name that is outside `_VOCABULARY`, such as "sky blue"."""
    if is_hex(text):
        return hex_to_rgb(text)
    name = re.sub(r"[\s_-]", "", normalize_text(text))
    if name not in ImageColor.colormap or set(_split_words(text)).issubset(_VOCABULARY):
        return None
    red, green, blue, *_ = ImageColor.getrgb(name)
    return red, green, blue


def _matches_phrases(fuzzy_name: str, phrases: str) -> bool:
    return any(set(phrase.split()) <= set(fuzzy_name.split()) for phrase in phrases.split(","))


def _fuzzy_to_common_name(fuzzy_name: str) -> str:
    words = re.sub("medium|grayish|muted|saturated", "", fuzzy_name).split()
    names = (name for name, text in _REPORTED_NAMES.items() if _matches_phrases(fuzzy_name, text))
    return next(names, " ".join(_REPORTED_HUES.get(word, word) for word in words))


COMMON_NAMES = tuple(map(_fuzzy_to_common_name, fuzzy.NAMES))


def get_common_name(color: RGB) -> str:
    """A name such as "brown", where the fuzzy name is "dark muted orange"."""
    return COMMON_NAMES[fuzzy.compute_memberships(color).argmax()]
