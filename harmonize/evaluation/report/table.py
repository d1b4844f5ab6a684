"""A report table, and the formatting of its numbers."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harmonize.evaluation.statistics import Difference, Interval

_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")


class Cell(NamedTuple):
    text: str = ""
    detail: str = ""
    """An interval or p-values, shown in small type on the page."""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    index_name: str
    row_names: Sequence[str]
    columns: Mapping[str, Sequence[Cell]]

    @property
    def rows(self) -> list[list[Cell]]:
        columns = self.columns.values()
        return [[Cell(name), *cells] for name, *cells in zip(self.row_names, *columns, strict=True)]

    def to_markdown(self) -> str:
        header = [escape_markdown(name) for name in (self.index_name, *self.columns)]
        body = [[f"{escape_markdown(x.text)} {x.detail}".strip() for x in row] for row in self.rows]
        lines = header, ["---"] * len(header), *body
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape_markdown(text: str) -> str:
    """Escape `text` so that Markdown renders it literally, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def format_means(intervals: Sequence[Interval], sign: str = "") -> list[Cell]:
    """A column of means, with the precision that their intervals justify."""
    widths = [x.high - x.low for x in intervals if _has_width(x)]
    digits = min(max(1 - math.floor(math.log10(statistics.median(widths or [0.01]))), 2), 4)

    def format_cell(x: Interval) -> Cell:
        bounds = f"[{x.low:z.{digits}f}, {x.high:z.{digits}f}]" if _has_width(x) else ""
        return Cell(f"{x.mean:{sign}z.{digits}f}", bounds) if x.count else Cell()

    return list(map(format_cell, intervals))


def format_differences(tests: Sequence[Difference]) -> list[Cell]:
    """A column of mean differences, each with its interval and then its two p-values."""
    cells = format_means([test.interval for test in tests], "+")
    return [
        Cell(text, f"{bounds} {_format_p_values(test)}".strip())
        for (text, bounds), test in zip(cells, tests, strict=True)
    ]


def _format_p_values(test: Difference) -> str:
    p_values = (p for p in (test.t_test, test.wilcoxon) if not math.isnan(p))
    texts = dict.fromkeys("< 0.001" if p < 0.001 else f"{p:.3f}" for p in p_values)
    return f"p {', '.join(texts)}" if texts else ""


def _has_width(interval: Interval) -> bool:
    return interval.high - interval.low > 1e-5  # more than rounding error
