"""Reading and writing CSV tables with any common delimiter, and Excel workbooks.

`read_table` returns text, so that an ID such as 007 is preserved. The `parse_*_column` functions
convert one column; their errors name the file, row and value.
"""

import csv
import io
import math
import os
import re
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harmonize.errors import HarmonizeError
from harmonize.media import write_atomically
from harmonize.media.formats import FORMATS_BY_SUFFIX
from harmonize.storage.csv_escaping import encode_csv, escape_formulas, is_number, unescape_formulas

MAX_BYTES = 256 << 20
"""Of a CSV file, or of a decompressed workbook."""
MAX_CELLS = 30_000_000
MAX_COLUMNS = 4096

_HEADER_SEARCH_ROWS = 100
_MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan"})
_SUMMARY_SEARCH_ROWS = 10
_SUMMARY_LABEL = re.compile(
    r"((grand )?totals?|sum|(mean|average|avg|median)( rating| score| value)?"
    r"|sd|std|std?\.? ?dev|standard deviation|variance)[.:]*"
)
_DECIMAL_NUMBER = re.compile(r"[+-]?\d*([.,])\d+")
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Row(NamedTuple):
    number: int
    cells: list[str]


class _ExpectedColumns(NamedTuple):
    required: set[str]
    optional: set[str]

    def score_header(self, row: _Row) -> int:
        """Higher for a likelier header. Optional names do not count in a row with numbers."""
        names = set(map(normalize_column_name, row.cells))
        optional = set() if any(map(is_number, names)) else names & self.optional
        return len(names & self.required) * (1 + len(self.optional)) + len(optional)


