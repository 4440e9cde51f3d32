"""Headers below the first. The rows under one that has other names, or another order, would be misread."""

import re
from collections.abc import Sequence

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.headers import Header
from cubemill.spec.names import format_list, loose_name

_PUNCTUATION = r"[\x00-/;-@\[-`{-~\x{feff}]*"  # but for the colon, which marks a label: `Date:`
_FIGURE = r"\A\s*[-+]?[0-9]"
_COLUMNS_WATCHED = 3
_NAMES_WATCHED = 40


class LaterHeaders:
    """Only rows that have a column's name among their first cells are looked at."""

    def __init__(self, names: Sequence[str], header: Header) -> None:
        self._names = {at: loose_name(name) for at, name in enumerate(names) if name}
        self._fields = {each[0]: loose_name(column.field) for column, each in header.positions.items()}
        self._known = {*self._names.values(), *self._fields.values()} - {""}
        types = {each[0]: column.type for column, each in header.positions.items()}
        self._numeric = {at for at, type in types.items() if type.is_numeric}
        self._of_figures = self._numeric | {at for at, type in types.items() if type.is_temporal}
        watched = [*list(self._names.values())[:_NAMES_WATCHED], *list(self._fields.values())[:_NAMES_WATCHED]]
        words = {name for name in watched if 0 < len(name) <= 60 and not name.isdigit()}
        spelt = "|".join(sorted(_PUNCTUATION.join(word) for word in words))
        self._pattern = rf"(?i)\A{_PUNCTUATION}(?:{spelt}){_PUNCTUATION}\z" if words else None

    def repeats(self, cells: Cells, distinct: Sequence[pl.Series]) -> list[int]:
        """The rows that are the same header again, however it is spelt. Any other header fails the file."""
        if self._pattern is None or len(self._names) < 2:  # in a single column, a name could as well be a value
            return []
        suspects: set[int] = set()
        for at in list(self._names)[:_COLUMNS_WATCHED]:
            if len(names := distinct[at].filter(distinct[at].str.contains(self._pattern))):
                suspects.update(cells.columns[at].is_in(names.implode()).arg_true())
        if not suspects:
            return []
        rows = pl.DataFrame({str(at): column for at, column in enumerate(cells.columns)}).fill_null("")
        rows = rows.with_columns(follows_gap=cells.rows.diff().fill_null(1) > 1).with_row_index()[sorted(suspects)]
        repeats = []
        for *row, follows_gap, indexes in rows.group_by(rows.columns[1:], maintain_order=True).agg("index").rows():
            if all(loose_name(row[at]) in (name, self._fields.get(at)) for at, name in self._names.items()):
                repeats += indexes
            elif self._is_header(row, follows_gap):
                raise Invalid(
                    f"Row {cells.rows[indexes[0]]} is the header of another table "
                    f"({format_list(filter(None, row))}), whose rows would be read under the wrong names. "
                    "Send each table by itself, or delete that row"
                )
        return sorted(repeats)

    def _is_header(self, row: Sequence[str], follows_gap: bool) -> bool:
        filled = {at: loose_name(cell) for at, cell in enumerate(row) if cell.strip()}
        named = {at for at, name in filled.items() if name in self._known and not name.isdigit() and ":" not in row[at]}
        if len(filled) < 2:
            return False
        first, several = min(self._names), len({filled[at] for at in named}) > 1
        if any(re.match(_FIGURE, row[at]) and filled[at] not in self._known for at in filled):
            return first in named & self._numeric  # `id,2024`
        if several and len(named) * 2 > len(filled):
            return True
        return (several or first in named) and (follows_gap or not self._of_figures.isdisjoint(filled))
