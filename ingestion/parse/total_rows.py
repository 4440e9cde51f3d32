"""Rows that only add up other rows, which would count everything twice if they were loaded.

No label makes a row a total by itself: the row must also add up.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from cubemill.ingestion.parse.note_rows import column_number_rows
from cubemill.ingestion.parse.running_sums import Figures, Label, RunningSums, sum_of
from cubemill.ingestion.parse.scanning import matching, true_indexes
from cubemill.ingestion.readers.base import Cells
from cubemill.spec.columns import Column, Type

_WORDS = (
    "total(?:s|e|es|i|t)?|totaal|totais|gesamt(?:summe)?|insgesamt|(?:zwischen)?summe|jumlah|toplam|razem|celkem|"
    "tổng|итого|всего|कुल|योग|महायोग|एकूण|মোট|মুঠ|ମୋଟ|કુલ|ਕੁੱਲ|மொத்தம்|మొత్తం|ಒಟ್ಟು|ആകെ|میزان|المجموع|الإجمالي|รวม|"
    "合计|总计|合計|합계"
)
_TOTAL = rf"(?:(?:sub|grand|g|कुल)[ .-]*)?(?:{_WORDS})"
_NOT_A_LETTER = r"[^\p{L}\p{M}]"
_PUNCTUATION = r"[^\p{L}\p{M}\d]*"
_LABEL = rf"(?i)(?:\A|{_NOT_A_LETTER}){_TOTAL}(?:\z|{_NOT_A_LETTER})|\A\W*sum\W*\z"
# A label that can only mean a total. Any other may be a name, such as `Gurukul Total`.
_PLAIN_LABEL = rf"(?i)\A{_PUNCTUATION}(?:{_TOTAL}|sum)(?:\s*[:(-].*|\s+(?:for|of|all)\b.*|{_PUNCTUATION})\z"
_LONGEST_LABEL = 200
# Some words for a total are also the names of people and places, so they count for no more than `All`.
_NO_NAME = r"(?i)\A\W*(?:all|overall|soma|suma|summa|somme|jumla)?\W*\z"
_MOST_UNNAMED = 0.4  # as a share of the rows
_REMARK = re.compile(r"(?:^|_)(?:remark|note|comment|reason)s?_?$")
_ID = re.compile(r"(?:^|_)(?:id|code)_?$")
_NOT_A_QUANTITY = re.compile(r"(?:^|_)(?:id|code|sno|serial|(?:s|sl|sr|serial)_no)_?$|^no_?$")


class SumsNeeded(Exception):
    """What may be a total has turned up after batches whose sums were not kept, so the file must be read again."""


@dataclass(frozen=True)
class Clues:
    """What one batch shows about its totals."""

    cells: Cells
    labelled: Mapping[int, bool]  # from `labelled_rows`
    names: pl.Series | None  # from `row_names`
    texts: Mapping[Column, pl.Series]  # the parsed cells
    distinct_texts: Mapping[Column, pl.Series]


@dataclass(frozen=True)
class _FirstBatch:
    """The first batch without its totals, which is kept so that it can be added up from below."""

    row_numbers: pl.Series
    figures: Figures
    labels: Mapping[int, Label]


class TotalRows:
    """Finds the totals in one pass over a table.

    Adding up a large file takes time. So the batches after the first are added up only with `keep_sums`, or if the
    first suggests a total. `leading` has the numbers of the rows that an earlier pass found to total those below.
    """

    def __init__(self, *, keep_sums: bool, leading: Collection[int] = ()) -> None:
        self.suspected: set[int] = set()  # the numbers of the rows that look like totals, but were not proved to be
        self._keeps_sums = keep_sums
        self._leading = leading
        self._sums = RunningSums()
        self._first: _FirstBatch | None = None
        self._first_sums: dict[Column, float] = {}
        self._has_skipped_batches = False

    def find(self, clues: Clues) -> list[int]:
        """The indexes of a batch's totals."""
        if self._first and not self._keeps_sums:
            if self._may_have_total(clues):
                raise SumsNeeded
            self._has_skipped_batches = True
            return []

        row_numbers = clues.cells.rows
        figures = _without_rows(_figures(clues.texts), column_number_rows(clues.cells))
        labels = _labels(clues)
        if self._first is None and 0 in labels:
            self._sums.allow_total_on_top(figures)
        totals = self._sums.find_totals(figures, labels)
        if self._first is None:
            self._keep_first_batch(clues, figures, labels, totals)
        if self._leading:
            totals = sorted({*totals, *row_numbers.is_in(list(self._leading)).arg_true()})

        suspects = {index for index, is_plain in clues.labelled.items() if is_plain}.union(self._sums.doubtful)
        self.suspected.update(row_numbers[index] for index in suspects.difference(totals))
        return totals

    def find_leading(self) -> set[int]:
        """After the last batch, the numbers of the rows that total those below them."""
        first = self._first
        if first is None or self._has_skipped_batches:
            return set()
        last = len(first.row_numbers) - 1
        upside_down = {column: cells[::-1] for column, cells in first.figures.items()}
        labels = {last - index: label for index, label in first.labels.items()}
        totals = self._sums.without(first.figures).find_totals(upside_down, labels)
        return {first.row_numbers[last - index] for index in totals}

    def _keep_first_batch(self, clues: Clues, figures: Figures, labels: Mapping[int, Label], totals: list[int]) -> None:
        found = set(totals)
        other_labels = {index: label for index, label in labels.items() if index not in found}
        self._first = _FirstBatch(clues.cells.rows, _without_rows(figures, totals), other_labels)
        self._first_sums = {column: abs(sum_of(cells).value) for column, cells in figures.items()}
        self._keeps_sums = self._keeps_sums or bool(totals) or self._may_have_total(clues)

    def _may_have_total(self, clues: Clues) -> bool:
        """A total of the whole table is about as large as the sum of its first batch, or larger."""
        if clues.labelled or (clues.cells.totals is not None and clues.cells.totals.any()):
            return True
        sums = {column: total for column, total in self._first_sums.items() if total}
        large = [column for column, total in sums.items() if _largest(clues.distinct_texts[column]) > total / 4]
        return bool(large) and len(large) >= min(2, len(sums))


