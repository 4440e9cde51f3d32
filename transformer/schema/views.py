"""The view of each spec in the schema `events`, `dimensions` or `datasets`, which has only its declared columns.

A view is Cubemill's own if its query calls the table `made_by_cubemill`. That mark survives a dump and a restore, and
whatever lacks it is never touched.
"""

import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Literal

import asyncpg
from msgspec import Struct

from cubemill.core.errors import Conflict, Invalid, Unavailable, concerning
from cubemill.spec.columns import Type
from cubemill.spec.following import Changes
from cubemill.spec.model import Spec
from cubemill.spec.names import sql_name
from cubemill.spec.registry import CatalogCache
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, quote, row_as
from cubemill.transformer.schema import comments, dependent_views
from cubemill.transformer.schema.column_changes import rename_columns
from cubemill.transformer.schema.names import table

log = logging.getLogger(__name__)
SQL = named_queries(__file__)

_MARK = "made_by_cubemill"


class _State(Struct, frozen=True):
    """What has the name of a spec's view, and whether Cubemill may make one there."""

    holder: Literal["cubemill", "other"] | None
    has_schema: bool
    may_create: bool

    @property
    def is_maintained(self) -> bool:
        return self.holder == "cubemill" and self.may_create


def schema_of(spec: Spec) -> str:
    return f"{spec.kind}s"


def view_of(spec: Spec) -> str:
    """The quoted name of a spec's view."""
    return quote(schema_of(spec), spec.table)


async def has_view(connection: Connection, spec: Spec) -> bool:
    """Whether `view_of(spec)` exists and is Cubemill's own."""
    return (await _state(connection, spec)).holder == "cubemill"


async def notes_on_view(connection: Connection, spec: Spec) -> list[str]:
    """Tells a spec's author if it has no view, or one that cannot follow it, and what to do."""
    state = await _state(connection, spec)
    name = f"{schema_of(spec)}.{spec.table}"
    if state.holder == "other":
        return [
            f"The {spec} has no view, as {name} exists and Cubemill did not make it. Read ingestion.{spec.table}, "
            f"or rename {name} and restart Cubemill."
        ]
    if not state.may_create:
        return [
            f"Cubemill's database role may not create the view {name}. Read ingestion.{spec.table}, or grant the role "
            f"USAGE and CREATE on a schema called {schema_of(spec)} and restart Cubemill."
        ]
    return []


async def create(connection: Connection, spec: Spec) -> None:
    """Makes the view of a spec that has none, if it can, and gives table and view their comments."""
    statement = _create_statement(spec)
    state = await _state(connection, spec)
    await comments.update(connection, table(spec.table), spec, spec)
    if state.holder or not state.may_create:
        return
    if not state.has_schema:
        await connection.execute(f"CREATE SCHEMA {quote(schema_of(spec))}")
    await connection.execute(statement)
    await comments.update(connection, view_of(spec), spec, spec)


async def create_missing(database: Database, catalogs: CatalogCache) -> None:
    """Makes the views that specs lack, as the service starts. One that cannot be made is logged, and stops nothing."""
    async with database.connection() as connection:
        catalog = await catalogs.current(connection)
        spec_ids = [spec.id for spec in catalog.specs.values() if not await has_view(connection, spec)]
    for spec_id in spec_ids:
        try:
            async with database.transaction() as connection:
                await connection.execute("SET LOCAL lock_timeout = '2s'")
                await locks.take(connection, Lock.SPECS)
                spec = (await catalogs.current(connection)).specs.get(spec_id)
                if spec:
                    await create(connection, spec)
                    for note in await notes_on_view(connection, spec):
                        log.warning("%s", note)
        except (asyncpg.PostgresError, Unavailable) as error:
            log.warning("The view of spec %d is left for the next start: %s", spec_id, str(error))


async def drop(connection: Connection, spec: Spec) -> None:
    if not await has_view(connection, spec):
        return
    try:
        await connection.execute(f"DROP VIEW {view_of(spec)}")
    except asyncpg.DependentObjectsStillExistError as error:
        raise Conflict(f"The {spec} cannot be deleted: {error.as_dict().get('detail')}") from None


