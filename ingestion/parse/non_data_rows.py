"""Rows that hold no record: empty rows, rows that are too long, totals, notes, and the header again."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.parse.note_rows import column_number_rows, footnote_rows
from cubemill.ingestion.parse.scanning import may_contain, true_indexes
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import SURPLUS
from cubemill.spec.violations import Violation

_TOO_LONG = Violation((), "surplus", "has more cells than the header has names; quote a cell that holds the delimiter")
TOTAL = Violation((), "total", "is a total of other rows")
HEADER = Violation((), "header", "repeats the header")
_COLUMN_NUMBERS = Violation((), "header", "only numbers the columns")
FOOTNOTE = Violation((), "footnote", "is a note below the table")
NON_DATA_KEYWORDS = [TOTAL.keyword, HEADER.keyword, FOOTNOTE.keyword]


def without_empty_rows(cells: Cells, names: Sequence[str]) -> Cells:
    """The rows that hold anything, with the cells that stand under no name moved to the surplus."""
    surplus = surplus_of(cells, names)
    cells = replace(cells, surplus=surplus)

    first, *others = cells.columns
    if surplus is not None:
        others.append(surplus)
    empty = true_indexes(_is_blank(first))
    for column in others:
        if empty.is_empty():
            return cells
        empty = empty.filter(_is_blank(column.gather(empty)))
    return cells.filter(pl.repeat(True, len(cells.rows), eager=True).scatter(empty, False))


def non_data_violations(
    cells: Cells, names: Sequence[str], total_rows: Sequence[int], header_rows: Sequence[int] = ()
) -> list[RowViolations]:
    """Why rows of this batch are no records. The totals, and some repeated headers, have been found already."""
    found: dict[Violation, Sequence[int]] = {}
    if cells.surplus is not None:
        found[_TOO_LONG] = cells.surplus.is_not_null().arg_true().to_list()
    found[TOTAL] = total_rows
    found[HEADER] = sorted({*header_rows, *_exact_header_repeats(cells, names)})
    found[_COLUMN_NUMBERS] = column_number_rows(cells)
    if sum(map(bool, names)) > 1:
        found[FOOTNOTE] = footnote_rows(cells, total_rows)
    return [RowViolations.at(indexes, violation) for violation, indexes in found.items() if indexes]


def surplus_of(cells: Cells, names: Sequence[str]) -> pl.Series | None:
    """What each row has beyond the last name of the header, joined by commas."""
    last_named = max(position for position, name in enumerate(names) if name)
    beyond = [
        cells.columns[position] for position, name in enumerate(names) if position > last_named or name == SURPLUS
    ]
    if cells.surplus is not None:
        beyond.append(cells.surplus)
    if not beyond:
        return None
    surplus, *others = [column.set(_is_blank(column), None) for column in beyond]
    for column in others:
        surplus = (surplus + "," + column).fill_null(surplus).fill_null(column)
    return surplus


def _is_blank(cells: pl.Series) -> pl.Series:
    if may_contain(cells, r"\s"):
        cells = cells.str.strip_chars()
    return (cells == "") | cells.is_null()


def _exact_header_repeats(cells: Cells, names: Sequence[str]) -> list[int]:
    """The rows that equal the header, as files joined end to end have."""
    named = [(position, name) for position, name in enumerate(names) if name]
    if len(named) == 1:  # in a single column, the name could as well be a value
        return []
    # The search starts from the last name, as a byte-order mark may come before the first.
    last_position, last_name = named[-1]
    if not may_contain(cells.columns[last_position], re.escape(last_name)):
        return []
    indexes = cells.columns[last_position].str.contains(last_name, literal=True).arg_true()
    for position, name in reversed(named):
        if indexes.is_empty():
            break
        indexes = indexes.filter(cells.columns[position].gather(indexes).str.strip_chars('\ufeff" \t') == name)
    return indexes.to_list()