def labelled_rows(columns: Iterable[tuple[pl.Series, pl.Series]]) -> dict[int, bool]:
    """By index, the rows with a word for "total" in a cell, and whether that label is plain.

    Each column is given as its cells and its distinct cells.
    """
    labelled: set[int] = set()
    plain: set[int] = set()
    for cells, distinct in columns:
        labels = matching(distinct, _LABEL, clue=f"(?i){_WORDS}|sum")
        if len(labels):
            labels = labels.filter(labels.str.len_bytes() <= _LONGEST_LABEL)
            plain_labels = labels.filter(labels.str.contains(_PLAIN_LABEL))
            labelled.update(cells.is_in(labels.implode()).arg_true())
            plain.update(cells.is_in(plain_labels.implode()).arg_true())
    return {index: index in plain for index in sorted(labelled)}


def may_name_rows(column: Column) -> bool:
    return column.type is Type.TEXT and not _REMARK.search(column.name)


def row_names(columns: Iterable[tuple[pl.Series, pl.Series]]) -> pl.Series | None:
    """Of the columns that are mostly filled, the first that best tells the rows apart: the school, not its district.

    Each column is given as its cells and its distinct cells.
    """
    best = None
    most_names = 0
    for cells, distinct in columns:
        name_count = distinct.count() + cells.null_count()
        if name_count > most_names and cells.null_count() <= _MOST_UNNAMED * len(cells):
            best, most_names = cells, name_count
    return best


def _unnamed_rows(names: pl.Series, texts: Mapping[Column, pl.Series]) -> list[int]:
    """The rows that have nothing, or `All`, where most rows have a name, and no date or id of their own instead."""
    indexes = true_indexes(names.str.contains(_NO_NAME) | names.is_null())
    if len(indexes) > _MOST_UNNAMED * len(names):
        return []
    for column, cells in texts.items():
        if len(indexes) and (column.type.is_temporal or _ID.search(column.name)):
            # A subtotal may share its date or id with the rows that it sums.
            is_own = cells.is_not_null() & cells.ne_missing(cells.shift(1)) & cells.ne_missing(cells.shift(-1))
            indexes = indexes.filter(~(is_own & names.is_null()).gather(indexes))
    return indexes.to_list()


def _figures(texts: Mapping[Column, pl.Series]) -> Figures:
    return {
        column: cells.cast(pl.Float64, strict=False).to_numpy()
        for column, cells in texts.items()
        if column.type.is_numeric and not _NOT_A_QUANTITY.search(column.name)
    }


def _largest(texts: pl.Series) -> float:
    numbers = texts.cast(pl.Float64, strict=False)
    return max(abs(cast(float, bound or 0)) for bound in (numbers.min(), numbers.max()))


def _without_rows(figures: Figures, indexes: list[int]) -> Figures:
    if not indexes:
        return figures
    emptied = {column: cells.copy() for column, cells in figures.items()}
    for cells in emptied.values():
        cells[indexes] = np.nan
    return emptied


def _labels(clues: Clues) -> dict[int, Label]:
    """By index, the strongest label of each row that has any."""
    labels = {}
    if clues.names is not None:
        labels = dict.fromkeys(_unnamed_rows(clues.names, clues.texts), Label.UNNAMED)
    for index, is_plain in clues.labelled.items():
        labels[index] = Label.PLAIN if is_plain else Label.WORD
    if clues.cells.totals is not None:
        labels |= dict.fromkeys(clues.cells.totals.arg_true(), Label.FORMULA)
    return labels
