"""Getting files' rows into Postgres: straight into the spec's table where that is safe, else into a temporary one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import asyncpg

from cubemill.spec.model import Spec
from cubemill.store.tracker.model import File
from cubemill.transformer.load.copy import AcceptedFiles, AcceptedRows, copy_rows
from cubemill.transformer.schema.names import index_of, table
from cubemill.transformer.sql.fragments import Sql, join, parameter, sql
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


async def stage(temp: TempTables, spec: Spec, rows: AcceptedRows, *, may_be_direct: bool) -> StagedFile:
    """Copies one file. With `may_be_direct`, it tries the spec's own table first.

    Most files bring only new keys, and the table's unique index proves that at no extra cost. A key that is stored
    already, or that the file repeats, ends the attempt; in a file that is sent again, the first row does.
    """
    file = rows.file
    if may_be_direct and (index_of(spec).is_key or not spec.unique_columns):
        with suppress(asyncpg.UniqueViolationError):
            async with temp.connection.transaction():
                row_count = await copy_rows(temp.connection, rows, "ingestion", spec.table, spec.columns)
            own = _rows_of(file, table(spec.table), row_count)
            return StagedFile(file.pid, file.position, own, rows.names, is_in_table=True)
    name = await _create_table(temp, spec)
    row_count = await copy_rows(temp.connection, rows, "pg_temp", name, spec.columns)
    return StagedFile(file.pid, file.position, Relation.named(f"pg_temp.{name}", row_count), rows.names)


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
        columns += ", _row bigint GENERATED ALWAYS AS IDENTITY (CACHE 10000)"
    await temp.connection.execute(f"CREATE TEMP TABLE {name} ({columns}) ON COMMIT DROP")
    return name
