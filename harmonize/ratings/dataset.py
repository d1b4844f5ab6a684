"""Reads a table into rated items, grouped by content."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from harmonize.arrays import FloatArray
from harmonize.errors import HarmonizeError
from harmonize.media.digest import compute_file_digest
from harmonize.ratings.factors import compute_cronbach_alpha
from harmonize.ratings.features.sets import FeatureExtractor, Item
from harmonize.ratings.features.theme import parse_theme
from harmonize.ratings.schema import TableSchema, find_color_columns, format_list, parse_matrix
from harmonize.ratings.steps import Integers
from harmonize.storage.tables import make_cell_error, normalize_column_name, parse_path_column

MAX_ITEMS, MAX_COLUMNS = 200_000, 1000

_ROUNDING_VARIANCE = 0.005
"""The fraction of the variance that rounding a computed rating can leave unexplained."""
_IS_TEST = {"test": True, "train": False, "training": False, "val": False, "validation": False}
_GROUPING = {"pairs": "reference", "images": "picture", "themes": "set of colors", "rows": "row"}


@dataclass(frozen=True)
class RatingsDataset:
    path: Path
    extractor: FeatureExtractor
    rating_name: str
    items: Sequence[Item]
    ratings: FloatArray
    content_keys: Sequence[Hashable]
    """Equal, across tables, for items with the same image, reference or set of colors."""
    groups: Integers
    grouped_by: str
    test_mask: NDArray[np.bool_]
    notes: Sequence[str]


def read_dataset(path: Path, schema: TableSchema, sets: tuple[str, ...] = ()) -> RatingsDataset:
    """Average the rows of each item. Empty feature `sets` are inferred from the table."""
    table, notes = schema.read_table(path), list[str]()
    rating_columns = schema.find_rating_columns(table)
    table, ratings = _parse_ratings(table, rating_columns, notes)
    extractor = FeatureExtractor(sets or _infer_feature_sets(table, schema, rating_columns))
    if extractor.kind == "rows":
        columns = _select_feature_columns(table, schema, rating_columns, ratings, notes)
        extractor = replace(extractor, columns=columns)
    elif schema.feature_columns:
        raise HarmonizeError("--columns and --features both select features. Omit --features.")
    items = read_items(table, extractor, schema)
    item_keys, content_keys = zip(*_compute_keys(items, path.resolve()), strict=True)

    item_ids, _ = pd.factorize(pd.Series(item_keys))
    _, first_rows, row_counts = np.unique(item_ids, return_index=True, return_counts=True)
    if len(first_rows) > MAX_ITEMS:
        raise HarmonizeError(f"{path}: the table has over {MAX_ITEMS:,} items. Use a subset.")
    if len(first_rows) < len(items):
        notes.append(f"{len(items)} rows are averaged into {len(first_rows)} items.")
        if rater_column := schema.find_rater_column(table):
            notes += _describe_rater_agreement(table[rater_column], item_ids, ratings)
    group_column = schema.find_group_column(table, include_raters=extractor.kind == "rows")
    labels = table[normalize_column_name(group_column)] if group_column else [""] * len(items)
    return RatingsDataset(
        path,
        extractor,
        ", ".join(rating_columns),
        [items[row] for row in first_rows],
        np.bincount(item_ids, ratings) / row_counts,
        [content_keys[row] for row in first_rows],
        _assign_groups(content_keys, labels)[first_rows],
        group_column or _GROUPING["pairs" if items[0].reference else extractor.kind],
        np.bincount(item_ids, _parse_test_mask(table)) == row_counts,
        [f"{path.name}: {note}" for note in notes],
    )


def read_items(table: pd.DataFrame, extractor: FeatureExtractor, schema: TableSchema) -> list[Item]:
    """Return one item per row of `table`."""
    path = table.attrs["path"]
    if extractor.kind == "rows":
        rows = zip(table.index, parse_matrix(table, extractor.columns).tolist(), strict=True)
        return [Item(f"{path.name}, row {number}", cells=tuple(cells)) for number, cells in rows]
    if extractor.kind == "themes":
        return _read_themes(table)
    image, reference = schema.find_image_columns(table)
    if not image or (extractor.kind == "pairs" and not reference):
        missing = "reference" if image else "image"
        raise HarmonizeError(
            f"{path}: the features {','.join(extractor.sets)} need a column of {missing} files. "
            f"Name it with --{missing}."
        )
    images, references = (
        parse_path_column(table, column, schema.directory) if column else [None] * len(table)
        for column in (image, reference)
    )
    return list(map(Item, table[normalize_column_name(image)], images, references))


def _parse_ratings(
    table: pd.DataFrame, columns: Sequence[str], notes: list[str]
) -> tuple[pd.DataFrame, FloatArray]:
    """Return the rated rows and their means over `columns`."""
    if (unrated := (table[list(columns)] == "").all(axis=1)).all():
        raise HarmonizeError(f"{table.attrs['path']}: column {columns[0]} is empty. Add ratings.")
    if unrated.any():
        notes.append(f"rows without a rating are excluded: {format_list(table.index[unrated])}.")
    table = table[~unrated]
    cells = parse_matrix(table, columns, allow_missing=len(columns) > 1)
    for row in table.index[np.isnan(cells).all(1)]:
        raise make_cell_error(table, row, columns[0], "the row has no rating. Delete it.")
    return table, np.nanmean(cells, 1)


def _select_feature_columns(
    table: pd.DataFrame,
    schema: TableSchema,
    rating_columns: Sequence[str],
    ratings: FloatArray,
    notes: list[str],
) -> tuple[str, ...]:
    path = table.attrs["path"]
    requested = list(dict.fromkeys(map(normalize_column_name, schema.feature_columns)))
    if overlap := [name for name in requested if name in rating_columns]:
        raise HarmonizeError(f"{overlap[0]} is the rating column. Remove it from --columns.")
    numeric = schema.find_feature_candidates(table, rating_columns)
    explicit = requested or [name for name in numeric if re.fullmatch(r"factor\d+", name)]
    candidates = explicit or numeric
    if constant := [name for name in candidates if not np.ptp(parse_matrix(table, [name]))]:
        notes.append(f"constant columns are excluded: {format_list(constant)}.")
    if not 0 < len(names := [name for name in candidates if name not in constant]) <= MAX_COLUMNS:
        raise HarmonizeError(
            f"{path}: no usable features. Add a column of image files, columns of #hex colors, "
            f"or 1 to {MAX_COLUMNS} numeric columns that are not constant."
        )
    cells = parse_matrix(table, names)
    # The row mean is tested separately, since it is detectable even with more raters than rows.
    if _is_linear_function(cells.mean(1)[:, None], ratings) or _is_linear_function(cells, ratings):
        cause = f"{', '.join(rating_columns)} is a linear function of {format_list(names)}"
        if not explicit:
            raise HarmonizeError(
                f"{path}: {cause}, which may be its raters, and no images were found. "
                "Name the images with --image and --folder, or the features with --columns."
            )
        notes.append(f"{cause}, so predicting it shows nothing about people's preferences.")
    if not explicit:
        notes.append(f"no images or colors were found, so the features are {format_list(names)}.")
    return tuple(names)


def _is_linear_function(features: FloatArray, ratings: FloatArray) -> bool:
    if (degrees_of_freedom := len(ratings) - features.shape[1] - 1) < 5 or not np.ptp(ratings):
        return False
    centered, targets = features - features.mean(0), ratings - ratings.mean()
    residuals = centered @ np.linalg.lstsq(centered, targets)[0] - targets
    return bool(residuals @ residuals / degrees_of_freedom < _ROUNDING_VARIANCE * ratings.var())


def _infer_feature_sets(
    table: pd.DataFrame, schema: TableSchema, rating_columns: Sequence[str]
) -> tuple[str, ...]:
    if schema.feature_columns:
        return ("columns",)
    image, reference = schema.find_image_columns(table)
    if reference:
        # Similarity to the reference measures the size of a change, not whether harmony improved.
        return ("quality", "color") if "harmony" in rating_columns else ("quality",)
    return ("color",) if image else ("theme",) if find_color_columns(table) else ("columns",)


def _read_themes(table: pd.DataFrame) -> list[Item]:
    if not (columns := find_color_columns(table)):
        raise HarmonizeError(f"{table.attrs['path']}: no column contains colors like #0b5fff.")
    # c1 to c5 are ordered by their number, not by their position in the table.
    columns.sort(key=lambda name: int(re.sub(r"\D", "", name)[:9] or 0))
    items = []
    for row, *cells in table[columns].itertuples():
        try:
            items.append(Item(text := ",".join(filter(None, cells)), colors=parse_theme(text)))
        except HarmonizeError as error:
            raise HarmonizeError(f"{table.attrs['path']}: row {row}: {error}") from None
    return items


def _compute_keys(items: Sequence[Item], table_path: Path) -> list[tuple[Hashable, Hashable]]:
    """Return (item key, content key) for each item."""

    @cache
    def get_digest(path: Path) -> str:
        try:
            return compute_file_digest(path)
        except OSError as error:
            message = f"{path}: cannot be read ({error.strerror}). Check its permissions."
            raise HarmonizeError(message) from None

    def compute_item_keys(item: Item) -> tuple[Hashable, Hashable]:
        if item.image:
            content_key = get_digest(item.reference or item.image)
            return (content_key, get_digest(item.image)), content_key
        if item.colors:
            return item.colors, frozenset(item.colors)
        return ((table_path, item.name),) * 2

    return list(map(compute_item_keys, items))


def _assign_groups(content_keys: Sequence[Hashable], labels: Sequence[str]) -> Integers:
    """Return the connected components of rows that share a content key or a label."""
    content_ids, _ = pd.factorize(pd.Series(content_keys))
    # Spelling variants of a label must not put one content in both training and validation.
    normalized = (normalize_column_name(unicodedata.normalize("NFKC", text)) for text in labels)
    label_ids, _ = pd.factorize(pd.Series([text.rstrip(".") or None for text in normalized]))
    row_count, labeled = len(content_ids), label_ids >= 0
    edges = np.ones(labeled.sum()), (content_ids[labeled], row_count + label_ids[labeled])
    graph = coo_array(edges, (2 * row_count,) * 2)
    return connected_components(graph, directed=False)[1][content_ids]


def _parse_test_mask(table: pd.DataFrame) -> list[bool]:
    if "split" not in table:
        return [False] * len(table)
    for row, cell in table["split"].drop_duplicates().items():
        if cell.lower() not in _IS_TEST:
            raise make_cell_error(table, row, "split", f"{cell!r} is unknown. Use train or test.")
    return [_IS_TEST[cell.lower()] for cell in table["split"]]


def _describe_rater_agreement(raters: pd.Series, items: Integers, ratings: FloatArray) -> list[str]:
    """Return a note with Cronbach's alpha of the raters who rated every item (Wang et al.)."""
    means = pd.Series(ratings).groupby([raters.to_numpy(), items]).mean()
    item_count = items.max() + 1
    complete = means[means.groupby(level=0).transform("size") == item_count].to_numpy()
    alpha = compute_cronbach_alpha((by_rater := complete.reshape(-1, item_count)).T)
    return [] if alpha is None else [f"Cronbach's alpha of {len(by_rater)} raters is {alpha:.2f}."]
