"""Getting files' rows into Postgres: straight into the spec's table where that is safe, else into a temporary one."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import asyncpg

from cubemill.spec.model import Spec
from cubemill.store.tracker.model import File
from cubemill.transformer.datasets.totals import Grouping, Totals, totalling
from cubemill.transformer.load.copy import AcceptedFiles, AcceptedRows, copy_rows
from cubemill.transformer.load.key_hashes import KeyHashes
from cubemill.transformer.schema.names import ROW_NUMBER_COLUMN, index_of, table
from cubemill.transformer.sql.fragments import Sql, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class StagedFile:
    """A file whose rows have been copied into Postgres."""

    pid: int
    position: int
    rows: Relation
    column_names: Sequence[str]  # those of the table's columns that the file has
    is_in_table: bool = False  # they are in the spec's own table, where none met a row with the same key
    totals: Totals | None = None  # of rows that are in the spec's table, for its datasets
    has_distinct_keys: bool = False  # False if that is not known


async def stage(temp: TempTables, spec: Spec, rows: AcceptedRows, grouping: Grouping | None) -> StagedFile:
    """Copies one file into the spec's own table, making the totals of `grouping`, or else into a temporary one.

    Most files bring only new keys, and the table's unique index proves that at no extra cost. A key that is stored
    already, or that the file repeats, ends the attempt; in a file that is sent again, the first row does.
    """
    if index_of(spec).is_key or not spec.unique_columns:
        with suppress(asyncpg.UniqueViolationError):
            async with temp.connection.transaction():
                return await _stage_in_table(temp, spec, rows, grouping)
    return await stage_apart(temp, spec, rows)


async def stage_apart(temp: TempTables, spec: Spec, rows: AcceptedRows) -> StagedFile:
    """Copies one file into a temporary table."""
    file = rows.file
    name = await _create_table(temp, spec)
    if spec.unique_columns and not rows.is_small:
        hashes = KeyHashes(spec.unique_columns)
        row_count = await copy_rows(temp.connection, rows, "pg_temp", name, spec.columns, hashes.add)
        has_distinct_keys = await asyncio.to_thread(hashes.are_distinct)
    else:
        row_count = await copy_rows(temp.connection, rows, "pg_temp", name, spec.columns)
        has_distinct_keys = False
    staged = Relation.named(f"pg_temp.{name}", row_count)
    return StagedFile(file.pid, file.position, staged, rows.names, has_distinct_keys=has_distinct_keys)


async def _stage_in_table(temp: TempTables, spec: Spec, rows: AcceptedRows, grouping: Grouping | None) -> StagedFile:
    totals = None
    if grouping is None:
        row_count = await copy_rows(temp.connection, rows, "ingestion", spec.table, spec.columns)
    else:
        with totalling(grouping) as batch_totals:
            row_count = await copy_rows(temp.connection, rows, "ingestion", spec.table, spec.columns, batch_totals.add)
            totals = await batch_totals.store(temp)
    own = _rows_of(rows.file, table(spec.table), row_count)
    if totals and not totals.complete:  # a refresh reads whole what it is given, so it must not be given the table
        copy = await temp.materialize(sql("SELECT * FROM {own} AS own", own=own.sql), Hint.BLOCK_RANGES)
        own = copy or own
    return StagedFile(rows.file.pid, rows.file.position, own, rows.names, is_in_table=True, totals=totals)


async def stage_together(
    temp: TempTables, accepted: AcceptedFiles, spec: Spec, files: Sequence[File]
) -> tuple[Relation, list[StagedFile]]:
    """Copies files into one temporary table, and gives all its rows and those of each file."""
    name = await _create_table(temp, spec)
    staged = []
    for file in files:
        async with accepted.open(spec, file) as rows:
            row_count = await copy_rows(temp.connection, rows, "pg_temp", name, spec.columns)
        staged.append(StagedFile(file.pid, file.position, _rows_of(file, f"pg_temp.{name}", row_count), rows.names))
    return Relation.named(f"pg_temp.{name}", sum(each.rows.count for each in staged)), staged


def of_files(files: Sequence[File]) -> Sql:
    """Whether a row came from one of these files, of which there must be at least one."""
    return sql("_file_id IN ({pids})", pids=join(", ", (parameter(str(file.pid), "bigint") for file in files)))


def _rows_of(file: File, table_name: str, row_count: int) -> Relation:
    query = sql("SELECT * FROM {table} WHERE {of_file}", table=table_name, of_file=of_files([file]))
    return Relation.subquery(query, row_count)


async def _create_table(temp: TempTables, spec: Spec) -> str:
    """If the spec has a key, `_row` numbers the rows in the order in which they are copied."""
    name = temp.new_name()
    columns = f"LIKE {table(spec.table)} INCLUDING DEFAULTS"
    if spec.unique_columns:
        columns += f", {ROW_NUMBER_COLUMN}"
    await temp.connection.execute(f"CREATE TEMP TABLE {name} ({columns}) ON COMMIT DROP")
    return name
