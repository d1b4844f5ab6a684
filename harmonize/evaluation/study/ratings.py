"""The format of a study's ratings table, and its validation."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from harmonize.errors import HarmonizeError
from harmonize.evaluation.study.criteria import CRITERIA, GRADES
from harmonize.media.digest import compute_file_digest
from harmonize.storage.tables import make_cell_error, parse_number_column, read_table

RATINGS_FILE_NAME = "ratings.csv"
FORMAT_VERSION = 1
DIGEST_COLUMNS = {"reference": "reference_sha256", "image": "image_sha256"}
"""By path column: the optional column with the file's SHA-256 at the time of rating."""
KEY_COLUMNS = ["rater", "method", "reference"]
_LABEL_COLUMNS = ("version", "rater", "designer", "method", *DIGEST_COLUMNS)
COLUMNS = (*_LABEL_COLUMNS, *DIGEST_COLUMNS.values(), *CRITERIA)
_BOOLEANS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def normalize_name(text: str) -> str:
    """Validate the name of a rater or method, and normalize its Unicode form and whitespace."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not (re.match(r"\w", name) and name.isprintable()):
        raise HarmonizeError(f"{text!r} is not a valid name. Start it with a letter or a digit.")
    return name


def read_ratings(path: Path) -> pd.DataFrame:
    """Read the table with numeric grades, their mean as `overall`, and a boolean `designer`.

    `input_id` is equal for inputs with identical content, such as those of `compare`'s modes.
    """
    table = read_table(path, [*_LABEL_COLUMNS, *CRITERIA], list(DIGEST_COLUMNS.values()))
    for column in DIGEST_COLUMNS.values():
        table[column] = table.get(column, "")

    def check_column(column: str, is_valid: object, message: str) -> None:
        for row in table.index[~np.asarray(is_valid)][:1]:
            raise make_cell_error(table, row, column, f"{table[column][row]!r} {message}")

    is_supported = parse_number_column(table, "version") == FORMAT_VERSION
    check_column("version", is_supported, "is an unsupported format version. Upgrade harmonize.")
    for column in (*KEY_COLUMNS, "image"):
        check_column(column, table[column] != "", "is empty. Enter a value, or delete the row.")
    for criterion in CRITERIA:
        grades = parse_number_column(table, criterion)
        check_column(criterion, np.isin(grades, GRADES), "is invalid; expected 1, 2, 3, 4 or 5.")
        table[criterion] = grades
    designer = table.designer.str.lower().map(_BOOLEANS)
    check_column("designer", designer.notna(), "is invalid; expected yes or no.")
    is_consistent = designer == designer.groupby(table.rater).transform("first")
    check_column("designer", is_consistent, "contradicts this rater's first row. Correct either.")
    unique = ~table.duplicated(KEY_COLUMNS)
    check_column("rater", unique, "has rated this result twice. Delete a row, or rename a rater.")
    table["designer"] = designer.astype(bool)
    table["overall"] = table[list(CRITERIA)].mean(axis=1)
    table["input_id"] = table.reference_sha256.where(table.reference_sha256 != "", table.reference)
    return table


def find_modified_images(ratings: pd.DataFrame) -> list[str]:
    """List the existing images whose digest differs from the one in `ratings`."""
    directory = ratings.attrs["path"].parent
    recorded = {tuple(row) for x in DIGEST_COLUMNS.items() for row in ratings[list(x)].to_numpy()}
    checkable = {(name, old) for name, old in recorded if old and (directory / name).is_file()}
    return sorted({name for name, old in checkable if compute_file_digest(directory / name) != old})
