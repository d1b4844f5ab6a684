"""A user profile: ratings of single colors, and weights of garment kinds."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.palettes.recommendation import garments
from harmonize.palettes.recommendation.color_words import match_fuzzy_colors
from harmonize.palettes.recommendation.name_index import normalize_text
from harmonize.storage.yaml_files import MAX_BYTES, is_yaml, read_yaml

NEUTRAL_RATING = 0.5
_RATING_WORDS = {
    "hate": 0.0,
    "not at all": 0.0,
    "dislike": 0.25,
    "neutral": 0.5,
    "like": 0.75,
    "good": 0.75,
    "love": 1.0,
    "very much": 1.0,
}
_DECIMAL = r"\d+(?:\.\d*)?|\.\d+"
_FRACTION = re.compile(rf"({_DECIMAL})\s*(?:(?:/|out of)\s*({_DECIMAL}))?")
_UNQUOTED_HEX = re.compile(rb"^[ \t-]*(#(?:[0-9a-f]{3}){1,2})[ \t]*:", re.IGNORECASE | re.MULTILINE)

KeyValuePairs = list[tuple[str, object]]


@dataclass(frozen=True, eq=False)
class Profile:
    ratings: FloatArray
    """For each fuzzy color, from 0 to 1."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """Overrides of the paper's weights, keyed by `stem_kind` of a kind or slot."""

    @staticmethod
    def from_entries(ratings: KeyValuePairs, weights: KeyValuePairs) -> "Profile":
        """Where phrases overlap, such as "blue" and "navy", the narrowest takes precedence."""
        if not ratings:
            raise HarmonizeError("the profile rates no colors. Add lines such as `navy: 0.9`.")
        matches = np.array([match_fuzzy_colors(phrase) for phrase, _ in ratings])
        values = np.array([_parse_fraction(*entry) for entry in ratings])
        rating_by_phrase: dict[str, float] = {}
        for (phrase, _), value in zip(ratings, values, strict=True):
            if rating_by_phrase.setdefault(normalize_text(phrase), value) != value:
                raise HarmonizeError(f"{phrase!r} has two different ratings. Keep one.")
        match_sizes = np.where(matches, matches.sum(1, keepdims=True), np.inf)
        is_narrowest = matches & (match_sizes == match_sizes.min(0))
        counts = is_narrowest.sum(0)
        fuzzy_ratings = np.where(counts, values @ is_narrowest / counts.clip(1), NEUTRAL_RATING)
        return Profile(fuzzy_ratings, dict(_parse_weights(weights)))

    def get_weight(self, kind: str) -> float:
        keys = map(garments.stem_kind, (garments.find_kind(kind), garments.get_slot(kind)))
        default = garments.get_default_weight(kind)
        return next((self.weights[key] for key in keys if key in self.weights), default)


def read_profile(path: Path) -> Profile:
    """Read YAML with `color: rating` entries, or a table with those two columns."""
    ratings, weights = _read_yaml_profile(path) if is_yaml(path) else (_read_ratings(path), [])
    try:
        return Profile.from_entries(ratings, weights)
    except HarmonizeError as error:
        raise HarmonizeError(f"{path}: {error}") from None


def _read_yaml_profile(path: Path) -> tuple[KeyValuePairs, KeyValuePairs]:
    with suppress(OSError), path.open("rb") as file:  # `read_yaml` reports an OSError
        if match := _UNQUOTED_HEX.search(file.read(MAX_BYTES)):
            raise HarmonizeError(f"{path}: YAML parses {match[1].decode()} as a comment. Quote it.")
    document = read_yaml(path)

    def pop_section(name: str) -> KeyValuePairs:
        entries = document.pop(name, None) or {}
        lines = entries if isinstance(entries, list) else [entries]
        if not all(isinstance(line, dict) for line in lines):
            raise HarmonizeError(f"{path}: `{name}` must contain `name: value` entries.")
        return [(str(key), value) for line in lines for key, value in line.items()]

    weights, ratings = pop_section("weights"), pop_section("colors") + pop_section("colours")
    return [*ratings, *document.items()], weights


def _read_ratings(path: Path) -> KeyValuePairs:
    from harmonize.palettes.recommendation.table_columns import read_columns

    table = read_columns(path, ["color", "rating"])
    return [row for row in zip(table["color"], table["rating"], strict=True) if row[1]]


def _parse_weights(entries: KeyValuePairs) -> Iterator[tuple[str, float]]:
    for kind, value in entries:
        if not garments.find_kind(kind):
            raise HarmonizeError(f"{kind!r} is not a garment kind. Use one such as shoes or hat.")
        if not (weight := _parse_fraction(kind, value)):
            raise HarmonizeError(f"{kind}: weight={value!r} is out of range; it must be above 0.")
        yield garments.stem_kind(garments.find_kind(kind)), weight


def _parse_fraction(name: str, value: object) -> float:
    text = normalize_text(str(value)).rstrip(".!").replace(",", ".").replace("%", "/100")
    if text in _RATING_WORDS:
        return _RATING_WORDS[text]
    if match := _FRACTION.fullmatch(text):
        numerator, denominator = float(match[1]), float(match[2] or 1)
        if numerator <= denominator > 0:
            return numerator / denominator
    raise HarmonizeError(
        f"{name}: {'an empty value' if value is None else repr(value)} is not a fraction "
        "from 0 to 1. Use 0.8, 80% or 4/5, or one of love, like, neutral, dislike or hate."
    )
