"""The options `values` and `cells`: a field that the file has no column for gets one value in every row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.readers.joined_headers import JoinedName
from cubemill.ingestion.reshape.columns import named_width, positions_of, with_batches
from cubemill.spec.names import loose_name


class _Constant(NamedTuple):
    text: str | None
    is_exact: bool = False  # whether it was given as a JSON number, whose point is certainly the decimal mark


def with_constants(table: Table, context: ReadContext) -> Table:
    """A field in both options takes its `values` entry, so that an upload can override the spec's `cells`."""
    options = context.options
    constants = {
        field: _Constant(as_cell(value), is_exact=isinstance(value, float))
        for field, value in (options.values or {}).items()
        if not positions_of(field, table, context)
    }
    for field, reference in (options.cells or {}).items():
        if field not in constants and not positions_of(field, table, context):
            constants[field] = _Constant(_title_cell(table, reference, field, context))
    if not constants:
        return table
    width = len(table.names)
    # The new columns go after the last name: a cell beyond that is no field's, and must remain surplus.
    start = named_width(table)

    def add(batches: Iterable[Cells]) -> Iterator[Cells]:
        for cells in batches:
            height = len(cells.rows)
            widened = cells.select([*range(start), *[None] * len(constants), *range(start, width)])
            columns = list(widened.columns)
            exact = dict(widened.exact)
            added = dict(widened.added)
            for position, constant in enumerate(constants.values(), start):
                columns[position] = pl.repeat(constant.text, height, dtype=pl.String, eager=True)
                added[position] = pl.repeat(True, height, eager=True)
                if constant.is_exact:
                    exact[position] = pl.repeat(True, height, eager=True)
            yield replace(widened, columns=columns, exact=exact, added=added)

    names = [*table.names[:start], *constants, *table.names[start:]]
    return replace(with_batches(table, add), names=names, added_positions=range(start, start + len(constants)))


def _is_column_name(text: str, row: int, table: Table, context: ReadContext) -> bool:
    """Whether a cell heads a column, as it may if a title row is missing. `July 2025` above the days is a title."""
    if row == len(table.top_rows):
        return True
    first_name = table.names[0]
    header_height = first_name.row_count if isinstance(first_name, JoinedName) else 1
    return row > len(table.top_rows) - header_height and bool(context.matcher.column_positions([text]))


def _title_cell(table: Table, reference: str, field: str, context: ReadContext) -> str:
    """The text of a cell such as `B2`, less the field's own name where it is written as `Block: Haveli`."""
    letters, digits = re.split(r"(?<=[A-Z])(?=[0-9])", reference.upper())
    column = 0
    for letter in letters:
        column = column * 26 + ord(letter) - ord("A") + 1
    row = int(digits)
    place = f"{table.label}, cell {reference}" if table.label else f"Cell {reference}"
    if row > len(table.top_rows):
        raise Invalid(f"{place} should hold the {field}, but is not above the table. Check the rows above the header")
    cells = table.top_rows[row - 1]
    text = cells[column - 1].strip() if column <= len(cells) else ""
    if text and _is_column_name(text, row, table, context):
        raise Invalid(f"{place} should hold the {field}, but is the header '{text}'. Check the rows above the header")
    label, colon, rest = text.partition(":")
    if colon and loose_name(label) == loose_name(field):
        text = rest.strip()
    if not text:
        raise Invalid(f"{place} should hold the {field}, but is empty. Fill it in, and send the file again")
    return text
