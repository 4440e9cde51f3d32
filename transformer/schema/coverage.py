"""Keeping what an event's `expect` needs in step with the specs: its coverage view, its index and its deadline."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Type
from cubemill.spec.expectations import Expectation, plan_expectations
from cubemill.spec.following import Changes
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.spec.versions import alteration
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries, quote
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import Schedule, ScheduleTable
from cubemill.transformer.schema import dependent_views
from cubemill.transformer.schema.column_changes import rename_columns
from cubemill.transformer.schema.coverage_query import coverage_query
from cubemill.transformer.schema.names import index_of, table

SQL = named_queries(__file__)


@asynccontextmanager
async def following(connection: Connection, old: Catalog, new: Catalog, changes: Changes) -> AsyncIterator[None]:
    """Brings every `expect` from the old catalog to the new, around the change to the tables.

    Meanwhile a view that changes is an empty one of the same columns, so that it holds up no change to a table, and
    keeps its grants and the views that users have built on it.
    """
    before = plan_expectations(old)
    after = plan_expectations(new)
    changed_ids = {id for id in before | after if _outline(before.get(id)) != _outline(after.get(id))}
    changed_ids |= {id for id in before if any(spec.id in changes for spec in before[id].inputs)}
    for event_id in changed_ids:
        if event_id not in after:
            await _drop(connection, before[event_id])
        elif event_id in before:
            await _empty_view(connection, before[event_id].view)
    yield
    for event_id in changed_ids:
        if event_id in after:
            await _put_index(connection, before.get(event_id), after[event_id])
            await _put_view(connection, before.get(event_id), after[event_id], changes)
            await _put_deadline(connection, after[event_id])


async def drop_with(connection: Connection, catalog: Catalog, spec: Spec) -> None:
    """Prepares for a spec to be deleted. Raises if an event expects reports by way of it."""
    for expectation in plan_expectations(catalog).values():
        event = expectation.event
        if event.id == spec.id:
            await _drop(connection, expectation)
        elif spec in expectation.inputs:
            raise Conflict(
                f"The {spec} cannot be deleted while the expect of the {event} names it", spec_ids=[event.id]
            )


async def adopt_timezone(connection: Connection, catalogs: CatalogCache, timezone: str) -> None:
    """As a service starts, makes its zone that of the periods and deadlines of events that have none of their own."""
    if await connection.fetchval(SQL["timezone"]) == timezone:
        return
    await locks.take(connection, Lock.SPECS)
    await connection.execute(SQL["set_timezone"], timezone)
    for expectation in plan_expectations(await catalogs.current(connection)).values():
        await _put_deadline(connection, expectation)


def _outline(expectation: Expectation | None) -> object:
    """All that the view, the index and the deadline depend on."""
    if expectation is None:
        return None
    return coverage_query(expectation), _columns(expectation.view), _indexed_column(expectation), expectation.given.by


def _columns(view: Spec) -> list[tuple[str, Type]]:
    return [(column.name, column.type) for column in view.columns]


async def _empty_view(connection: Connection, view: Spec) -> None:
    nulls = ", ".join(f"NULL::{type} AS {quote(name)}" for name, type in _columns(view))
    await connection.execute(f"CREATE OR REPLACE VIEW {table(view.table)} AS SELECT {nulls} WHERE false")


async def _put_view(connection: Connection, before: Expectation | None, after: Expectation, changes: Changes) -> None:
    name = table(after.view.table)
    query = coverage_query(after)
    if before is None:
        try:
            await connection.execute(f"CREATE VIEW {name} AS {query}")
        except (asyncpg.DuplicateTableError, asyncpg.DuplicateObjectError):
            raise Invalid(f"expect needs the name ingestion.{after.view.table}, which is already taken") from None
        return
    change = changes.get(before.dimension.id, FieldChange())
    renamed = alteration(before.view.columns, after.view.columns, change).renamed
    new_names = await rename_columns(connection, [name], renamed, [column.name for column in before.view.columns])
    if [(new_names.get(old, old), type) for old, type in _columns(before.view)] == _columns(after.view):
        await connection.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
    else:
        async with dependent_views.replacing(connection, name, f"CREATE VIEW {name} AS {query}"):
            pass


def _indexed_column(expectation: Expectation | None) -> str | None:
    """The event's date, unless the index of its key begins with it already."""
    if expectation is None or index_of(expectation.event).time_column == quote(expectation.date.name):
        return None
    return expectation.date.name


def _index_name(expectation: Expectation) -> str:
    return f"expect {expectation.event.id}"


async def _put_index(connection: Connection, before: Expectation | None, after: Expectation) -> None:
    column = _indexed_column(after)
    if column == _indexed_column(before):
        return
    await _drop_index(connection, after)
    if column:
        await connection.execute(
            f"CREATE INDEX {quote(_index_name(after))} ON {table(after.event.table)} ({quote(column)})"
        )


async def _drop_index(connection: Connection, expectation: Expectation) -> None:
    await connection.execute(f"DROP INDEX IF EXISTS {quote('ingestion', _index_name(expectation))}")


async def _put_deadline(connection: Connection, expectation: Expectation) -> None:
    """Schedules the daily check. The first is at once, in case today's deadline has passed."""
    name = str(expectation.event.id)
    if expectation.given.by is None:
        await scheduler.remove(connection, name, ScheduleTable.DEADLINES)
        return
    hour, minute = map(int, expectation.given.by.split(":"))
    timezone = expectation.event.timezone or await connection.fetchval(SQL["timezone"])
    await scheduler.put(connection, Schedule(name, f"0 {minute} {hour} * * ?", timezone), ScheduleTable.DEADLINES)
    await connection.execute(SQL["check_at_once"], name)


async def _drop(connection: Connection, expectation: Expectation) -> None:
    try:
        await connection.execute(f"DROP VIEW IF EXISTS {table(expectation.view.table)}")
    except asyncpg.DependentObjectsStillExistError as error:
        raise Conflict(f"The coverage view cannot be dropped: {error.as_dict().get('detail')}") from None
    await _drop_index(connection, expectation)
    await scheduler.remove(connection, str(expectation.event.id), ScheduleTable.DEADLINES)
