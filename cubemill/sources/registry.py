"""Sources in the database, and the schedules of those that are active. Writers hold the `SOURCES` lock."""

from contextlib import suppress

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.sources import credentials, metrics
from cubemill.sources.model import Definition, Source, SourceStatus
from cubemill.sources.pull import queue as pulls
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.tracker import full_refresh

SQL = named_queries(__file__)


async def get(connection: Connection, source_id: int) -> Source:
    row = await connection.fetchrow(SQL["get"], source_id)
    if row is None:
        raise NotFound(f"No source has the id {source_id}")
    return row_as(Source, row)


async def newest(connection: Connection, limit: int | None = None, offset: int = 0) -> list[Source]:
    return [row_as(Source, row) for row in await connection.fetch(SQL["newest"], limit, offset)]


async def id_of(connection: Connection, name: str) -> int:
    ids = [source_id for (source_id,) in await connection.fetch(SQL["named"], name)]
    if len(ids) != 1:
        raise Invalid(f"{len(ids) or 'No'} sources are called '{name}'; give the id of one")
    return int(ids[0])


async def add(connection: Connection, definition: Definition, owner: str) -> Source:
    await _check_references(connection, definition)
    source_id = await connection.fetchval(
        SQL["add"], definition.name, definition, definition.data_credentials, definition.after, owner
    )
    source = await get(connection, source_id)
    await _sync_schedule(connection, source)
    return source


async def revise(connection: Connection, before: Source, definition: Definition) -> Source:
    await _check_references(connection, definition, before.id)
    leaves_full_mode = before.definition.is_full and not definition.is_full
    if leaves_full_mode and not await metrics.last_pull_has_loaded(connection, before.id):
        raise Conflict(
            f"The last FULL pull of the {before} has not loaded, so what is new cannot be told; "
            "change its mode once one has"
        )
    await connection.execute(
        SQL["revise"], before.id, definition.name, definition, definition.data_credentials, definition.after
    )
    source = await get(connection, before.id)
    if source.schedule != before.schedule:
        await _sync_schedule(connection, source)
    return source


async def activate(connection: Connection, source: Source) -> int:
    """Starts the source's schedule, queues a pull now, and returns that pull's id."""
    await _set_status(connection, source, "ACTIVE")
    await _sync_schedule(connection, replace(source, status="ACTIVE"))
    return await pulls.request(connection, source.id, "activate")


async def pause(connection: Connection, source: Source) -> None:
    await _set_status(connection, source, "PAUSED")
    await scheduler.remove(connection, str(source.id), ScheduleTable.POLLS)
    await pulls.stop(connection, source.id)


async def remove(connection: Connection, source: Source) -> None:
    """Deletes a source that is not active. The rows that it has loaded stay; credentials made with it go."""
    if source.status == "ACTIVE":
        raise Conflict(f"The {source} is active; pause it before deleting it")
    followers = [name for (name,) in await connection.fetch(SQL["followers"], source.id)]
    if followers:
        raise Conflict(f"The {source} cannot be deleted while these come after it: {format_list(followers)}")
    await connection.execute(SQL["remove"], source.id)
    await full_refresh.abandon(connection, source.id)
    for (credentials_id,) in await connection.fetch(SQL["credentials_of_deleted"]):
        with suppress(Conflict):  # another source or a sink uses them
            await credentials.remove(connection, await credentials.get(connection, credentials_id))


async def own_credentials(connection: Connection, source: Source) -> None:
    """Records that the source's credentials were made with it."""
    await connection.execute(SQL["own_credentials"], source.id, source.definition.data_credentials)


async def _check_references(connection: Connection, definition: Definition, own_id: int | None = None) -> None:
    """Checks that the credentials and the source in `after` exist, and that `after` makes no cycle."""
    if definition.data_credentials is not None and not await connection.fetchval(
        SQL["credentials_exist"], definition.data_credentials
    ):
        raise NotFound(f"No credentials have the id {definition.data_credentials}")
    leader = definition.after
    while leader is not None:
        if leader == own_id:
            raise Invalid("after would make this source follow itself")
        leader = (await get(connection, leader)).definition.after


async def _sync_schedule(connection: Connection, source: Source) -> None:
    """Checks the source's schedule, and has the scheduler run it only if the source is active."""
    schedule = source.schedule
    if schedule and not schedule.next_runs(1):
        raise Invalid(f"poll_schedule '{schedule.scheduled_at}' names no time in the future")
    if schedule and source.status == "ACTIVE":
        await scheduler.put(connection, schedule, ScheduleTable.POLLS)
    else:
        await scheduler.remove(connection, str(source.id), ScheduleTable.POLLS)


async def _set_status(connection: Connection, source: Source, status: SourceStatus) -> None:
    await connection.execute(SQL["set_status"], source.id, status)
