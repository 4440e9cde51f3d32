"""What the reshaping steps share: finding a field's column, and changing a table batch by batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import polars as pl

from cubemill.ingestion.readers.base import Batch, Cells, ReadContext, Table
from cubemill.spec.names import loose_name, sql_name


def positions_of(field: str, table: Table, context: ReadContext) -> list[int]:
    """The positions of the table's columns that hold a field. While a spec is inferred, headers are the fields."""
    if not context.matcher.columns:
        return [position for position, name in enumerate(table.names) if loose_name(name) == loose_name(field)]
    by_column = context.matcher.column_positions(table.names)
    return next((positions for column, positions in by_column.items() if column.name == sql_name(field)), [])


def with_batches(table: Table, change: Callable[[Iterable[Cells]], Iterable[Cells]]) -> Table:
    """The table with `change` applied to each pass over it. Empty rows are dropped first, so that none is filled."""

    def batches() -> Iterator[Batch]:
        yield from change(filled_rows(batch) for batch in table.batches() if isinstance(batch, Cells))

    return replace(table, batches=batches)


def named_width(table: Table) -> int:
    """How many columns the table has, up to the last one that has a header."""
    return max(position for position, name in enumerate(table.names) if name.strip()) + 1


def is_filled(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() != "").fill_null(False)


def filled_rows(cells: Cells) -> Cells:
    """The rows that have any cell that is not blank."""
    keep = is_filled(cells.columns[0])
    for column in (*cells.columns[1:], cells.surplus):
        if keep.all():
            return cells
        if column is not None:
            keep |= is_filled(column)
    return cells.filter(keep)
