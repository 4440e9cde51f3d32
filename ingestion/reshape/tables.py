"""Opening a file's tables, and applying the reshaping options to each in a fixed order."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import BinaryIO

import polars as pl

from cubemill.core.read_options import ReadOptions
from cubemill.core.serialization import as_cell, encode_json_text
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.base import Batch, Cells, ReadContext, Records, Table
from cubemill.ingestion.readers.headers import HeaderMismatch
from cubemill.ingestion.readers.tables import open_tables
from cubemill.ingestion.reshape.constants import with_constants
from cubemill.ingestion.reshape.fill_down import filled_down
from cubemill.ingestion.reshape.unpivot import unpivoted
from cubemill.ingestion.reshape.unread_figures import offer_unpivot
from cubemill.ingestion.reshape.word_map import mapped
from cubemill.spec.columns import Column
from cubemill.spec.read_options import check_reshaped_fields


@contextmanager
def open_reshaped(
    file_name: str,
    content: BinaryIO,
    columns: Sequence[Column],
    options: ReadOptions,
    settings: Settings,
    *,
    may_presume_keys: bool = False,
) -> Iterator[tuple[list[Table], ReadContext]]:
    """Like `open_tables`, but each table has been reshaped. With no columns, a spec is being inferred."""
    if columns:
        check_reshaped_fields(options, columns)
    may_presume_keys = may_presume_keys and not options.reshaped_fields()
    opened = open_tables(file_name, content, columns, options, settings, may_presume_keys=may_presume_keys)
    with ExitStack() as stack:
        try:
            tables, context = stack.enter_context(opened)
        except HeaderMismatch as mismatch:
            raise offer_unpivot(mismatch.names, columns, options) or mismatch from None
        if options.reshaped_fields():
            tables = [_reshaped(table, context) for table in tables]
        yield tables, context


def _reshaped(table: Table, context: ReadContext) -> Table:
    table = _as_cells(table)
    table = filled_down(table, context)
    table = unpivoted(table, context)
    table = with_constants(table, context)
    return mapped(table, context)


def _as_cells(table: Table) -> Table:
    """A table of JSON records as one of cells, with a column for each key."""
    if not table.has_records:
        return table

    def batches() -> Iterator[Batch]:
        for batch in table.batches():
            if isinstance(batch, Records):
                yield _cells_of(batch, table.names)

    return replace(table, batches=batches, has_records=False)


def _cells_of(batch: Records, keys: Sequence[str]) -> Cells:
    """A value that is no object becomes the row's surplus, for which the row is rejected."""
    records = [value if isinstance(value, dict) else {} for value in batch.values]
    columns = []
    exact = {}
    for position, key in enumerate(keys):
        values = [record.get(key) for record in records]
        columns.append(pl.Series([as_cell(value) for value in values], dtype=pl.String))
        exact[position] = pl.Series([not isinstance(value, str) for value in values], dtype=pl.Boolean)
    surplus = [None if isinstance(value, dict) else encode_json_text(value) for value in batch.values]
    return Cells(columns, pl.Series(batch.rows, dtype=pl.Int64), pl.Series(surplus, dtype=pl.String), exact)
