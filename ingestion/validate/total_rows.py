"""Rows that only add up the rows above them, which would count everything twice if they were loaded."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from cubemill.ingestion.parse.scanning import matching
from cubemill.spec.columns import Column

_TOTAL = r"(?:(?:sub|grand|g)[ .-]*)?totals?"
_LABEL = rf"(?i)(?:\A|[^a-z]){_TOTAL}(?:\z|[^a-z])"
# Any other label may be a name, such as `Gurukul Total`.
_PLAIN_LABEL = rf"(?i)\A[^a-z0-9]*{_TOTAL}(?:\s*[:(-].*|\s+(?:for|of|all)\b.*|[^a-z0-9]*)\z"
_LONGEST_LABEL = 200
_NOT_A_QUANTITY = re.compile(r"(?:^|_)(?:id|code|sno|serial|(?:s|sl|sr|serial)_no)_?$|^no_?$")
_PERHAPS_A_QUANTITY = re.compile(r"_no_?$")  # `students_no` is one, and `school_no` is not


class TotalsNeeded(Exception):
    """A label has turned up after batches whose sums were not kept."""


def labelled_rows(columns: Iterable[tuple[pl.Series, pl.Series]]) -> dict[int, bool]:
    """The rows that may call themselves a total, and whether plainly. Each column comes with its distinct values."""
    rows: set[int] = set()
    plain: set[int] = set()
    for cells, distinct in columns:
        if len(labels := matching(distinct, _LABEL, clue="(?i)total")):
            labels = labels.filter(labels.str.len_bytes() <= _LONGEST_LABEL)
            rows.update(cells.is_in(labels.implode()).arg_true())
            plain.update(cells.is_in(labels.filter(labels.str.contains(_PLAIN_LABEL)).implode()).arg_true())
    return {row: row in plain for row in sorted(rows)}


class _Sum:
    """One column's sum over the rows that are not totals, and how many of them added to it."""

    def __init__(self) -> None:
        self.value, self.terms = 0.0, 0
        self.marks = {0.0: 0}  # both of those at the top, and at each total

    def terms_of(self, stated: float, value: float, terms: int) -> int | None:
        """How many rows add up to `stated`, if any run does. The batch so far adds `value` and `terms`."""
        marks = (round(self.value + value - stated + error, 2) for error in (0, -0.01, 0.01))
        return next((self.terms + terms - self.marks[mark] for mark in marks if mark in self.marks), None)

    def mark(self, stated: float, value: float, terms: int) -> None:
        self.marks[round(self.value + value, 2)] = self.terms + terms
        self.value -= stated
        self.terms -= bool(stated)


class Totals:
    """Sums are kept only for a file that has a label, so a clean file pays nothing for them."""

    def __init__(self, *, from_the_start: bool) -> None:
        self._keeping, self._is_first_batch = from_the_start, True
        self._sums: defaultdict[Column, _Sum] = defaultdict(_Sum)

    def among(self, labelled: Mapping[int, bool], texts: Mapping[Column, pl.Series]) -> list[int]:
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
        rows = list(labelled)

        def before(cells: pl.Series) -> list[Any]:
            return cells.fill_null(0).cum_sum().shift(fill_value=0).gather(rows).to_list()

        own = {column: cells.gather(rows).to_list() for column, cells in numbers.items()}
        above = {
            column: list(zip(before(cells), before((cells != 0).cast(pl.Int64)), strict=True))
            for column, cells in numbers.items()
        }
        totals = []
        for index, row in enumerate(rows):
            stated = {column: own[column][index] for column in numbers if own[column][index] is not None}
            terms = {
                column: self._sums[column].terms_of(value, *above[column][index]) for column, value in stated.items()
            }
            if _is_total(stated, terms, is_plain=labelled[row]):
                totals.append(row)
                for column in numbers:
                    self._sums[column].mark(stated.get(column, 0), *above[column][index])
        for column, cells in numbers.items():
            self._sums[column].value += float(cells.sum())
            self._sums[column].terms += int((cells != 0).sum())
        return totals


def _is_total(stated: Mapping[Column, float], terms: Mapping[Column, int | None], *, is_plain: bool) -> bool:
    """One sum is enough, as a total's other numbers may be a year or an average.

    Where the label may be a name, a number that only equals one row's is not such a sum.
    """
    if not is_plain:
        stated = {each: value for each, value in stated.items() if not _PERHAPS_A_QUANTITY.search(each.name)} or stated
    agreeing = [column for column in stated if terms[column] is not None]
    if agreeing and len(agreeing) == len(stated):
        return is_plain or any(stated.values())
    return any(stated[column] and (is_plain or (terms[column] or 0) > 1) for column in agreeing)
