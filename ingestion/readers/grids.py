"""Finding the header in a grid of cells, such as a sheet or a table on a page, and making a `Table` of the rest."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import polars as pl

from cubemill.ingestion.readers.base import Cells, ReadContext, Table, numbered_names, row_numbers, title_notes
from cubemill.ingestion.readers.frames import BATCH_CELLS
from cubemill.ingestion.readers.headers import FoundHeader


def tables_in_grid(grid: Cells, context: ReadContext, sheet: str | None) -> list[Table]:
    """The grid's table, or none if the grid is empty. The grid starts at row 1."""
    if not grid.columns:
        return []
    found = _find_header(grid, context)
    if found is None:
        return []
    header_row, names, top_rows = found
    first_row = context.options.data_row or header_row + 1
    height = len(grid.rows)
    padding = [pl.repeat(None, height, dtype=pl.String, eager=True)] * (len(names) - len(grid.columns))
    batch_size = max(1, BATCH_CELLS // len(names))

    def batches() -> Iterator[Cells]:
        for start in range(first_row - 1, height, batch_size):
            yield Cells(
                [column.slice(start, batch_size) for column in (*grid.columns, *padding)],
                grid.rows.slice(start, batch_size),
                exact={position: mask.slice(start, batch_size) for position, mask in grid.exact.items()},
                errors={position: mask.slice(start, batch_size) for position, mask in grid.errors.items()},
            )

    return [Table(names, batches, sheet=sheet, notes=title_notes(header_row, names), top_rows=top_rows)]


def numbered_tables(grids: Sequence[Sequence[Sequence[str | None]]], context: ReadContext) -> list[Table]:
    """The tables of a web page or PDF. If there are several, the option `sheet` names them 1, 2 and so on."""
    tables = []
    for number, rows in enumerate(grids, start=1):
        sheet = str(number) if len(grids) > 1 else None
        tables += tables_in_grid(_grid_of(rows), context, sheet)
    return tables


def _grid_of(rows: Sequence[Sequence[str | None]]) -> Cells:
    """Turns rows into columns, padding short rows with empty cells."""
    return Cells([pl.Series(column, dtype=pl.String) for column in zip_longest(*rows)], row_numbers(1, len(rows)))


def _find_header(grid: Cells, context: ReadContext) -> FoundHeader[list[str]] | None:
    """The header's row number and names. With `header_row=0`, the names are the spec's fields."""
    width = len(grid.columns)
    if context.options.header_row == 0:
        names = [column.field for column in context.matcher.columns] or numbered_names(width)
        return FoundHeader(0, names + [""] * (width - len(names)), ())
    rows = ([column[index] or "" for column in grid.columns] for index in range(len(grid.rows)))
    return context.matcher.find([row] for row in rows)
