"""Precision and recall of a ranking against a table of relevance (the paper's eq. 2)."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import fmean

from harmonize.errors import HarmonizeError
from harmonize.palettes.recommendation.name_index import NameIndex
from harmonize.palettes.recommendation.table_columns import read_columns
from harmonize.storage.tables import make_cell_error

_TRUE_VALUES = frozenset({"1", "1.0", "1,0", "yes", "y", "true", "x", "relevant"})
_FALSE_VALUES = frozenset({"0", "0.0", "0,0", "no", "n", "false", "", "irrelevant", "not relevant"})


@dataclass(frozen=True)
class RetrievalMetrics:
    precision: float
    recall: float
    average_precision: float
    """The mean of the precision at the rank of each relevant item, over the whole ranking."""

    @staticmethod
    def from_ranking(order: Sequence[int], relevant: Set[int], top: int) -> "RetrievalMetrics":
        """The first `top` of `order` count as retrieved."""
        ranks = [rank for rank, item in enumerate(order, 1) if item in relevant]
        hit_count = sum(rank <= top for rank in ranks)
        precision, recall = hit_count / max(min(top, len(order)), 1), hit_count / len(relevant)
        average_precision = sum(hit / rank for hit, rank in enumerate(ranks, 1)) / len(relevant)
        return RetrievalMetrics(precision, recall, average_precision)

    @staticmethod
    def from_mean(queries: Sequence["RetrievalMetrics"]) -> "RetrievalMetrics":
        return RetrievalMetrics(*map(fmean, zip(*map(astuple, queries), strict=True)))


def read_relevance(path: Path, names: Sequence[str]) -> dict[str, set[int]]:
    """Indices into `names` of each query's relevant items. Without that column, the key is ""."""
    table = read_columns(path, [], ["name", "file", "look", "relevant", "query"])
    column = next((column for column in ("name", "file", "look") if column in table), None)
    if column is None:
        raise HarmonizeError(f"{path}: there is no column item or file. Add one.")
    name_index, relevant = NameIndex(names), defaultdict[str, set[int]](set)
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        label = cells.get("relevant", "yes")
        if label.casefold() not in _TRUE_VALUES | _FALSE_VALUES:
            raise make_cell_error(table, row, "relevant", f"{label!r} is not yes, no, 1 or 0.")
        try:
            item = name_index.find_unique(cells[column])
        except HarmonizeError as error:
            raise make_cell_error(table, row, column, str(error)) from None
        relevant[cells.get("query", "")].update([item] if label.casefold() in _TRUE_VALUES else [])
    if empty_queries := [query for query, items in relevant.items() if not items]:
        subject = f" for {empty_queries[0]!r}" if empty_queries[0] else ""
        raise HarmonizeError(f"{path}: no item is relevant{subject}, so recall is undefined.")
    return dict(relevant)
