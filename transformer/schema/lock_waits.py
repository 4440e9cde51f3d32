"""How a spec change waits for its locks without holding up anybody else.

In Postgres, whoever asks for a lock queues behind those who already wait for it. A change that waited for one slow
reader would thus stop every later query and load. So it waits only for a moment, rolls back, and tries again.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TypeVar

from msgspec import Struct

from cubemill.core.errors import Blocked, Busy, Unavailable
from cubemill.store.db.connection import Connection, LockTimeout
from cubemill.store.db.notifications import wait_at_most
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)

T = TypeVar("T")

_WAIT_MILLISECONDS = 100
_PAUSE_SECONDS = 0.4
_WATCH_SECONDS = 0.03
_MOST_NAMED = 5


class _Blocker(Struct, frozen=True):
    pid: int
    role: str | None
    application_name: str | None
    table: str | None

    def __str__(self) -> str:
        if self.role is None:
            who = "Postgres's autovacuum"
        elif not (self.application_name or "").startswith("cubemill "):
            who = f"an open transaction of the role {self.role} in {self.application_name or 'an unnamed program'}"
        elif self.table:
            who = "an export, query or load by Cubemill"
        else:
            who = "a load, request or other spec change in Cubemill"
        if self.table:
            who += f" that uses {self.table}"
        return f"{who} (Postgres process {self.pid})"


async def retry_while_locked(
    database: Database,
    begin: Callable[[], AbstractAsyncContextManager[Connection]],
    change: Callable[[Connection], Awaitable[T]],
    seconds: float,
) -> T:
    """Calls `change` in a transaction from `begin` until it gets its locks. After `seconds`, raises `Blocked`."""
    deadline = time.monotonic() + seconds
    blockers: list[_Blocker] = []
    while True:
        try:
            async with _watching(database, blockers) as watch, begin() as connection:
                wait = _WAIT_MILLISECONDS
                if blockers and all(blocker.role is None for blocker in blockers):
                    wait = await connection.fetchval(SQL["vacuum_wait"])
                await connection.execute(f"SET LOCAL lock_timeout = {wait}")
                watch(await connection.fetchval("SELECT pg_backend_pid()"))
                result = await change(connection)
                await connection.execute("SET LOCAL lock_timeout TO DEFAULT")  # `begin` may have made a savepoint
                return result
        except LockTimeout as error:
            if time.monotonic() >= deadline:
                names = "; ".join(str(blocker) for blocker in blockers[:_MOST_NAMED]) or "another transaction"
                raise Blocked(
                    f"The change is blocked by {names}. Nothing has changed; try again once that has ended",
                    spec_ids=error.spec_ids,
                ) from None
        await asyncio.sleep(_PAUSE_SECONDS)


@asynccontextmanager
async def _watching(database: Database, blockers: list[_Blocker]) -> AsyncIterator[Callable[[int], None]]:
    """Keeps in `blockers` those that a session last waited for. Gives the function that takes the session's pid.

    Postgres shows this only while the wait lasts, and so only to another connection.
    """
    pids: list[int] = []
    ended = asyncio.Event()

    async def watch() -> None:
        while not ended.is_set():
            for pid in pids:
                with suppress(Busy, Unavailable):
                    async with database.connection() as connection:
                        rows = await connection.fetch(SQL["blockers"], pid)
                    if rows:
                        blockers[:] = [row_as(_Blocker, row) for row in rows]
            await wait_at_most(_WATCH_SECONDS, ended)

    watcher = asyncio.create_task(watch())
    try:
        yield pids.append
    finally:
        ended.set()
        await watcher
