"""The line of pulls: each is a row, so whichever service finds one unfinished can finish it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.tracker.model import File

SQL = named_queries(__file__)

Trigger = Literal["activate", "schedule", "after", "file"]


class Job(Struct, frozen=True):
    """A pull as it is begun."""

    id: int
    source_id: int
    path: str | None  # the one file to fetch again
    attempts: int
    now: datetime


async def request(connection: Connection, source_id: int, trigger: Trigger, path: str | None = None) -> int:
    """Requests that come faster than the pulls share one that waits behind the one at work."""
    pull_id: int = await connection.fetchval(SQL["request"], source_id, trigger, path)
    return pull_id


async def request_on_tick(connection: Connection, name: str) -> None:
    await request(connection, int(name), "schedule")


async def waiting_sources(connection: Connection) -> list[int]:
    return [source_id for (source_id,) in await connection.fetch(SQL["waiting_sources"])]


async def begin_next(connection: Connection, source_id: int) -> Job | None:
    row = await connection.fetchrow(SQL["begin_next"], source_id)
    return row_as(Job, row) if row else None


async def stop(connection: Connection, source_id: int) -> None:
    await connection.execute(SQL["withdraw"], source_id)
    await connection.execute(SQL["stop"], source_id)


async def is_stopping(connection: Connection, job: Job) -> bool:
    return await connection.fetchval(SQL["stopping"], job.id) is not False


async def note_listing(connection: Connection, job: Job, listed: int, unsettled: int) -> None:
    await connection.execute(SQL["note_listing"], job.id, listed, unsettled)


async def note_miss(
    connection: Connection, job: Job, path: str, *, error: str | None = None, duplicate_of: int | None = None
) -> None:
    await connection.execute(SQL["note_miss"], job.id, path, error, duplicate_of)


async def failed_before(connection: Connection, job: Job, path: str) -> bool:
    """Whether the source's previous pull could not fetch this file either."""
    return bool(await connection.fetchval(SQL["failed_before"], job.source_id, job.id, path))


async def unchecked_files(connection: Connection, job: Job) -> int:
    count: int = await connection.fetchval(SQL["unchecked_files"], job.id)
    return count


async def last_file(connection: Connection, job: Job, spec_id: int) -> File | None:
    """The source's latest that is loaded or waiting."""
    row = await connection.fetchrow(SQL["last_file"], job.source_id, spec_id)
    return row_as(File, row) if row else None


async def finish(connection: Connection, job: Job, error: str | None) -> None:
    await connection.execute(SQL["finish"], job.id, error)
    if error is None and job.path is None:
        for (follower,) in await connection.fetch(SQL["followers"], job.source_id):
            await request(connection, follower, "after")


async def forget_idle_pulls(connection: Connection) -> None:
    await connection.execute(SQL["forget_idle"])
