"""From a grid of cells, such as a sheet or a table on a page, to a `Table` below its header."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import polars as pl

from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers, title_notes
from cubemill.ingestion.readers.frames import BATCH_CELLS


def grid_of(rows: Sequence[Sequence[str | None]]) -> Cells:
    """Short rows are filled out with empty cells."""
    return Cells([pl.Series(column, dtype=pl.String) for column in zip_longest(*rows)], row_numbers(1, len(rows)))


def tables_in(grid: Cells, context: ReadContext, sheet: str | None) -> list[Table]:
    """The grid's table, or none if it is empty. The grid starts at row 1."""
    options, height = context.options, len(grid.rows)
    if not grid.columns:
        return []
    if options.header_row == 0:
        header_row, names = 0, [column.field for column in context.matcher.columns]
        names = names or [f"column_{at + 1}" for at in range(len(grid.columns))]
        names += [""] * (len(grid.columns) - len(names))
    elif found := context.matcher.find([[column[at] or "" for column in grid.columns]] for at in range(height)):
        header_row, names = found
    else:
        return []
    missing = [pl.repeat(None, height, dtype=pl.String, eager=True)] * (len(names) - len(grid.columns))
    step = max(1, BATCH_CELLS // len(names))

    def batches() -> Iterator[Cells]:
        for start in range((options.data_row or header_row + 1) - 1, height, step):
            yield Cells(
                [column.slice(start, step) for column in (*grid.columns, *missing)],
                grid.rows.slice(start, step),
                exact={at: mask.slice(start, step) for at, mask in grid.exact.items()},
                errors={at: mask.slice(start, step) for at, mask in grid.errors.items()},
            )

    return [Table(names, batches, sheet=sheet, notes=title_notes(header_row))]


def numbered_tables(grids: Sequence[Sequence[Sequence[str | None]]], context: ReadContext) -> list[Table]:
    """The tables of a document. To the option `sheet` they are 1, 2 and so on."""
    return [
        table
        for number, rows in enumerate(grids, start=1)
        for table in tables_in(grid_of(rows), context, str(number) if len(grids) > 1 else None)
    ]
