"""One attempt at a pull. It holds no connection while it waits for its source."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cubemill.core.errors import Unavailable
from cubemill.sources.model import Source
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.queue import Job
from cubemill.store.db.connection import Connection
from cubemill.store.db.pool import Database


@dataclass(frozen=True)
class Attempt:
    database: Database
    source: Source
    job: Job
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    def report_retry(self, seconds: float) -> None:
        """Called on the connector's thread. It does not wait for the database, as the note is only for people."""
        asyncio.run_coroutine_threadsafe(self._record_retry(seconds), self.loop)

    async def _record_retry(self, seconds: float) -> None:
        async with self.database.connection() as connection:
            await pulls.record_retry(connection, self.job, seconds)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        """A transaction that commits only if no later attempt has begun, as one may once the claim is lost."""
        async with self.database.transaction() as connection:
            yield connection
            if await pulls.has_later_attempt(connection, self.job):
                raise Unavailable(f"Another service has taken over pull {self.job.id}")
