"""The option `fill_down`: in the named fields, an empty cell repeats the one above it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.reshape.columns import is_filled, positions_of, with_batches


def filled_down(table: Table, context: ReadContext) -> Table:
    fields = context.options.fill_down or ()
    positions = [position for field in fields for position in positions_of(field, table, context)]
    if not positions:
        return table

    def fill(batches: Iterable[Cells]) -> Iterator[Cells]:
        above: dict[int, pl.DataFrame] = {}  # each column's last cell in the batch before
        for cells in batches:
            for position in positions:
                column = _cells_with_masks(cells, position)
                if position in above:
                    column = pl.concat([above[position], column])
                has_text = is_filled(column["text"])
                # A header that is repeated on each page is not a value for the rows below it.
                is_value = has_text & (column["text"].str.strip_chars() != table.names[position].strip())
                values = pl.when(is_value).then(pl.all()).forward_fill()
                above[position] = column.select(values.name.keep()).tail(1)
                column = column.select(pl.when(has_text).then(pl.all()).otherwise(values).name.keep())
                cells = _with_column(cells, position, column.tail(len(cells.rows)))
            yield cells

    return with_batches(table, fill)


def _cells_with_masks(cells: Cells, position: int) -> pl.DataFrame:
    """A cell that is repeated stays a number, or an error, if it was one."""
    unset = pl.repeat(False, len(cells.rows), eager=True)
    return pl.DataFrame(
        {
            "text": cells.columns[position],
            "exact": cells.exact.get(position, unset).fill_null(False),
            "error": cells.errors.get(position, unset).fill_null(False),
        }
    )


def _with_column(cells: Cells, position: int, column: pl.DataFrame) -> Cells:
    columns = list(cells.columns)
    columns[position] = column["text"]
    exact = {**cells.exact, position: column["exact"].fill_null(False)}
    errors = {**cells.errors, position: column["error"].fill_null(False)}
    added = {**cells.added, position: ~is_filled(cells.columns[position])}
    return replace(cells, columns=columns, exact=exact, errors=errors, added=added)
