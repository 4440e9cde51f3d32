"""Rows that only add up the rows above them, which would count everything twice if they were loaded."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from cubemill.ingestion.parse.scanning import matching
from cubemill.spec.columns import Column

_TOTAL = r"(?:(?:sub|grand|g)[ .-]*)?totals?"
_LABEL = rf"(?i)(?:\A|[^a-z]){_TOTAL}(?:\z|[^a-z])"
# A label that can only mean a total. Any other may be a name, such as `Gurukul Total`.
_PLAIN_LABEL = rf"(?i)\A[^a-z0-9]*{_TOTAL}(?:\s*[:(-].*|\s+(?:for|of|all)\b.*|[^a-z0-9]*)\z"
_LONGEST_LABEL = 200
_NOT_A_QUANTITY = re.compile(r"(?:^|_)(?:id|code|sno|serial|(?:s|sl|sr|serial)_no)_?$|^no_?$")
_PERHAPS_A_QUANTITY = re.compile(r"_no_?$")  # `students_no` is one, and `school_no` is not


class SumsNeeded(Exception):
    """A total's label has turned up after batches whose sums were not kept, so the file must be read again."""


def labelled_rows(columns: Iterable[tuple[pl.Series, pl.Series]]) -> dict[int, bool]:
    """By index, the rows with "total" in a cell, and whether that label is plain.

    Each column is given as its cells and its distinct cells.
    """
    labelled: set[int] = set()
    plain: set[int] = set()
    for cells, distinct in columns:
        labels = matching(distinct, _LABEL, clue="(?i)total")
        if len(labels):
            labels = labels.filter(labels.str.len_bytes() <= _LONGEST_LABEL)
            plain_labels = labels.filter(labels.str.contains(_PLAIN_LABEL))
            labelled.update(cells.is_in(labels.implode()).arg_true())
            plain.update(cells.is_in(plain_labels.implode()).arg_true())
    return {index: index in plain for index in sorted(labelled)}


class _Sum(NamedTuple):
    value: float
    terms: int  # how many rows added something to it


class _RunningSum:
    """One column's sum over the rows that are not totals, up to the start of the current batch."""

    def __init__(self) -> None:
        self._value = 0.0
        self._terms = 0
        self._section_starts = {0.0: 0}  # the sum and its terms at the top of the table, and at each total

    def terms_of(self, claimed: float, above: _Sum) -> int | None:
        """How many rows since the top or an earlier total add up to `claimed`. `above` is this batch's share."""
        for rounding in (0, -0.01, 0.01):
            start = round(self._value + above.value - claimed + rounding, 2)
            if start in self._section_starts:
                return self._terms + above.terms - self._section_starts[start]
        return None

    def exclude_total(self, claimed: float, above: _Sum) -> None:
        """Starts a new section at a total, and leaves the total's own number out of the sum."""
        self._section_starts[round(self._value + above.value, 2)] = self._terms + above.terms
        self._value -= claimed
        self._terms -= bool(claimed)

    def add_batch(self, numbers: pl.Series) -> None:
        self._value += float(numbers.sum())
        self._terms += int((numbers != 0).sum())


class TotalRows:
    """Finds the totals in one pass over a table. Sums are kept only once a label is seen, or with `keep_sums`."""

    def __init__(self, *, keep_sums: bool) -> None:
        self._keeps_sums = keep_sums
        self._is_first_batch = True
        self._sums: defaultdict[Column, _RunningSum] = defaultdict(_RunningSum)

    def find(self, labelled: Mapping[int, bool], texts: Mapping[Column, pl.Series]) -> list[int]:
        """Those of a batch's labelled rows that hold the sums since the top, or since an earlier total."""
        if labelled and not self._keeps_sums:
            if not self._is_first_batch:
                raise SumsNeeded
            self._keeps_sums = True
        self._is_first_batch = False
        if not self._keeps_sums:
            return []

        numbers = {
            column: cells.cast(pl.Float64, strict=False).fill_nan(None)
            for column, cells in texts.items()
            if column.type.is_numeric and not _NOT_A_QUANTITY.search(column.name)
        }
        indexes = list(labelled)
        own = {column: cells.gather(indexes).to_list() for column, cells in numbers.items()}
        above = {column: _sums_above(cells, indexes) for column, cells in numbers.items()}
        totals = []
        for place, index in enumerate(indexes):
            claimed = {column: own[column][place] for column in numbers if own[column][place] is not None}
            terms = {column: self._sums[column].terms_of(claimed[column], above[column][place]) for column in claimed}
            if _is_total(claimed, terms, has_plain_label=labelled[index]):
                totals.append(index)
                for column in numbers:
                    self._sums[column].exclude_total(claimed.get(column, 0), above[column][place])
        for column, cells in numbers.items():
            self._sums[column].add_batch(cells)
        return totals


def _sums_above(numbers: pl.Series, indexes: list[int]) -> list[_Sum]:
    """For each of these rows, the sum of the batch's rows above it."""
    values = numbers.fill_null(0).cum_sum().shift(fill_value=0).gather(indexes)
    terms = (numbers != 0).cast(pl.Int64).fill_null(0).cum_sum().shift(fill_value=0).gather(indexes)
    return [_Sum(*pair) for pair in zip(values.to_list(), terms.to_list(), strict=True)]


def _is_total(claimed: Mapping[Column, float], terms: Mapping[Column, int | None], *, has_plain_label: bool) -> bool:
    """Whether a labelled row is a total. One column that adds up is enough, as others may hold a year or an average.

    Where the label may be a name, a number that only equals one other row's does not count as a sum.
    """
    if not has_plain_label:
        quantities = {column: value for column, value in claimed.items() if not _PERHAPS_A_QUANTITY.search(column.name)}
        claimed = quantities or claimed
    adding_up = [column for column in claimed if terms[column] is not None]
    if adding_up and len(adding_up) == len(claimed):
        return has_plain_label or any(claimed.values())
    return any(claimed[column] and (has_plain_label or (terms[column] or 0) > 1) for column in adding_up)
