"""Rows that only add up the rows above them, which would count everything twice if they were loaded."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from spec.columns import Column

_TOTAL = r"(?:(?:sub|grand)[ -]?)?totals?"
_LABEL = rf"(?i)\A\s*(?:{_TOTAL}(?:\s*[:(-].*|\s+(?:for|of|all)\b.*|\.)?|.*\s{_TOTAL}:?)\s*\z"
_LONGEST_LABEL = 200
_NOT_A_QUANTITY = re.compile(r"(?:^|_)(?:id|code|no|sno|serial)$")


class TotalsNeeded(Exception):
    """A label has turned up after batches whose sums were not kept."""


def labelled_rows(columns: Iterable[tuple[pl.Series, pl.Series]]) -> list[int]:
    """The rows that call themselves a total. Each column comes with its distinct values."""
    rows: set[int] = set()
    for cells, distinct in columns:
        short = distinct.filter(distinct.str.len_bytes() <= _LONGEST_LABEL)
        if len(labels := short.filter(short.str.contains(_LABEL))):
            rows.update(cells.is_in(labels.implode()).arg_true().to_list())
    return sorted(rows)


class Totals:
    """Sums are kept only for a file that has a label, so a clean file pays nothing for them."""

    def __init__(self, *, from_the_start: bool) -> None:
        self._keeping, self._is_first_batch = from_the_start, True
        self._sums: dict[Column, float] = {}  # of the rows so far that are not totals
        self._marks: dict[Column, set[float]] = {}  # what that sum was at the top, and at each total

    def among(self, labelled: list[int], texts: Mapping[Column, pl.Series]) -> list[int]:
        """Those of a batch's labelled rows that hold the sums since the top, or since an earlier total."""
        if labelled and not self._keeping and not self._is_first_batch:
            raise TotalsNeeded
        self._keeping, self._is_first_batch = self._keeping or bool(labelled), False
        if not self._keeping:
            return []
        numbers = {
            column: cells.cast(pl.Float64, strict=False).fill_nan(None)
            for column, cells in texts.items()
            if column.type.is_numeric and not _NOT_A_QUANTITY.search(column.name)
        }
        own = {column: cells.gather(labelled).to_list() for column, cells in numbers.items()}
        above = {
            column: cells.fill_null(0).cum_sum().shift(fill_value=0).gather(labelled).to_list()
            for column, cells in numbers.items()
        }
        totals = []
        for index, row in enumerate(labelled):
            sums = {column: self._sums.get(column, 0) + above[column][index] for column in numbers}
            stated = {column: own[column][index] for column in numbers if own[column][index] is not None}
            if self._is_total(stated, sums):
                totals.append(row)
                for column in numbers:
                    self._marks.setdefault(column, {0}).add(round(sums[column], 2))
                    self._sums[column] = self._sums.get(column, 0) - stated.get(column, 0)
        for column, cells in numbers.items():
            self._sums[column] = self._sums.get(column, 0) + float(cells.sum())
        return totals

    def _is_total(self, stated: Mapping[Column, float], sums: Mapping[Column, float]) -> bool:
        """One sum is enough, as a total's other numbers may be a year or an average."""
        agreeing = [
            value
            for column, value in stated.items()
            if any(round(sums[column] - value + error, 2) in self._marks.get(column, {0}) for error in (0, -0.01, 0.01))
        ]
        return any(agreeing) or 0 < len(agreeing) == len(stated)
