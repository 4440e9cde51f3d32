"""The queue of pulls. Each pull is a row, so any service can finish one that another left unfinished."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, optional_row_as

SQL = named_queries(__file__)

Trigger = Literal["activate", "request", "schedule", "after", "file"]


class Job(Struct, frozen=True):
    """An attempt at a pull."""

    id: int
    source_id: int
    path: str | None  # set if the pull is to fetch just this file again
    attempts: int
    now: datetime  # when this attempt began


async def request(connection: Connection, source_id: int, trigger: Trigger, path: str | None = None) -> int:
    """Queues a pull and returns its id. If a pull of the whole source is waiting already, the request shares it."""
    pull_id: int = await connection.fetchval(SQL["request"], source_id, trigger, path)
    return pull_id


async def request_on_tick(connection: Connection, name: str) -> None:
    """Queues the pull that a schedule is due for. A source's schedule is named by its id."""
    await request(connection, int(name), "schedule")


async def waiting_sources(connection: Connection) -> list[int]:
    return [source_id for (source_id,) in await connection.fetch(SQL["waiting_sources"])]


async def begin_next(connection: Connection, source_id: int) -> Job | None:
    """Starts or restarts the source's oldest unfinished pull, if it has one."""
    row = await connection.fetchrow(SQL["begin_next"], source_id)
    return optional_row_as(Job, row)


async def has_later_attempt(connection: Connection, job: Job) -> bool:
    """Whether the pull has been begun again since this attempt. Locks the pull's row."""
    return bool(await connection.fetchval(SQL["has_later_attempt"], job.id, job.attempts))


async def stop(connection: Connection, source_id: int) -> None:
    """Removes the source's waiting pull, and tells its running one to stop. Pulls of a single file go on."""
    await connection.execute(SQL["withdraw"], source_id)
    await connection.execute(SQL["stop"], source_id)


async def is_stopping(connection: Connection, job: Job) -> bool:
    """Whether the pull has been told to stop, or its source has been deleted."""
    return await connection.fetchval(SQL["stopping"], job.id) is not False


async def record_listing(connection: Connection, job: Job, listed: int, unsettled: int) -> None:
    """Stores how many files the source listed, and how many of them are still being written."""
    await connection.execute(SQL["record_listing"], job.id, listed, unsettled)


async def record_retry(connection: Connection, job: Job, seconds: float) -> None:
    """Stores that the source has asked the pull to wait this long."""
    await connection.execute(SQL["record_retry"], job.id, seconds)


async def record_skipped_file(
    connection: Connection, job: Job, path: str, *, error: str | None = None, duplicate_of: int | None = None
) -> None:
    """Records a file that was not submitted, because of an error or because it is a duplicate."""
    await connection.execute(SQL["record_skipped_file"], job.id, path, error, duplicate_of)


async def failed_before(connection: Connection, job: Job, path: str) -> bool:
    """Whether the source's previous pull could not fetch this file either."""
    return bool(await connection.fetchval(SQL["failed_before"], job.source_id, job.id, path))


async def count_unvalidated_files(connection: Connection, job: Job) -> int:
    count: int = await connection.fetchval(SQL["count_unvalidated_files"], job.id)
    return count


async def finish(connection: Connection, job: Job, error: str | None) -> None:
    """Ends the pull. If it pulled the whole source without error, queues the sources that come after this one."""
    await connection.execute(SQL["finish"], job.id, error)
    if error is None and job.path is None:
        for (follower,) in await connection.fetch(SQL["followers"], job.source_id):
            await request(connection, follower, "after")


async def forget_idle_pulls(connection: Connection) -> None:
    """Deletes the pulls that found nothing new and are over a week old."""
    await connection.execute(SQL["forget_idle"])
