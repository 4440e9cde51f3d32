"""Making, altering and dropping the tables of a spec."""

import asyncpg

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.versions import alteration
from cubemill.store.db.pool import Connection, quote
from cubemill.transformer.datasets.aggregate_state import distinct_values_tables, main_table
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
    await _create_index(connection, spec)
    await _create_workings(connection, spec)


async def alter(connection: Connection, before: Spec, after: Spec) -> None:
    """Alters the table in place, so that grants and views survive. A derived dataset is left empty."""
    if after.plan:
        await _drop_workings(connection, before)
        await connection.execute(f"DELETE FROM {table(before.table)}")
    reindex = _index(before) != _index(after)
    if reindex:
        await connection.execute(f"DROP INDEX IF EXISTS {quote('ingestion', _index_name(before))}")

    change = alteration(_stored_columns(before), _stored_columns(after))
    dropped = [column.name for column in change.dropped if not await _must_stay(connection, before, column)]
    steps = [f"DROP COLUMN {quote(name)}" for name in dropped]
    steps += [f"ADD COLUMN IF NOT EXISTS {column_list([column])}" for column in change.added]
    for column in change.retyped:
        name = quote(column.name)
        steps.append(f"ALTER COLUMN {name} TYPE {column.type} USING {'NULL' if after.plan else name}::{column.type}")
    in_the_way = [*dropped, *(column.name for column in change.retyped)]
    tables = [table(after.table), *([superseded_table(after)] if after.unique_columns and not after.plan else [])]
    async with dependent_views.set_aside(connection, table(after.table), in_the_way):
        for name in tables if steps else ():
            await connection.execute(f"ALTER TABLE {name} {', '.join(steps)}")

    if reindex:
        await _create_index(connection, after)
    if after.plan:
        await _create_workings(connection, after)


async def drop(connection: Connection, spec: Spec) -> None:
    await _drop_workings(connection, spec)
    try:
        await connection.execute(f"DROP TABLE IF EXISTS {table(spec.table)}")
    except asyncpg.DependentObjectsStillExistError as error:
        raise Conflict(f"The {spec} cannot be deleted: {error.as_dict().get('detail')}") from None


async def has_rows(connection: Connection, spec: Spec) -> bool:
    return bool(await connection.fetchval(f"SELECT EXISTS (SELECT FROM {table(spec.table)})"))


async def _must_stay(connection: Connection, spec: Spec, column: Column) -> bool:
    """A view made with `SELECT *` reads the bookkeeping columns too, and must not break when one falls out of use."""
    is_bookkeeping = spec.plan is not None and column not in spec.columns
    return is_bookkeeping and bool(await dependent_views.reading(connection, table(spec.table), [column.name]))


def _stored_columns(spec: Spec) -> tuple[Column, ...]:
    if spec.plan is None:
        return spec.columns + PROVENANCE
    shown = {column.name for column in spec.columns}
    return spec.columns + tuple(column for column in main_table(spec).columns if column.name not in shown)


def _index_name(spec: Spec) -> str:
    return f"key {spec.id}"


def _index(spec: Spec) -> str | None:
    """An event without a key has no index: any would slow its loads by a tenth or more."""
    return index_of(spec).create_statement(quote(_index_name(spec))) if spec.unique_columns else None


async def _create_index(connection: Connection, spec: Spec) -> None:
    if statement := _index(spec):
        await connection.execute(statement)


async def _create_workings(connection: Connection, spec: Spec) -> None:
    if spec.plan:
        statements = LookupTables(spec).create_statements()
        for stats in distinct_values_tables(spec).values():
            statements.append(f"CREATE TABLE {stats.name} ({column_list(stats.columns)})")
            statements.append(stats.index.create_statement())
    else:
        # `COPY` has no constants, so a load says which file it is through these settings.
        statements = [
            f"ALTER TABLE {table(spec.table)} ALTER {each.name} SET DEFAULT cubemill.loading('{each.name}')"
            for each in PROVENANCE
        ]
        if spec.unique_columns:
            statements.append(f"CREATE TABLE {superseded_table(spec)} (LIKE {table(spec.table)}, _row bigint)")
    for statement in statements:
        await connection.execute(statement)


async def _drop_workings(connection: Connection, spec: Spec) -> None:
    query = "SELECT tablename FROM pg_tables WHERE schemaname = $1 AND starts_with(tablename, $2)"
    for row in await connection.fetch(query, INTERNAL_SCHEMA, f"{spec.id}_"):
        await connection.execute(f"DROP TABLE {quote(INTERNAL_SCHEMA, row['tablename'])}")
