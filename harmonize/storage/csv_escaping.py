"""Reversible escaping of table cells against spreadsheet formula injection.

A spreadsheet splits CSV at its locale's delimiter and ignores quotes in the middle of a field, so
quoting is not enough: a cell can start after any delimiter or line break inside the text.
"""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_CELL_START = r"(^|[,;\t\r\n])"
_FORMULA_START = r"""(?=(?:['"]|[^\S\t\r\n])*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_UNESCAPED_FORMULA = re.compile(_CELL_START + _FORMULA_START)
_ESCAPED_FORMULA = re.compile(f"{_CELL_START}'{_FORMULA_START}")
_NEEDS_QUOTES = re.compile(r'[,;\t\r\n"]')
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def escape_formulas(text: str) -> str:
    """Insert an apostrophe at each position of `text` where a formula could start."""
    return _UNESCAPED_FORMULA.sub(r"\1'", text)


def unescape_formulas(text: str) -> str:
    return _ESCAPED_FORMULA.sub(r"\1", text) if "'" in text else text


def replace_surrogates(text: str) -> str:
    """Replace the undecodable bytes of a file name with U+FFFD."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def encode_csv(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Encode `rows` as UTF-8 with CRLF line endings and escaped formulas."""
    lines = (delimiter.join(_format_cell(*cell) for cell in enumerate(row)) for row in rows)
    return replace_surrogates("".join(f"{line or '""'}\r\n" for line in lines)).encode()


def _format_cell(column_index: int, value: object) -> str:
    text = str(value)
    # Under another delimiter, the text "-1" in column 0 is the start of a longer expression.
    if not (isinstance(value, int | float) or (column_index and is_number(text))):
        text = escape_formulas(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