def normalize_column_name(text: str) -> str:
    """Return the column name that `read_table` uses: lowercase, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def read_table(
    path: Path, columns: Sequence[str] = (), optional: Sequence[str] = ()
) -> pd.DataFrame:
    """Read every named column as stripped text; an empty cell is "".

    `columns` are required. With `optional`, they identify the header row and the worksheet.
    The index holds the row numbers that a spreadsheet shows.
    """
    required = [normalize_column_name(name) for name in columns]
    expected = _ExpectedColumns(set(required), set(map(normalize_column_name, optional)))
    read_rows = _read_workbook_rows if path.suffix.lower() in (".xlsx", ".xlsm") else _read_csv_rows
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _make_size_error(path)
        rows, delimiter = read_rows(path, expected)
    except OSError as error:
        raise HarmonizeError(
            f"{path}: cannot be read ({error.strerror}). Check the path."
        ) from None
    if not rows:
        raise HarmonizeError(f"{path}: the table is empty. Save it again.")
    header, *body = rows[_find_header_index(rows[:_HEADER_SEARCH_ROWS], expected) :]
    indices = _index_columns(path, header, required)
    _check_body(path, header, body, delimiter)
    padded = [row.cells + [""] * (len(header.cells) - len(row.cells)) for row in body]
    cells = {name: [row[index] for row in padded] for name, index in indices.items()}
    table = pd.DataFrame(cells, pd.Index([row.number for row in body], name="row"))
    table.attrs = {"path": path, "decimal": _detect_decimal_mark(body, delimiter)}
    return table


def is_numeric(table: pd.DataFrame, column: str) -> bool:
    """Whether most nonempty cells are numbers, so that the others are errors, not labels."""
    cells = [x for x in table[normalize_column_name(column)] if x.lower() not in _MISSING_VALUES]
    return 2 * sum(is_number(_normalize_minus(cell)) for cell in cells) > len(cells)


def parse_number_column(
    table: pd.DataFrame, column: str, blanks: bool = False
) -> NDArray[np.float64]:
    """Parse finite numbers. With `blanks`, an empty or NA cell becomes NaN."""
    cells = table[normalize_column_name(column)]
    values = np.empty(len(cells))
    for index, (row, cell) in enumerate(cells.items()):
        text = _normalize_minus(cell)
        values[index] = float(text.replace(",", ".")) if is_number(text) else math.nan
        if not math.isfinite(values[index]) and not (blanks and text.lower() in _MISSING_VALUES):
            cause = f"{cell!r} is not a number" if cell else "the cell is empty"
            raise make_cell_error(table, row, column, f"{cause}. Enter a number such as 3.5.")
        ambiguous = _AMBIGUOUS_NUMBER.fullmatch(text)
        if ambiguous and ambiguous[1] != table.attrs["decimal"]:
            advice = "Use one decimal mark throughout, and no thousands separators."
            message = f"{cell!r} may be a decimal or thousands. {advice}"
            raise make_cell_error(table, row, column, message)
    return values


def parse_path_column(
    table: pd.DataFrame, column: str, directory: Path | None = None
) -> list[Path]:
    """Parse paths of existing files, relative to `directory` (default: the table's)."""
    directory = directory or table.attrs["path"].parent
    find_files, paths = make_file_finder(directory), {}
    cells = table[normalize_column_name(column)]
    for row, cell in cells.drop_duplicates().items():
        if len(files := find_files(cell)) > 1:
            names = " or ".join(file.name for file in files)
            raise make_cell_error(table, row, column, f"{cell!r} may be {names}. Add the suffix.")
        if not files:
            cause = f"there is no file {directory / cell}" if cell else "the cell is empty"
            raise make_cell_error(table, row, column, f"{cause}. Correct it, or delete the row.")
        paths[cell] = files[0]
    return [paths[cell] for cell in cells]


def make_file_finder(directory: Path) -> Callable[[str], list[Path]]:
    """Return a lookup from a cell to matching files. Images match in any case and suffix."""

    @cache
    def index_images(parent: Path) -> dict[str, list[Path]]:
        files_by_name = defaultdict(list)
        with suppress(OSError, ValueError):
            for file in sorted(parent.iterdir()):
                if file.suffix.lower() in FORMATS_BY_SUFFIX:
                    files_by_name[normalize_column_name(file.name)].append(file)
                    files_by_name[normalize_column_name(file.stem)].append(file)
        return files_by_name

    def find_files(cell: str) -> list[Path]:
        # Windows writes backslashes, and macOS stores names in NFD.
        posix_name = cell.replace("\\", "/")
        for name in (cell, posix_name, unicodedata.normalize("NFD", posix_name)):
            if os.path.isfile(directory / name):  # noqa: PTH113 - Path's raises on a long name
                return [directory / name]
        path = directory / posix_name
        return index_images(path.parent).get(normalize_column_name(path.name), []) if cell else []

    return find_files


def make_cell_error(table: pd.DataFrame, row: int, column: str, message: str) -> HarmonizeError:
    """`row` is a value of the table's index."""
    return HarmonizeError(f"{table.attrs['path']}: row {row}, column {column}: {message}")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write CSV, or TSV or xlsx by the suffix, atomically and without the index.

    Formulas are escaped, which `read_table` reverses. Unencodable characters become U+FFFD.
    """
    suffix = path.suffix.lower()
    values = table.astype(object).where(table.notna(), "")
    with write_atomically(path) as temporary, temporary.open("wb") as file:
        if suffix == ".xlsx":
            escaped = values.map(_escape_workbook_cell).rename(columns=_escape_workbook_cell)
            escaped.to_excel(file, index=False, engine="openpyxl")
        else:
            rows = [values.columns, *values.to_numpy()]
            file.write(encode_csv(rows, "\t" if suffix == ".tsv" else ","))


def _escape_workbook_cell(value: object) -> object:
    if isinstance(value, int | float) or is_number(str(value)):
        return value
    return escape_formulas(_INVALID_XML_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", str(value)))


def _normalize_minus(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")


def _make_size_error(path: Path) -> HarmonizeError:
    return HarmonizeError(
        f"{path}: the table exceeds {MAX_BYTES >> 20} MB or {MAX_CELLS:,} cells. Split it."
    )


def _iterate_nonempty_rows(path: Path, records: Iterable[Sequence[str]]) -> Iterator[_Row]:
    cell_count = 0
    for number, record in enumerate(records, 1):
        if (cell_count := cell_count + len(record)) > MAX_CELLS:
            raise _make_size_error(path)
        if (column_count := len(record) - record.count("")) > MAX_COLUMNS:
            raise HarmonizeError(
                f"{path}: row {number} has {column_count:,} columns, over the limit of "
                f"{MAX_COLUMNS:,}. Delete the unused ones."
            )
        texts = (unescape_formulas(cell.strip()).strip() for cell in record)
        if any(cells := [unicodedata.normalize("NFC", text) for text in texts]):
            yield _Row(number, cells)


def _read_csv_rows(path: Path, expected: _ExpectedColumns) -> tuple[list[_Row], str]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HarmonizeError(
            f"{path}: this is not UTF-8 text. In Excel, choose File > Save As, "
            'then "CSV UTF-8" or "Excel Workbook (.xlsx)".'
        ) from None
    lines = io.StringIO(text, newline="")

    def iterate_rows(delimiter: str, strict: bool) -> Iterator[_Row]:
        lines.seek(0)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            yield from _iterate_nonempty_rows(path, reader)
        except csv.Error as error:
            if strict:
                raise HarmonizeError(
                    f"{path}: line {reader.line_num}: {error}. Look for a stray quotation mark."
                ) from None

    # csv.Sniffer treats decimal commas as delimiters, and fails on a title row.
    delimiter = max(",;\t", key=lambda mark: _score_layout(iterate_rows(mark, False), expected))
    return list(iterate_rows(delimiter, True)), delimiter


def _read_workbook_rows(path: Path, expected: _ExpectedColumns) -> tuple[list[_Row], str]:
    import openpyxl

    def iterate_rows(sheet: openpyxl.worksheet.worksheet.Worksheet) -> Iterator[_Row]:
        sheet.reset_dimensions()  # Some programs state a wrong size.
        records = (list(map(_format_workbook_cell, row)) for row in sheet.values)
        return _iterate_nonempty_rows(path, records)

    def score_sheet(sheet: openpyxl.worksheet.worksheet.Worksheet) -> tuple[int, bool, bool]:
        head = list(islice(iterate_rows(sheet), _HEADER_SEARCH_ROWS))
        is_table = sum(sum(map(bool, row.cells)) > 1 for row in head) > 1
        return _score_layout(head, expected)[0], sheet.sheet_state == "visible", is_table

    with path.open("rb") as file:
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise _make_size_error(path)
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return list(iterate_rows(max(workbook.worksheets, key=score_sheet))), ""
        except (HarmonizeError, MemoryError):
            raise
        except Exception as error:  # openpyxl propagates arbitrary zip and XML errors.
            raise HarmonizeError(
                f"{path}: this is not a valid Excel workbook. Save it again as .xlsx or CSV."
            ) from error


def _format_workbook_cell(value: object) -> str:
    if isinstance(value, float):
        # A trailing zero keeps 1.125 from being read as a thousands grouping.
        text = f"{value:.15g}"
        return text + "0" if _AMBIGUOUS_NUMBER.fullmatch(text) else text
    return "" if value is None else str(value)


def _find_header_index(head: list[_Row], expected: _ExpectedColumns) -> int:
    """Find the first row with the most expected names, or else the first that spans the table."""
    counts = [expected.score_header(row) for row in head]
    nonempty = [{index for index, cell in enumerate(row.cells) if cell} for row in head]
    if max(counts):
        return max(range(len(head)), key=lambda index: (counts[index], len(nonempty[index]) > 1))
    fill_counts = Counter(index for indices in nonempty for index in indices)
    # The first column may be row names, which have no heading.
    spanned = {index for index, count in fill_counts.items() if index and 2 * count > len(head)}
    is_header = [indices >= spanned and max(indices) > 0 for indices in nonempty]
    return is_header.index(True) if any(is_header) else 0


def _score_layout(rows: Iterable[_Row], expected: _ExpectedColumns) -> tuple[int, int, int]:
    """Score a delimiter or sheet: by expected names, then by rows as wide as the header."""
    if not (head := list(islice(rows, _HEADER_SEARCH_ROWS))):
        return 0, 0, 0
    header, *body = head[_find_header_index(head, expected) :]
    width = len(header.cells)
    regular_count = sum(len(row.cells) == width for row in body)
    return expected.score_header(header), (1 + regular_count) * (width > 1), regular_count


def _index_columns(path: Path, header: _Row, required: list[str]) -> dict[str, int]:
    names = [normalize_column_name(cell) for cell in header.cells]
    if missing := [name for name in required if name not in names]:
        raise HarmonizeError(
            f"{path}: there is no column {', '.join(missing)}. "
            f"Its columns are: {', '.join(filter(None, names[:30]))[:500]}."
        )
    if duplicates := [name for name, count in Counter(names).items() if name and count > 1]:
        raise HarmonizeError(
            f"{path}: row {header.number} names two columns {duplicates[0]}. Rename one of them."
        )
    return {name: index for index, name in enumerate(names) if name}


def _check_body(path: Path, header: _Row, body: list[_Row], delimiter: str) -> None:
    width = len(header.cells)
    if not body:
        raise HarmonizeError(f"{path}: there are no rows below the header. Add data rows.")
    if width * len(body) > MAX_CELLS:
        raise _make_size_error(path)
    # In a workbook, an extra cell does not shift the other columns.
    if delimiter and (row := next((row for row in body if any(row.cells[width:])), None)):
        raise HarmonizeError(
            f"{path}: row {row.number} has more cells than the header's {width}. "
            f"Put quotation marks around a value that holds {delimiter!r}."
        )
    for row in body[-_SUMMARY_SEARCH_ROWS:]:
        label, *rest = filter(None, row.cells)
        if _SUMMARY_LABEL.fullmatch(normalize_column_name(label)) and all(map(is_number, rest)):
            raise HarmonizeError(
                f"{path}: row {row.number} holds totals or other statistics ({label}). "
                "Delete such rows; or if this one is data, rename it."
            )


def _detect_decimal_mark(body: list[_Row], delimiter: str) -> str:
    """Infer the decimal mark from unambiguous cells; "" if they disagree."""
    decimals = [x for row in body for x in map(_DECIMAL_NUMBER.fullmatch, row.cells) if x]
    if marks := {match[1] for match in decimals if not _AMBIGUOUS_NUMBER.fullmatch(match[0])}:
        return marks.pop() if len(marks) == 1 else ""
    return "," if delimiter == ";" and all(match[1] == "," for match in decimals) else "."
