"""The roles of a table's columns: given by the user, or inferred from names and contents."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from harmonize.arrays import FloatArray
from harmonize.color.hex_colors import is_hex, split_colors
from harmonize.errors import HarmonizeError
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.storage import tables
from harmonize.storage.tables import is_numeric, normalize_column_name

RATER_COLUMNS = ("rater", "participant", "subject", "respondent")
_IMAGE_COLUMNS = ("image", "distorted", "file", "picture", "photo", "path", "filename", "after")
_REFERENCE_COLUMNS = ("reference", "ref", "original", "before")
_RATING_COLUMNS = (
    *("rating", "score", "mos", "dmos", "combined"),
    *("harmony", "beauty", "preference", "quality", "stars"),
)
_GROUP_COLUMNS = ("group", "content", "scene", "theme")
_INDEX_COLUMNS = ("id", "item", "index", "row", "no", "nr", "num", "number", "#")
_LABEL_COLUMNS = (*RATER_COLUMNS, *_GROUP_COLUMNS, *_INDEX_COLUMNS, "version", "designer")
_SCALE_SUFFIX = re.compile(r" ?(\([^(]*\)|\[[^[]*\]|\d+ ?(-|\N{EN DASH}|to) ?\d+)$")  # "(1-5)"
_COLOR_COLUMN = re.compile(r"(c|colou?r|hex)[ _]?\d*")
_SAMPLED_ROW_COUNT = 200


@dataclass(frozen=True)
class TableSchema:
    """Column names, inferred where empty. Several `rating_columns` are averaged."""

    rating_columns: tuple[str, ...] = ()
    image_column: str | None = None
    reference_column: str | None = None
    group_column: str | None = None
    feature_columns: tuple[str, ...] = ()
    directory: Path | None = None
    """The base of relative image paths; by default, the table's directory."""

    def read_table(self, path: Path) -> pd.DataFrame:
        names = [self.image_column, self.reference_column, self.group_column, *self.feature_columns]
        optional = *_IMAGE_COLUMNS, *_REFERENCE_COLUMNS, *_RATING_COLUMNS
        return tables.read_table(path, [*self.rating_columns, *filter(None, names)], optional)

    def find_image_columns(self, table: pd.DataFrame) -> tuple[str | None, str | None]:
        """Return the columns of the rated images and of their references."""
        file_columns = [name for name in table if _matches_majority(table[name], _is_image_name)]
        file_columns = file_columns or self._find_stem_columns(table)
        reference = self.reference_column or find_first_name(_REFERENCE_COLUMNS, file_columns)
        reference_name = normalize_column_name(reference or "")
        remaining = [name for name in file_columns if name != reference_name]
        image = self.image_column or find_first_name(_IMAGE_COLUMNS, remaining)
        if not image and len(remaining) > 1:
            raise HarmonizeError(
                f"{table.attrs['path']}: the columns {', '.join(remaining)} all contain images. "
                "Name the rated ones with --image, and their originals with --reference."
            )
        # Text in an image column is treated as file names, so that missing files are reported.
        textual = [name for name in _IMAGE_COLUMNS if name in table and not is_numeric(table, name)]
        image = image or next(iter(remaining or textual), None)
        if not image or normalize_column_name(image) == reference:
            return image or reference, None
        return image, reference

    def find_rating_columns(self, table: pd.DataFrame) -> tuple[str, ...]:
        if self.rating_columns:
            return tuple(map(normalize_column_name, self.rating_columns))
        templates = ("{}", "{}s", "{}_mean", "mean_{}", "mean {}", "average {}")
        known_names = [template.format(name) for name in _RATING_COLUMNS for template in templates]
        match = find_first_name(known_names, [_SCALE_SUFFIX.sub("", name) for name in table])
        if not (candidates := [name for name in table if _SCALE_SUFFIX.sub("", name) == match]):
            numeric = find_numeric_columns(table.drop(columns=find_color_columns(table)))
            candidates = [name for name in numeric if not _is_row_counter(table[name])]
        if len(candidates) == 1:
            return (candidates[0],)
        raise HarmonizeError(
            f"{table.attrs['path']}: name the rating column with --rating. "
            f"The numeric columns are: {', '.join(candidates[:30]) or 'none'}."
        )

    def find_group_column(self, table: pd.DataFrame, include_raters: bool) -> str | None:
        known_names = _GROUP_COLUMNS + RATER_COLUMNS if include_raters else _GROUP_COLUMNS
        names = list(table.columns.difference(find_color_columns(table)))
        return self.group_column or find_first_name(known_names, names)

    def find_rater_column(self, table: pd.DataFrame) -> str | None:
        return find_first_name(RATER_COLUMNS, list(table))

    def find_feature_candidates(self, table: pd.DataFrame, ratings: Sequence[str]) -> list[str]:
        excluded = *ratings, normalize_column_name(self.group_column or "")
        return [name for name in find_numeric_columns(table) if name not in excluded]

    def _find_stem_columns(self, table: pd.DataFrame) -> list[str]:
        """Return the columns that name images without their suffix."""
        if find_color_columns(table):
            return []
        find_files = tables.make_file_finder(self.directory or table.attrs["path"].parent)
        # Numeric columns need an image column's name: ratings would match 1.png to 5.png too.
        return [
            name
            for name in table
            if name not in _GROUP_COLUMNS + RATER_COLUMNS
            and (name in (*_IMAGE_COLUMNS, "design") or not is_numeric(table, name))
            and _matches_majority(table[name], lambda cell: bool(find_files(cell)))
        ]


def find_color_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns with one color or a list of colors per cell."""

    def is_theme(name: str, cell: str) -> bool:
        # A six-digit id is valid hex too, so the name, a "#" or a list must confirm it.
        colors = split_colors(cell)
        confirmed = bool(_COLOR_COLUMN.fullmatch(name)) or "#" in cell or len(colors) > 1
        return confirmed and any(map(is_hex, colors))

    return [name for name in table if _matches_majority(table[name], partial(is_theme, name))]


def find_numeric_columns(table: pd.DataFrame) -> list[str]:
    """Return the numeric columns, except identifiers and labels."""
    names = (name for name in table if name.rstrip(".:") not in _LABEL_COLUMNS)
    return [name for name in names if not re.search(r"[ _]id$", name) and is_numeric(table, name)]


def find_first_name(candidates: Sequence[str], names: Sequence[str]) -> str | None:
    return next((name for name in candidates if name in names), None)


def parse_matrix(
    table: pd.DataFrame, names: Sequence[str], allow_missing: bool = False
) -> FloatArray:
    """Parse the columns `names` into shape (rows, len(names)). Missing cells become NaN."""
    return np.stack([tables.parse_number_column(table, name, allow_missing) for name in names], 1)


def format_list(values: Sequence[object]) -> str:
    return ", ".join(map(str, values[:10])) + f" and {len(values) - 10} more" * (len(values) > 10)


def _is_row_counter(cells: pd.Series) -> bool:
    """Return whether `cells` increase by 1 over more rows than a rating scale has levels."""
    return len(cells) > 7 and bool(pd.to_numeric(cells, errors="coerce").diff()[1:].eq(1).all())


def _is_image_name(cell: str) -> bool:
    return PurePath(cell).suffix.lower() in FORMATS_BY_SUFFIX


def _matches_majority(cells: pd.Series, predicate: Callable[[str], bool]) -> bool:
    nonempty = [cell for cell in cells.iloc[:_SAMPLED_ROW_COUNT] if cell]
    return 2 * sum(map(predicate, nonempty)) > len(nonempty)
