"""Trying a load for a dry run: the real merge and questions, on temporary copies of the rows that it would touch."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cubemill.spec.catalog import UNREGISTERED, Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.row_scope import ScopePlan
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote, quote_all
from cubemill.store.files import csv_format
from cubemill.store.tracker.model import File, KeyCounts
from cubemill.transformer.datasets.affected_rows import AffectedRows
from cubemill.transformer.datasets.restatement import count_restated
from cubemill.transformer.load.merge import KeyedMerge, same_key
from cubemill.transformer.load.outside_scope import REPLACEMENT_REFUSED, check_stays_inside
from cubemill.transformer.load.questions import Incoming, ask_before_losing, ask_before_restating
from cubemill.transformer.load.staging import StagedFile, of_files
from cubemill.transformer.schema.names import (
    PROVENANCE,
    ROW_NUMBER_COLUMN,
    column_list,
    index_of,
    stored_names,
    superseded_table,
    table,
)
from cubemill.transformer.sql.fragments import Fragment, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

_NO_PID = 0
_LAST_POSITION = 2**62
_MOST_SHOWN = 20  # repeated keys, and rows of each


@dataclass(frozen=True, kw_only=True)
class TriedFile:
    spec: Spec  # with any columns that the file would add
    incoming: Incoming
    rows: Iterator[pl.DataFrame]  # the accepted rows as text; it blocks
    replaced: Sequence[File]
    position: int | None  # the place in the load order that it would inherit
    scope_plan: ScopePlan | None  # its sender's


@dataclass(frozen=True)
class TriedKeys:
    counts: KeyCounts
    # The first keys that the file has more than once, by field, with the indexes of their rows among the accepted ones.
    repeated: list[tuple[dict[str, object], list[int]]]
    restated: int | None  # for a dimension, the loaded rows that it would move


async def try_load(connection: Connection, catalog: Catalog, file: TriedFile) -> TriedKeys | None:
    """Raises what the load would ask. It takes no lock but a reader's, and writes only temporary tables."""
    spec = file.spec
    async with connection.transaction(isolation="repeatable_read"):
        temp = TempTables(connection)
        if not spec.unique_columns:
            incoming = {_NO_PID: file.incoming}
            await ask_before_losing(
                temp, catalog, spec, incoming, file.replaced, {}, table(spec.table), superseded_table(spec)
            )
            return None

        loaded = [old for old in file.replaced if old.is_loaded]
        staged = await _stage(temp, file)
        current = await _create_table(temp, spec)
        superseded = await _create_table(temp, spec, "_row bigint")
        stored = catalog.specs[spec.id]
        if spec.id != UNREGISTERED:
            await _copy_current(temp, stored, staged, loaded, into=current)
        await temp.connection.execute(replace(index_of(spec), table=current).create_statement())
        if loaded or file.position or file.incoming.original_pid:
            await _copy_superseded(temp, stored, current, into=superseded)

        merge = KeyedMerge(temp, spec, current, superseded)
        await merge.remove(loaded)
        delta = await merge.add(staged)
        if file.scope_plan and loaded:
            await check_stays_inside(connection, file.scope_plan, delta, REPLACEMENT_REFUSED)
        incoming = {staged.pid: file.incoming}
        await ask_before_losing(temp, catalog, spec, incoming, file.replaced, merge.outcomes, current, superseded)
        counts = merge.outcomes[staged.pid].counts
        repeated = await _repeated_keys(temp, spec, staged) if counts.repeated else []
        restated = None
        if spec.kind is Kind.DIMENSION:
            restated = await count_restated(temp, AffectedRows(temp, spec, current, delta), catalog)
            if not file.replaced:
                ask_before_restating(spec, file.incoming, staged.column_names, restated)
        return TriedKeys(counts, repeated, restated)


async def _create_table(temp: TempTables, spec: Spec, *more_columns: str) -> str:
    name = f"pg_temp.{temp.new_name()}"
    columns = ", ".join([column_list(spec.columns + PROVENANCE), *more_columns])
    await temp.connection.execute(f"CREATE TABLE {name} ({columns}) ON COMMIT DROP")
    return name


async def _stage(temp: TempTables, file: TriedFile) -> StagedFile:
    """A replacement's rows carry the pid of a file whose position it would take, so that they rank as they would."""
    pid = next((old.pid for old in file.replaced if old.position == file.position), _NO_PID)
    name = await _create_table(temp, file.spec, ROW_NUMBER_COLUMN)
    await temp.connection.execute(f"ALTER TABLE {name} ALTER _file_id SET DEFAULT {pid:d}")
    schema_name, table_name = name.split(".")
    column_names: list[str] = []
    while True:
        batch = await asyncio.to_thread(next, file.rows, None)
        if batch is None:
            break
        column_names = batch.columns
        content = memoryview(await asyncio.to_thread(csv_format.encode, batch))
        await temp.connection.copy_to_table(
            table_name, schema_name=schema_name, columns=column_names, source=content, format="csv"
        )
    return StagedFile(pid, file.position or _LAST_POSITION, Relation.named(name, file.incoming.accepted), column_names)


async def _copy_current(temp: TempTables, spec: Spec, staged: StagedFile, removed: Sequence[File], into: str) -> None:
    """Copies the rows that the load would take out. A dimension is copied whole, as datasets join to all of it."""
    if spec.kind is Kind.DIMENSION:
        await _copy(temp, spec, table(spec.table), "true", into)
        return
    wanted: Fragment = index_of(spec).matches_any(staged.rows)
    if removed:
        await _copy(temp, spec, table(spec.table), of_files(removed), into)
        wanted = sql("{matches} AND NOT {removed}", matches=wanted, removed=of_files(removed))
    await _copy(temp, spec, table(spec.table), wanted, into, hint=Hint.INDEX_SEARCH)


async def _copy_superseded(temp: TempTables, spec: Spec, current: str, into: str) -> None:
    wanted = sql(
        "EXISTS (SELECT FROM {current} AS c WHERE {same_key})", current=current, same_key=same_key(spec, "r", "c")
    )
    await _copy(temp, spec, superseded_table(spec), wanted, into, more_columns=["_row"])


async def _copy(
    temp: TempTables,
    spec: Spec,
    source: str,
    wanted: Fragment,
    into: str,
    *,
    more_columns: Sequence[str] = (),
    hint: Hint = Hint.HASH,
) -> None:
    columns = quote_all([*stored_names(spec), *more_columns])
    insert = "INSERT INTO {into} ({columns}) SELECT {columns} FROM {source} AS r WHERE {wanted}"
    await temp.execute(sql(insert, into=into, columns=columns, source=source, wanted=wanted), hint)


async def _repeated_keys(temp: TempTables, spec: Spec, staged: StagedFile) -> list[tuple[dict[str, object], list[int]]]:
    """Of a key with very many rows it gives the last ones, which include the one that wins."""
    query = sql(
        """SELECT to_jsonb(k) - '_row', _row FROM (
               SELECT {key}, (array_agg(_row - 1 ORDER BY _row DESC))[:{most}] AS _row FROM {rows} AS r
               GROUP BY {key} HAVING count(*) > 1
               ORDER BY min(r._row) LIMIT {most}
           ) AS k""",
        key=", ".join(quote(column.name) for column in spec.unique_columns),
        most=str(_MOST_SHOWN),
        rows=staged.rows.sql,
    )
    return [
        ({column.field: key[column.name] for column in spec.unique_columns}, indexes[::-1])
        for key, indexes in await temp.fetch(query, Hint.SORT)
    ]
