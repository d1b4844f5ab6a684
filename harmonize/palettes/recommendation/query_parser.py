"""Parse `--with` values into the garments that ranked items are combined with."""

from collections.abc import Sequence
from dataclasses import replace
from os.path import isfile
from pathlib import Path

from harmonize.errors import HarmonizeError
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.palettes.collection import Collection, ItemPiece
from harmonize.palettes.recommendation.extraction_options import ExtractionOptions
from harmonize.palettes.recommendation.garments import find_kind
from harmonize.palettes.recommendation.name_index import NameIndex
from harmonize.palettes.recommendation.sources import list_item_specs, load_items, parse_palette


def parse_worn_pieces(
    texts: Sequence[str], catalog: Collection, options: ExtractionOptions, directory: Path = Path()
) -> tuple[ItemPiece, ...]:
    """Each text is `[KIND=]WHAT`: an image in `directory`, a catalog item, or colors."""
    pieces: list[ItemPiece] = []
    names = NameIndex(catalog.names if texts else ())
    for text in texts:
        kind, _, value = (part.strip() for part in text.partition("="))
        if not (value and find_kind(kind)) or isfile(directory / text) or names.find_matches(text):  # noqa: PTH113
            kind, value = "", text.strip()
        if Path(value).suffix.lower() in FORMATS_BY_SUFFIX and isfile(directory / value):  # noqa: PTH113
            items, failures = load_items(list_item_specs([directory / value]), options)
            if failures:
                raise failures[0]
            parsed = items[0].pieces
        elif names.find_matches(value):
            parsed = catalog[names.find_unique(value)].pieces
        else:
            parsed = _parse_garment_colors(value)
        pieces += (replace(piece, kind=kind.casefold() or piece.kind) for piece in parsed)
    return tuple(pieces)


def _parse_garment_colors(text: str) -> tuple[ItemPiece, ...]:
    """Parse colors and an optional garment kind, as in "dark red dress"."""
    colors, _, kind = text.rpartition(" ")
    if not (colors and find_kind(kind)):
        colors, kind = text, ""
    try:
        return (ItemPiece(parse_palette(colors), kind.casefold()),)
    except HarmonizeError as error:
        raise HarmonizeError(f"{text}: no image or catalog item has this name; {error}") from None