@asynccontextmanager
async def following(
    connection: Connection, old: Mapping[int, Spec], specs: Sequence[Spec], changes: Changes
) -> AsyncIterator[None]:
    """Lets the tables of these specs be altered, and then brings their views and comments into line.

    `old` has their earlier versions, by id. Meanwhile the views read no table, so they stand in the way of nothing.
    """
    specs = list({spec.id: spec for spec in specs}.values())
    detached = []
    for spec in specs:
        with concerning(spec.id):
            is_maintained = (await _state(connection, spec)).is_maintained
            if is_maintained and (spec.id in changes or await _is_outdated(connection, old[spec.id], spec)):
                await _detach(connection, spec)
                detached.append((spec, await _column_names(connection, spec)))
    yield
    # Users' views come back only when all of ours are ready, as one of them may join two that change together.
    async with AsyncExitStack() as recreating:
        for spec, earlier_names in detached:
            with concerning(spec.id):
                await _rename_columns(connection, spec, earlier_names)
                await _attach(connection, spec, recreating)
    for spec in specs:
        with concerning(spec.id):
            await comments.update(connection, table(spec.table), old[spec.id], spec)
            if await has_view(connection, spec):
                await comments.update(connection, view_of(spec), old[spec.id], spec)
            else:
                await create(connection, spec)


async def _state(connection: Connection, spec: Spec) -> _State:
    [row] = await connection.fetch(SQL["state"], schema_of(spec), spec.table, _MARK)
    return row_as(_State, row)


def _declared_columns(spec: Spec) -> dict[str, str]:
    """The SQL type of each column of the spec's view."""
    columns: dict[str, str] = {column.name: column.type for column in spec.columns}
    for field, view_type in spec.definition.view_types.items():
        stored_type = columns.get(sql_name(field))
        if stored_type not in (Type.INTEGER, Type.NUMBER):
            raise Invalid(f"view_types names '{field}', which is no integer or number column of the {spec}")
        if view_type == "integer" and stored_type is Type.NUMBER:
            raise Invalid(f"view_types cannot show '{field}' as an integer, which would round its fractions")
        columns[sql_name(field)] = view_type
    return columns


async def _is_outdated(connection: Connection, before: Spec, after: Spec) -> bool:
    """Whether the table's columns change, or the view's are not those that are declared."""
    old_columns, new_columns = ([(column.name, column.type) for column in spec.columns] for spec in (before, after))
    if old_columns != new_columns:
        return True
    return await _columns(connection, view_of(after)) != _declared_columns(after)


def _create_statement(spec: Spec, order: Sequence[str] = ()) -> str:
    """`order` names the columns that come first."""
    declared = _declared_columns(spec)
    names = dict.fromkeys([*order, *declared])
    values = ", ".join(f"{_MARK}.{quote(name)}::{declared[name]} AS {quote(name)}" for name in names)
    return f"CREATE OR REPLACE VIEW {view_of(spec)} AS SELECT {values} FROM {table(spec.table)} AS {_MARK}"


async def _columns(connection: Connection, view: str) -> dict[str, str]:
    """The SQL type of each column that a view has now, in order."""
    return {row["name"]: row["type"] for row in await connection.fetch(SQL["columns"], view)}


async def _column_names(connection: Connection, spec: Spec) -> dict[int, str]:
    """The names of the columns of a spec's table, by the number that a column keeps when it is renamed."""
    return {row["number"]: row["name"] for row in await connection.fetch(SQL["columns"], table(spec.table))}


async def _detach(connection: Connection, spec: Spec) -> None:
    columns = await _columns(connection, view_of(spec))
    nulls = ", ".join(f"NULL::{sql_type} AS {quote(name)}" for name, sql_type in columns.items())
    await connection.execute(f"CREATE OR REPLACE VIEW {view_of(spec)} AS SELECT {nulls}")


async def _rename_columns(connection: Connection, spec: Spec, earlier_names: Mapping[int, str]) -> None:
    """Renames the view's columns as the table's were renamed, so that users' views go on reading them."""
    present = await _columns(connection, view_of(spec))
    renames = {}
    for number, name in (await _column_names(connection, spec)).items():
        earlier_name = earlier_names.get(number, name)
        if earlier_name != name and earlier_name in present:
            renames[earlier_name] = name
    await rename_columns(connection, [view_of(spec)], renames, present)


async def _attach(connection: Connection, spec: Spec, recreating: AsyncExitStack) -> None:
    """Has the view read its table again. Users' views that must be dropped for that return as `recreating` ends."""
    view = view_of(spec)
    present = await _columns(connection, view)
    declared = _declared_columns(spec)
    if present.items() <= declared.items():
        keeps_order = list(declared)[: len(present)] == list(present)
        if keeps_order or await connection.fetchval(SQL["has_dependents"], view):
            await connection.execute(_create_statement(spec, list(present)))
            return
    await recreating.enter_async_context(dependent_views.replacing(connection, view, _create_statement(spec)))
