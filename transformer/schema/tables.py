"""Creating, altering and dropping the tables of a spec."""

import asyncpg

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.versions import alteration
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.aggregate_state import distinct_values_tables, main_table, plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.schema import dependent_views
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
    await _create_index(connection, spec)
    await _create_internal_tables(connection, spec)


async def lock_to_alter(connection: Connection, before: Spec, after: Spec) -> None:
    """Locks readers out of the table if `alter` would."""
    has_new_index = _create_index_statement(before) != _create_index_statement(after)
    if has_new_index or _stored_columns(before) != _stored_columns(after):
        await connection.execute(f"LOCK {table(before.table)}")


async def alter(connection: Connection, before: Spec, after: Spec) -> None:
    """Alters the table in place, so that grants and views survive. A derived dataset is left empty."""
    if after.plan:
        await _drop_internal_tables(connection, before)
        await connection.execute(f"DELETE FROM {table(before.table)}")
    reindex = _create_index_statement(before) != _create_index_statement(after)
    if reindex:
        await connection.execute(f"DROP INDEX IF EXISTS {quote('ingestion', _index_name(before))}")
    await _alter_columns(connection, before, after)
    if reindex:
        await _create_index(connection, after)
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


async def _alter_columns(connection: Connection, before: Spec, after: Spec) -> None:
    change = alteration(_stored_columns(before), _stored_columns(after))
    dropped = [column.name for column in change.dropped if not await _must_stay(connection, before, column)]
    actions = [f"DROP COLUMN {quote(name)}" for name in dropped]
    actions += [f"ADD COLUMN IF NOT EXISTS {column_list([column])}" for column in change.added]
    for column in change.retyped:
        # A derived dataset is empty by now, and its old type may have no cast to the new one.
        value = "NULL" if after.plan else quote(column.name)
        actions.append(f"ALTER COLUMN {quote(column.name)} TYPE {column.type} USING {value}::{column.type}")
    if not actions:
        return

    table_names = [table(after.table)]
    if after.unique_columns and not after.plan:
        table_names.append(superseded_table(after))
    altered = dropped + [column.name for column in change.retyped]
    async with dependent_views.temporarily_dropped(connection, table(after.table), altered):
        for name in table_names:
            await connection.execute(f"ALTER TABLE {name} {', '.join(actions)}")


async def _must_stay(connection: Connection, spec: Spec, column: Column) -> bool:
    """Whether a column is a hidden count or sum that a view reads, as one made with `SELECT *` does."""
    is_hidden = spec.plan is not None and column not in spec.columns
    if not is_hidden:
        return False
    return bool(await dependent_views.views_reading(connection, table(spec.table), [column.name]))


def _stored_columns(spec: Spec) -> tuple[Column, ...]:
    if spec.plan is None:
        return spec.columns + PROVENANCE
    visible = {column.name for column in spec.columns}
    return spec.columns + tuple(column for column in main_table(spec).columns if column.name not in visible)


def _index_name(spec: Spec) -> str:
    return f"key {spec.id}"


def _create_index_statement(spec: Spec) -> str | None:
    """None means that the table has no index: any would slow the loads of an event without a key by a tenth or more."""
    if not spec.unique_columns:
        return None
    return index_of(spec).create_statement(quote(_index_name(spec)))


async def _create_index(connection: Connection, spec: Spec) -> None:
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
    """The statements that create a derived dataset's lookup tables and distinct-values tables."""
    statements = []
    for source in plan_of(dataset).sources:
        statements += LookupTables(dataset, source).create_statements()
    for distinct_values in distinct_values_tables(dataset):
        statements.append(f"CREATE TABLE {distinct_values.name} ({column_list(distinct_values.columns)})")
        statements.append(distinct_values.index.create_statement())
    return statements


def _load_setup(spec: Spec) -> list[str]:
    """The statements that prepare a table for files, and create its table of superseded rows."""
    # `COPY` cannot give a column a constant, so a load says which file it is through settings that the defaults read.
    statements = [
        f"ALTER TABLE {table(spec.table)} ALTER {column.name} SET DEFAULT cubemill.loading('{column.name}')"
        for column in PROVENANCE
    ]
    if spec.unique_columns:
        statements.append(f"CREATE TABLE {superseded_table(spec)} (LIKE {table(spec.table)}, _row bigint)")
    return statements


async def _drop_internal_tables(connection: Connection, spec: Spec) -> None:
    for name in await _internal_tables(connection, spec):
        await connection.execute(f"DROP TABLE {name}")


async def _internal_tables(connection: Connection, spec: Spec) -> list[str]:
    query = "SELECT tablename FROM pg_tables WHERE schemaname = $1 AND starts_with(tablename, $2)"
    rows = await connection.fetch(query, INTERNAL_SCHEMA, f"{spec.id}_")
    return [quote(INTERNAL_SCHEMA, row["tablename"]) for row in rows]
