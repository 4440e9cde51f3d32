"""Rows that a printed table has for its reader: column numbers under the header, and footnotes at the end."""

import re
from collections.abc import Collection

import polars as pl

from cubemill.ingestion.parse.digits import with_ascii_digits
from cubemill.ingestion.readers.base import Cells

_COLUMN_NUMBER = re.compile(r"[(\[-]?(\d{1,4})(?:[)\].]|\.0)?")  # a spreadsheet turns `(1)` into -1
_FEWEST_NUMBERED_COLUMNS = 3
_NAME_DATE_OR_CODE = r"\p{L}|[0-9/.-]{8}"
# `* provisional`, `Source: district office`, `Note - ...`, `(in lakhs)`
_STARTS_AS_NOTE = r"(?i)\A\s*(?:[*†‡©]|#\s|[\p{L}\p{M}. ]{2,30}:-?(?:\s|\z)|(?:notes?|source)\s*[:-]|\(.*\)\s*\z)"
_MOST_FOOTNOTES = 50
_ROWS_COMPARED = 200


def column_number_rows(cells: Cells) -> list[int]:
    """The first row, if it is `1, 2, 3` and so on, and one of those numbers is unlike the cells below it."""
    if cells.rows.is_empty():
        return []
    numbered: list[pl.Series] = []
    for column in cells.columns:
        cell = (column[0] or "").strip()
        if not cell:
            continue
        found = _COLUMN_NUMBER.fullmatch(cell)
        if not found or int(found[1]) != len(numbered) + 1:
            return []
        numbered.append(column)
    if len(numbered) < _FEWEST_NUMBERED_COLUMNS:
        return []
    if all("(" in column[0] for column in numbered):
        return [0]
    for column in numbered:
        below = with_ascii_digits(column.slice(1, _ROWS_COMPARED).drop_nulls())
        if len(below) and below.str.contains(_NAME_DATE_OR_CODE).all():
            return [0]
    return []


def footnote_rows(cells: Cells, total_rows: Collection[int]) -> list[int]:
    """The last rows, if each has one text and nothing else, and something sets them apart from the table.

    A name with no figures looks the same. So they must start as a note does, or follow a total or the only gap.
    """
    height = len(cells.rows)
    texts: dict[int, str] = {}
    for index in reversed(range(max(0, height - _MOST_FOOTNOTES), height)):
        text = _only_text(cells, index)
        if text is None:
            break
        texts[index] = text
    table_height = height - len(texts)
    if not texts or table_height == 0:
        return []

    follows_gap = cells.rows.diff().fill_null(1) > 1
    has_gaps = follows_gap.head(table_height).any()
    for index in sorted(texts):
        column = next(column for column in cells.columns if (column[index] or "").strip()).head(table_height)
        is_marked = pl.Series([texts[index]]).str.contains(_STARTS_AS_NOTE).item()
        is_unlike_its_column = is_marked and not column.str.contains(_STARTS_AS_NOTE).any()
        is_set_apart = index - 1 in total_rows or (follows_gap[index] and not has_gaps)
        if is_unlike_its_column or (is_set_apart and len(texts[index].split()) > 1):
            return list(range(index, height))
    return []


def _only_text(cells: Cells, index: int) -> str | None:
    """A row's text, if it has just one. A merged cell may repeat it in several columns."""
    filled = set()
    for column in cells.columns:
        filled.add((column[index] or "").strip())
        filled.discard("")
        if len(filled) > 1:
            return None
    return next((text for text in filled if any(map(str.isalpha, text))), None)
