"""Sources in the database, and the schedules of those that are active. Writers hold the `SOURCES` lock."""

from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.sources import metrics
from cubemill.sources.model import Definition, Source
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.tracker import full_refresh

SQL = named_queries(__file__)


async def get(connection: Connection, source_id: int) -> Source:
    if row := await connection.fetchrow(SQL["get"], source_id):
        return row_as(Source, row)
    raise NotFound(f"No source has the id {source_id}")


async def newest(connection: Connection, limit: int, offset: int) -> list[Source]:
    return [row_as(Source, row) for row in await connection.fetch(SQL["newest"], limit, offset)]


async def id_of(connection: Connection, name: str) -> int:
    ids = [each for (each,) in await connection.fetch(SQL["named"], name)]
    if len(ids) != 1:
        raise Invalid(f"{len(ids) or 'No'} sources are called '{name}'; give the id of one")
    return int(ids[0])


async def add(connection: Connection, stated: Definition, owner: str) -> Source:
    await _check_references(connection, stated)
    source_id = await connection.fetchval(SQL["add"], stated.name, stated, stated.data_credentials, stated.after, owner)
    return await _follow_schedule(connection, await get(connection, source_id))


async def revise(connection: Connection, before: Source, stated: Definition) -> Source:
    await _check_references(connection, stated, before.id)
    if before.definition.is_full and not stated.is_full and not await metrics.is_in_step(connection, before.id):
        raise Conflict(
            f"The last FULL pull of the {before} has not loaded, so what is new cannot be told; "
            "change its mode once one has"
        )
    if stated.source_type != before.definition.source_type:
        await checkpoints.forget(connection, before.id)
    await connection.execute(SQL["revise"], before.id, stated.name, stated, stated.data_credentials, stated.after)
    source = await get(connection, before.id)
    return source if source.schedule == before.schedule else await _follow_schedule(connection, source)


async def activate(connection: Connection, source: Source) -> int:
    """Gives the id of the pull that it starts."""
    await connection.execute(SQL["set_status"], source.id, "ACTIVE")
    await _follow_schedule(connection, replace(source, status="ACTIVE"))
    return await pulls.request(connection, source.id, "activate")


async def pause(connection: Connection, source: Source) -> None:
    await connection.execute(SQL["set_status"], source.id, "PAUSED")
    await scheduler.remove(connection, str(source.id), ScheduleTable.POLLS)
    await pulls.stop(connection, source.id)


async def remove(connection: Connection, source: Source) -> None:
    """What it has loaded stays."""
    if source.status == "ACTIVE":
        raise Conflict(f"The {source} is active; pause it before deleting it")
    if followers := [name for (name,) in await connection.fetch(SQL["followers"], source.id)]:
        raise Conflict(f"The {source} cannot be deleted while these come after it: {format_list(followers)}")
    await connection.execute(SQL["remove"], source.id)
    await full_refresh.abandon(connection, source.id)


async def _check_references(connection: Connection, stated: Definition, own_id: int | None = None) -> None:
    if stated.data_credentials is not None and not await connection.fetchval(SQL["exist"], stated.data_credentials):
        raise NotFound(f"No credentials have the id {stated.data_credentials}")
    leader = stated.after
    while leader is not None:
        if leader == own_id:
            raise Invalid("after would make this source follow itself")
        leader = (await get(connection, leader)).definition.after


async def _follow_schedule(connection: Connection, source: Source) -> Source:
    schedule = source.schedule
    if schedule and not schedule.next_runs(1):
        raise Invalid(f"poll_schedule '{schedule.scheduled_at}' names no time in the future")
    if schedule and source.status == "ACTIVE":
        await scheduler.put(connection, schedule, ScheduleTable.POLLS)
    else:
        await scheduler.remove(connection, str(source.id), ScheduleTable.POLLS)
    return source
