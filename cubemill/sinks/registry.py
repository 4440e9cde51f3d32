"""Sinks in the database, and their schedules. Writers hold the `SOURCES` lock, which also covers credentials."""

from cubemill.access.roles import Caller
from cubemill.core.errors import Conflict, NotFound
from cubemill.sinks.model import Definition, Sink
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, optional_row_as, row_as
from cubemill.store.jobs import scheduler, sends
from cubemill.store.jobs.scheduler import ScheduleTable

SQL = named_queries(__file__)


async def get(connection: Connection, sink_id: int) -> Sink:
    row = await connection.fetchrow(SQL["get"], sink_id)
    if row is None:
        raise NotFound(f"No sink has the id {sink_id}")
    return row_as(Sink, row)


async def newest(connection: Connection, limit: int | None = None, offset: int = 0) -> list[Sink]:
    return [row_as(Sink, row) for row in await connection.fetch(SQL["newest"], limit, offset)]


async def named(connection: Connection, name: str) -> Sink | None:
    """The sink with this name, in any letter case."""
    row = await connection.fetchrow(SQL["named"], name)
    return optional_row_as(Sink, row)


async def add(connection: Connection, definition: Definition, owner: Caller) -> Sink:
    await _refuse_taken_name(connection, definition.name)
    sink_id = await connection.fetchval(SQL["add"], *_columns(definition), owner.name, owner.identity)
    sink = await get(connection, sink_id)
    await _sync_schedule(connection, sink)
    return sink


async def revise(connection: Connection, before: Sink, definition: Definition) -> Sink:
    await _refuse_taken_name(connection, definition.name, before.id)
    await connection.execute(SQL["revise"], *_columns(definition), before.id)
    sink = await get(connection, before.id)
    if sink.schedule != before.schedule:
        await _sync_schedule(connection, sink)
    if definition.paused:
        await sends.cancel_retry(connection, sink.id)
    return sink


async def set_owner(connection: Connection, sink: Sink, owner: Caller) -> None:
    await connection.execute(SQL["set_owner"], sink.id, owner.name, owner.identity)


async def remove(connection: Connection, sink: Sink) -> None:
    """Deletes a sink. Its schedule goes first, as a tick also locks the schedule before the sink."""
    await scheduler.remove(connection, str(sink.id), ScheduleTable.SENDS)
    await connection.execute(SQL["remove"], sink.id)


def _columns(definition: Definition) -> tuple[object, ...]:
    watched_table = None
    if definition.after_load and not definition.paused:
        watched_table = definition.table
    return definition.name, definition, definition.data_credentials, watched_table


async def _refuse_taken_name(connection: Connection, name: str, own_id: int | None = None) -> None:
    taken = await named(connection, name)
    if taken and taken.id != own_id:
        raise Conflict(f"A sink named '{name}' exists; change that one, or choose another name")


async def _sync_schedule(connection: Connection, sink: Sink) -> None:
    if sink.schedule:
        await scheduler.put(connection, sink.schedule, ScheduleTable.SENDS)
    else:
        await scheduler.remove(connection, str(sink.id), ScheduleTable.SENDS)
