"""Headers below the first. Under one with other names, or another order, the rows would be misread."""

import re
from collections.abc import Sequence

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.ingestion.parse.scanning import may_contain
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import Header
from cubemill.spec.names import format_list, loose_name

_PUNCTUATION = r"[\x00-/;-@\[-`{-~\x{feff}]*"  # all but the colon, which marks a label such as `Date:`
_STARTS_AS_NUMBER = r"\A\s*[-+]?[0-9]"
_PART_OF_A_NAME = r"[^0-9 ./:-]"  # a name that is searched for is not all digits
_COLUMNS_SEARCHED = 3
_NAMES_SEARCHED = 40
_LONGEST_NAME = 60


class RepeatedHeaders:
    """Finds headers among a table's rows. Only a row with a column's name in its first cells is a candidate."""

    def __init__(self, names: Sequence[str], header: Header) -> None:
        columns = {positions[0]: column for column, positions in header.positions.items()}
        self._names = {position: loose_name(name) for position, name in enumerate(names) if name}
        self._fields = {position: loose_name(column.field) for position, column in columns.items()}
        self._known = {*self._names.values(), *self._fields.values()} - {""}
        self._numeric = {position for position, column in columns.items() if column.type.is_numeric}
        self._temporal = {position for position, column in columns.items() if column.type.is_temporal}
        searched = list(self._names.values())[:_NAMES_SEARCHED] + list(self._fields.values())[:_NAMES_SEARCHED]
        self._pattern = _any_name_pattern(searched)

    def find(self, cells: Cells, distinct: Sequence[pl.Series]) -> list[int]:
        """The indexes of the rows that repeat the header, however it is written. Any other header fails the file."""
        candidates = self._candidates(cells, distinct)
        if not candidates:
            return []
        rows = pl.DataFrame({str(position): column for position, column in enumerate(cells.columns)}).fill_null("")
        rows = rows.with_columns(follows_gap=cells.rows.diff().fill_null(1) > 1).with_row_index()[candidates]
        distinct_rows = rows.group_by(rows.columns[1:], maintain_order=True).agg("index")
        repeats = []
        for *row, follows_gap, indexes in distinct_rows.rows():
            if self._is_same_header(row):
                repeats += indexes
            elif self._is_another_header(row, follows_gap):
                raise Invalid(
                    f"Row {cells.rows[indexes[0]]} is the header of another table "
                    f"({format_list(filter(None, row))}), whose rows would be read under the wrong names. "
                    "Send each table by itself, or delete that row"
                )
        return sorted(repeats)

    def _candidates(self, cells: Cells, distinct: Sequence[pl.Series]) -> list[int]:
        if self._pattern is None or len(self._names) < 2:  # in a single column, a name could as well be a value
            return []
        indexes: set[int] = set()
        for position in list(self._names)[:_COLUMNS_SEARCHED]:
            if not may_contain(distinct[position], _PART_OF_A_NAME):
                continue
            names = distinct[position].filter(distinct[position].str.contains(self._pattern))
            if len(names):
                indexes.update(cells.columns[position].is_in(names.implode()).arg_true())
        return sorted(indexes)

    def _is_same_header(self, row: Sequence[str]) -> bool:
        return all(
            loose_name(row[position]) in (name, self._fields.get(position)) for position, name in self._names.items()
        )

    def _is_another_header(self, row: Sequence[str], follows_gap: bool) -> bool:
        filled = {position: loose_name(cell) for position, cell in enumerate(row) if cell.strip()}
        if len(filled) < 2:
            return False
        named = {
            position
            for position, name in filled.items()
            if name in self._known and not name.isdigit() and ":" not in row[position]
        }
        first = min(self._names)
        has_number = any(
            re.match(_STARTS_AS_NUMBER, row[position]) and name not in self._known for position, name in filled.items()
        )
        if has_number:  # it is data, unless a name stands where the first number should, as in `id,2024`
            return first in named & self._numeric
        has_several_names = len({filled[position] for position in named}) > 1
        if has_several_names and len(named) * 2 > len(filled):
            return True
        has_words_for_numbers = not (self._numeric | self._temporal).isdisjoint(filled)
        return (has_several_names or first in named) and (follows_gap or has_words_for_numbers)


def _any_name_pattern(names: Sequence[str]) -> str | None:
    """A pattern for a cell that is one of these names, in any letter case and with any punctuation."""
    words = {name for name in names if 0 < len(name) <= _LONGEST_NAME and not name.isdigit()}
    if not words:
        return None
    alternatives = "|".join(sorted(_PUNCTUATION.join(word) for word in words))
    return rf"(?i)\A{_PUNCTUATION}(?:{alternatives}){_PUNCTUATION}\z"
