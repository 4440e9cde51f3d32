"""Totalling a large file's rows in Polars while they are copied, so that a refresh need not read them from Postgres."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import polars as pl

from cubemill.spec.columns import Column, Type
from cubemill.store.db.sql import rows_affected
from cubemill.store.files import csv_format
from cubemill.transformer.schema.names import column_list
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

# Batches are grouped once so many bytes of them wait, and their totals go to disk once they are as large.
_HELD_BYTES = 16 << 20


@dataclass(frozen=True)
class Grouping:
    """All that a source's datasets need of its rows: the values of some columns, and the totals of others."""

    columns: Sequence[Column]
    totalled: Sequence[str]  # the names of integer columns

    def count_name(self, column_name: str) -> str:
        return f"_file_count_{self.totalled.index(column_name)}"

    def sum_name(self, column_name: str) -> str:
        return f"_file_sum_{self.totalled.index(column_name)}"


@dataclass(frozen=True)
class Totals:
    """Rows with a grouping's columns, counts and sums, and `_rows`. One group may be spread over several of them."""

    grouping: Grouping
    rows: Relation


class BatchTotals:
    """Totals the batches that it is given. Decimals, times and JSON are grouped by their text, so no digit is lost."""

    def __init__(self, grouping: Grouping, content: IO[bytes]) -> None:
        self._grouping = grouping
        self._content = content  # the totals so far, as CSV
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0.0
        self._totals = [(Column("_rows", "_rows", Type.INTEGER), pl.len())]
        for name in grouping.totalled:
            values = pl.col(name)
            exact_sum = values.cast(pl.Int128).sum()
            self._totals += [
                (Column(name, grouping.count_name(name), Type.INTEGER), values.count()),
                (Column(name, grouping.sum_name(name), Type.NUMBER), pl.when(values.count() > 0).then(exact_sum)),
            ]

    def add(self, batch: pl.DataFrame) -> None:
        """It blocks. A column that the batch lacks is null."""
        names = dict.fromkeys([*(column.name for column in self._grouping.columns), *self._grouping.totalled])
        absent = {name: pl.lit(None, pl.Int64) for name in names if name not in batch.columns}
        needed = batch.with_columns(**absent).select(list(names) or batch.columns[:1])
        self._held.append(needed)
        self._held_bytes += needed.estimated_size()
        if self._held_bytes > _HELD_BYTES:
            self._total_held()

    async def store(self, temp: TempTables) -> Totals:
        """Copies the totals into a temporary table."""
        await asyncio.to_thread(self._total_held)
        name = temp.new_name()
        columns = [*self._grouping.columns, *(column for column, _ in self._totals)]
        await temp.connection.execute(f"CREATE TEMP TABLE {name} ({column_list(columns)}) ON COMMIT DROP")
        self._content.seek(0)
        tag = await temp.connection.copy_to_table(name, schema_name="pg_temp", source=self._content, format="csv")
        return Totals(self._grouping, Relation.named(f"pg_temp.{name}", rows_affected(tag)))

    def _total_held(self) -> None:
        if not self._held:
            return
        rows = pl.concat(self._held).lazy()
        self._held = []
        self._held_bytes = 0
        groups = [column.name for column in self._grouping.columns]
        totals = {column.name: total for column, total in self._totals}
        totalled = rows.group_by(groups).agg(**totals) if groups else rows.select(**totals)
        self._content.write(csv_format.encode(totalled.collect()))


@contextmanager
def totalling(grouping: Grouping) -> Iterator[BatchTotals]:
    with SpooledTemporaryFile(_HELD_BYTES) as content:
        yield BatchTotals(grouping, content)
