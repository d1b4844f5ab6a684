"""Format libraries and rankings as JSON records, tables and HTML pages."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from harmonize import media
from harmonize.color.hex_colors import rgb_to_hex
from harmonize.errors import HarmonizeError
from harmonize.media.raster import float_to_samples, samples_to_float
from harmonize.media.spaces import codes_to_srgb
from harmonize.palettes.collection import ItemPiece
from harmonize.palettes.files import palette_to_records
from harmonize.palettes.library import Library
from harmonize.palettes.recommendation.color_words import get_common_name
from harmonize.palettes.recommendation.ranking import Ranking
from harmonize.palettes.recommendation.reasons import RankedItem
from harmonize.reporting import pages

RANKING_SUFFIXES = (".html", ".csv", ".xlsx")
_PREVIEW_SIZE = 240
_FORMATTERS = {"rgb_to_hex": rgb_to_hex, "get_common_name": get_common_name}

Record = dict[str, Any]


def library_to_records(library: Library) -> Iterator[Record]:
    for number, group in enumerate(library.groups, 1):
        yield {
            "palette": number,
            "support": round(group.support, 4),
            "count": group.count,
            "colors": palette_to_records(group.palette),
            "tags": list(group.tags),
            "examples": [library.collection.names[index] for index in group.examples],
        }


def ranked_item_to_record(ranked: RankedItem) -> Record:
    return {
        "rank": ranked.rank,
        "item": ranked.item.name,
        "score": round(ranked.score, 4),
        "harmony": round(ranked.harmony, 4),
        "liking": None if ranked.liking is None else round(ranked.liking, 4),
        "palette": ranked.palette_number,
        "reason": " ".join(reason.text for reason in ranked.reasons),
    }


def write_library_page(library: Library, path: Path) -> None:
    groups = list(library_to_records(library))
    for record, group in zip(groups, library.groups, strict=True):
        examples = (library.collection[index] for index in group.examples)
        record["examples"] = [(item.name, _pieces_to_records(item.pieces)) for item in examples]
    template = "palettes/recommendation/library.html"
    pages.write_page(path, template, groups=groups, library=library, **_FORMATTERS)


def write_ranking(ranking: Ranking, top_items: Sequence[RankedItem], path: Path) -> None:
    """Write an HTML page or a table, according to `path.suffix`."""
    if path.suffix.lower() != ".html":
        import pandas as pd

        from harmonize.storage.tables import write_table

        records = list(map(ranked_item_to_record, top_items))
        table = pd.DataFrame(records, columns=None if records else ["rank", "item"])
        write_table(path, table.fillna(""))
        return
    cards = [(ranked, _pieces_to_records(ranked.item.pieces)) for ranked in top_items]
    template, worn = "palettes/recommendation/ranking.html", _pieces_to_records(ranking.query.worn)
    pages.write_page(path, template, ranking=ranking, worn=worn, cards=cards, **_FORMATTERS)


def _pieces_to_records(pieces: Iterable[ItemPiece]) -> list[Record]:
    return [{"kind": p.kind, "palette": p.palette, "image": _embed_preview(p.file)} for p in pieces]


def _embed_preview(file: str) -> str | None:
    """A data URI, or None if `file` is unreadable, in which case the page shows its colors."""
    try:
        frame = media.read(Path(file)).frames[0]
    except HarmonizeError:
        return None
    step = max(1, max(frame.color.shape) // (3 * _PREVIEW_SIZE))
    rgb = samples_to_float(frame.color[::step, ::step])
    if frame.space is not media.SRGB:
        rgb = codes_to_srgb(rgb, frame.space)
    if frame.alpha is not None:
        rgb = 1 + (rgb - 1) * samples_to_float(frame.alpha[::step, ::step, None])
    pixels = float_to_samples(rgb, np.dtype(np.uint8))
    image = pyvips.Image.new_from_array(pixels, interpretation="srgb")
    preview = image.thumbnail_image(_PREVIEW_SIZE, size="down")
    return pages.embed_image(np.atleast_3d(preview.numpy()))
