"""The columns of input tables, and the header aliases that are accepted for each."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from harmonize.errors import HarmonizeError
from harmonize.storage.tables import read_table

_HEADER_ALIASES = {
    "file": "file, filename, file name, path, image, picture, photo",
    "color": "hex, color, colour, colors, colours",
    "kind": "kind, label, garment, category, type",
    "look": "look, outfit",
    "name": "name, item, id, sku",
    "tags": "tags, tag, style, styles",
    "rating": "rating, score, liking, preference",
    "relevant": "relevant, relevance",
    "query": "query",
}


def read_columns(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read and rename the given columns. If several aliases are present, the first listed wins."""
    aliases = {column: _HEADER_ALIASES[column].split(", ") for column in (*required, *optional)}
    table = read_table(path, optional=[name for names in aliases.values() for name in names])
    present = {column: [x for x in names if x in table] for column, names in aliases.items()}
    headers = {column: names[0] for column, names in present.items() if names}
    if missing := [column for column in required if column not in headers]:
        available = ", ".join(table.columns[:30])[:500]
        raise HarmonizeError(f"{path}: there is no column {missing[0]}; found: {available}.")
    return table[list(headers.values())].set_axis(list(headers), axis="columns")
