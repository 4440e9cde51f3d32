"""Creating, altering and dropping the tables of a spec."""

import asyncpg

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.columns import Column
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.versions import alteration
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.aggregate_state import hidden_tables, main_table, plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.schema import search_indexes
from cubemill.transformer.schema.column_changes import alter_columns
from cubemill.transformer.schema.names import (
    INTERNAL_SCHEMA,
    PROVENANCE,
    column_list,
    index_of,
    superseded_table,
    table,
)


async def create(connection: Connection, spec: Spec) -> None:
    try:
        await connection.execute(f"CREATE TABLE {table(spec.table)} ({column_list(_stored_columns(spec))})")
    except (asyncpg.DuplicateTableError, asyncpg.DuplicateObjectError):
        raise Invalid(f"The table name ingestion.{spec.table} is already taken; choose another name") from None
    await _set_replica_identity(connection, table(spec.table))
    await create_index(connection, spec)
    await _create_internal_tables(connection, spec)


async def lock_to_alter(connection: Connection, before: Spec, after: Spec, change: FieldChange) -> None:
    """Locks readers out of the table if `alter` would."""
    has_new_columns = change.renamed or _stored_columns(before) != _stored_columns(after)
    if has_new_columns or _has_new_index(before, after, change):
        await connection.execute(f"LOCK {table(before.table)}")


async def alter(connection: Connection, before: Spec, after: Spec, change: FieldChange) -> None:
    """Alters the table in place, so that grants and views survive.

    A derived dataset is left empty, and a table that has a new key is left without its index.
    """
    if after.plan:
        await _drop_internal_tables(connection, before)
        await connection.execute(f"DELETE FROM {table(before.table)}")
    reindex = _has_new_index(before, after, change)
    if reindex:
        await connection.execute(f"DROP INDEX IF EXISTS {quote('ingestion', _index_name(before))}")
    altered = alteration(_stored_columns(before), _stored_columns(after), change)
    if altered.retyped or altered.renamed:
        await search_indexes.drop(connection, before)
    await alter_columns(connection, before, after, altered)
    if reindex and not change.has_new_key:
        await create_index(connection, after)
    if after.plan:
        await _create_internal_tables(connection, after)


async def drop(connection: Connection, spec: Spec) -> None:
    await _drop_internal_tables(connection, spec)
    try:
        await connection.execute(f"DROP TABLE IF EXISTS {table(spec.table)}")
    except asyncpg.DependentObjectsStillExistError as error:
        raise Conflict(f"The {spec} cannot be deleted: {error.as_dict().get('detail')}") from None


async def has_rows(connection: Connection, spec: Spec) -> bool:
    return bool(await connection.fetchval(f"SELECT EXISTS (SELECT FROM {table(spec.table)})"))


async def create_superseded_table(connection: Connection, spec: Spec) -> None:
    for statement in _superseded_setup(spec):
        await connection.execute(statement)
    await _set_replica_identity(connection, superseded_table(spec))


def _superseded_setup(spec: Spec) -> list[str]:
    name = superseded_table(spec)
    return [f"CREATE TABLE {name} (LIKE {table(spec.table)}, _row bigint)", _file_index_statement(name)]


def _has_new_index(before: Spec, after: Spec, change: FieldChange) -> bool:
    """Where names are swapped, the same statement may mean other columns."""
    return (
        change.has_new_key or bool(change.renamed) or _create_index_statement(before) != _create_index_statement(after)
    )


def _stored_columns(spec: Spec) -> tuple[Column, ...]:
    if spec.plan is None:
        return spec.columns + PROVENANCE
    visible = {column.name for column in spec.columns}
    return spec.columns + tuple(column for column in main_table(spec).columns if column.name not in visible)


def _index_name(spec: Spec) -> str:
    return f"key {spec.id}"


def _create_index_statement(spec: Spec) -> str | None:
    """None means that the table has no B-tree index, which would slow the loads of an event without a key."""
    if not spec.unique_columns:
        return None
    return index_of(spec).create_statement(quote(_index_name(spec)))


async def create_index(connection: Connection, spec: Spec) -> None:
    statement = _create_index_statement(spec)
    if statement:
        await connection.execute(statement)


async def _create_internal_tables(connection: Connection, spec: Spec) -> None:
    statements = _refresh_setup(spec) if spec.plan else _load_setup(spec)
    for statement in statements:
        await connection.execute(statement)
    for name in await _internal_tables(connection, spec):
        await _set_replica_identity(connection, name)


async def _set_replica_identity(connection: Connection, table_name: str) -> None:
    """Lets rows be updated and deleted under a publication. It costs nothing unless `wal_level` is `logical`."""
    await connection.execute(f"ALTER TABLE {table_name} REPLICA IDENTITY FULL")


def _refresh_setup(dataset: Spec) -> list[str]:
    """The statements that create a derived dataset's lookup tables and other hidden tables."""
    statements = []
    for source in plan_of(dataset).sources:
        statements += LookupTables(dataset, source).create_statements()
    for hidden in hidden_tables(dataset):
        statements.append(f"CREATE TABLE {hidden.name} ({column_list(hidden.columns)})")
        statements.append(hidden.index.create_statement())
    return statements


def _load_setup(spec: Spec) -> list[str]:
    """The statements that prepare a table for files, and create its table of superseded rows."""
    # `COPY` cannot give a column a constant, so a load says which file it is through settings that the defaults read.
    statements = [
        f"ALTER TABLE {table(spec.table)} ALTER {column.name} SET DEFAULT cubemill.loading('{column.name}')"
        for column in PROVENANCE
    ]
    statements.append(_file_index_statement(table(spec.table)))
    if spec.unique_columns:
        statements += _superseded_setup(spec)
    return statements


def _file_index_statement(table_name: str) -> str:
    """A BRIN index, by which a file's rows are found. It costs a load little, as autovacuum fills it in afterwards."""
    return f"CREATE INDEX ON {table_name} USING brin (_file_id int8_minmax_multi_ops) WITH (autosummarize)"


async def _drop_internal_tables(connection: Connection, spec: Spec) -> None:
    for name in await _internal_tables(connection, spec):
        await connection.execute(f"DROP TABLE {name}")


async def _internal_tables(connection: Connection, spec: Spec) -> list[str]:
    query = "SELECT tablename FROM pg_tables WHERE schemaname = $1 AND starts_with(tablename, $2)"
    rows = await connection.fetch(query, INTERNAL_SCHEMA, f"{spec.id}_")
    return [quote(INTERNAL_SCHEMA, row["tablename"]) for row in rows]
