"""Totalling a large file's rows in Polars while they are copied, so that a refresh need not read them from Postgres."""

import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import polars as pl

from cubemill.spec.columns import Column, Type
from cubemill.store.db.sql import rows_affected
from cubemill.store.files import csv_format
from cubemill.transformer import thresholds
from cubemill.transformer.schema.names import column_list
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

# Batches are grouped once so many bytes of them wait. Totals go to disk once they are a quarter as large.
_HELD_BYTES = 16 << 20


@dataclass(frozen=True)
class Grouping:
    """All that a source's datasets need of its rows: the values of some columns, and the totals of others."""

    columns: Sequence[Column]
    totalled: Sequence[str]  # the names of integer columns
    subsets: Collection[frozenset[str]]  # the names of the columns that are enough for some of the datasets

    @property
    def names(self) -> frozenset[str]:
        return frozenset(column.name for column in self.columns)

    def count_name(self, column_name: str) -> str:
        return f"_file_count_{self.totalled.index(column_name)}"

    def sum_name(self, column_name: str) -> str:
        return f"_file_sum_{self.totalled.index(column_name)}"


@dataclass(frozen=True)
class Totals:
    """Rows with some of a grouping's columns, its counts and sums, and `_rows`. A group may be spread over several."""

    grouping: Grouping
    by_columns: Mapping[frozenset[str], Relation]  # by all the columns, or else by any of the subsets

    @property
    def complete(self) -> Relation | None:
        """The totals by all the columns. Without them, some datasets need the rows themselves."""
        return self.by_columns.get(self.grouping.names)


class BatchTotals:
    """Totals the batches that it is given. Decimals, times and JSON are grouped by their text, so no digit is lost."""

    def __init__(self, grouping: Grouping, files: ExitStack) -> None:
        self._grouping = grouping
        self._files = files
        self._contents: dict[frozenset[str], IO[bytes]] = {}  # the totals so far, as CSV
        self._has_chosen = False  # the sets of columns to total by
        self._held: list[pl.DataFrame] = []
        self._held_bytes = 0.0
        self._wide_sums: set[str] = set()  # the names of those that have passed 64 bits
        self._totals = {"_rows": pl.len()}
        for name in grouping.totalled:
            values = pl.col(name)
            self._totals[grouping.count_name(name)] = values.count()
            self._totals[grouping.sum_name(name)] = pl.when(values.count() > 0).then(values.cast(pl.Int128).sum())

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
        """Copies the totals into temporary tables. Postgres adds up a `bigint` much faster than a `numeric`."""
        await asyncio.to_thread(self._total_held)
        totals = [Column(name, name, Type.NUMBER if name in self._wide_sums else Type.INTEGER) for name in self._totals]
        stored = {}
        for names, content in self._contents.items():
            name = temp.new_name()
            columns = [*self._columns(names), *totals]
            await temp.connection.execute(f"CREATE TEMP TABLE {name} ({column_list(columns)}) ON COMMIT DROP")
            content.seek(0)
            tag = await temp.connection.copy_to_table(name, schema_name="pg_temp", source=content, format="csv")
            stored[names] = Relation.named(f"pg_temp.{name}", rows_affected(tag))
        return Totals(self._grouping, stored)

    def _total_held(self) -> None:
        if not self._held:
            return
        rows = pl.concat(self._held)
        self._held = []
        self._held_bytes = 0
        if self._has_chosen:
            totalled = {names: self._total(rows, names) for names in self._contents}
        else:
            totalled = self._first_totals(rows)
            self._has_chosen = True
        for names, totals in totalled.items():
            for name in map(self._grouping.sum_name, self._grouping.totalled):
                if totals[name].cast(pl.Int64, strict=False).null_count() > totals[name].null_count():
                    self._wide_sums.add(name)
            self._content(names).write(csv_format.encode(totals))

    def _first_totals(self, rows: pl.DataFrame) -> dict[frozenset[str], pl.DataFrame]:
        """The finest totals that are far fewer than the rows. Postgres makes the coarser ones from those."""
        chosen: dict[frozenset[str], pl.DataFrame] = {}
        for names in sorted({self._grouping.names, *self._grouping.subsets}, key=len, reverse=True):
            if any(columns >= names for columns in chosen):
                continue
            totals = self._total(rows, names)
            if totals.height <= rows.height * thresholds.TOTALS_BELOW_SHARE:
                chosen[names] = totals
        return chosen

    def _total(self, rows: pl.DataFrame, names: frozenset[str]) -> pl.DataFrame:
        groups = [column.name for column in self._columns(names)]
        if not groups:
            return rows.select(**self._totals)
        return rows.lazy().group_by(groups).agg(**self._totals).collect()

    def _columns(self, names: frozenset[str]) -> list[Column]:
        return [column for column in self._grouping.columns if column.name in names]

    def _content(self, names: frozenset[str]) -> IO[bytes]:
        if names not in self._contents:
            self._contents[names] = self._files.enter_context(SpooledTemporaryFile(_HELD_BYTES // 4))  # noqa: SIM115
        return self._contents[names]


@contextmanager
def totalling(grouping: Grouping) -> Iterator[BatchTotals]:
    with ExitStack() as files:
        yield BatchTotals(grouping, files)
