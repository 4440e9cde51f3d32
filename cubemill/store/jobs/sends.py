"""The queue of sinks' sends. Each is a row, so a load can queue one in its own transaction.

A sink has at most one send that has not begun, and every request shares it.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, optional_row_as

SQL = named_queries(__file__)

Trigger = Literal["request", "schedule", "load", "retry"]

_FIRST_RETRY_SECONDS = 10
_MAX_RETRY_SECONDS = 3600


class Send(Struct, frozen=True):
    """An attempt at a send."""

    id: int
    sink_id: int
    trigger: Trigger
    attempts: int
    started_at: datetime  # of the first attempt


class Sent(Struct, frozen=True):
    """The file that a send wrote."""

    path: str
    records: int
    size: int


async def request(connection: Connection, sink_id: int, trigger: Trigger) -> int | None:
    """Queues a send and returns its id, or None if the sink has been deleted."""
    send_id: int | None = await connection.fetchval(SQL["request"], sink_id, None, trigger)
    return send_id


async def request_on_tick(connection: Connection, name: str) -> None:
    """Queues the send that a schedule is due for. A sink's schedule is named by its id."""
    await request(connection, int(name), "schedule")


async def request_after_load(connection: Connection, tables: Sequence[str]) -> None:
    """Queues a send for each `after_load` sink that reads one of these tables. Call it in the load's transaction.

    That transaction locks the waiting send, which therefore cannot begin until the load has committed.
    """
    await connection.execute(SQL["request"], None, tables, "load")


async def waiting_sinks(connection: Connection) -> list[int]:
    return [sink_id for (sink_id,) in await connection.fetch(SQL["waiting_sinks"])]


async def begin_next(connection: Connection, sink_id: int) -> Send | None:
    """Starts or restarts the sink's oldest unfinished send, if it has one."""
    row = await connection.fetchrow(SQL["begin_next"], sink_id)
    return optional_row_as(Send, row)


async def exists(connection: Connection, send: Send) -> bool:
    """False once the send's sink has been deleted."""
    return bool(await connection.fetchval(SQL["exists"], send.id))


async def complete(connection: Connection, send: Send, sent: Sent) -> None:
    await connection.execute(SQL["complete"], send.id, sent.path, sent.records, sent.size)


async def fail(connection: Connection, send: Send, error: str) -> None:
    await connection.execute(SQL["fail"], send.id, error)


async def plan_retry(connection: Connection, failed: Send) -> None:
    """Has another send follow a failed one, the later the more have failed in a row."""
    await connection.execute(SQL["plan_retry"], failed.id, _FIRST_RETRY_SECONDS, _MAX_RETRY_SECONDS)


async def cancel_retry(connection: Connection, sink_id: int) -> None:
    await connection.execute(SQL["cancel_retry"], sink_id)


async def request_due_retries(connection: Connection) -> None:
    while True:
        async with connection.transaction():  # one for each sink, so as not to deadlock with a load that queues several
            sink_id = await connection.fetchval(SQL["take_due_retry"])
            if sink_id is None:
                return
            await request(connection, sink_id, "retry")


async def summaries(
    connection: Connection, sink_id: int, limit: int, offset: int = 0, *, run_id: int | None = None
) -> list[dict[str, Any]]:
    """A sink's sends, newest first, with the field names and statuses that pulls have."""
    return [dict(row) for row in await connection.fetch(SQL["summaries"], sink_id, run_id, limit, offset)]


async def forget_old_sends(connection: Connection) -> None:
    await connection.execute(SQL["forget_old"])
