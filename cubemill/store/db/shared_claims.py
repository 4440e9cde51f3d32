"""Claims that share one connection, for jobs that spend their time waiting for other servers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Database


class SharedClaims:
    """Holds one of the pool's connections for as long as any of its claims lasts.

    A job does its work on other connections, so it has to check in each transaction that it has not been taken over.
    """

    _connection: Connection

    def __init__(self, database: Database, lock: Lock) -> None:
        self._database = database
        self._lock = lock
        self._turn = asyncio.Lock()  # a connection runs one statement at a time
        self._borrowed = AsyncExitStack()
        self._users = 0

    @asynccontextmanager
    async def claim(self, subject: int) -> AsyncIterator[Connection | None]:
        """Holds the lock on the subject if it is free. Gives its connection, which is not for use, or else None."""
        key = self._lock.key(subject)
        async with self._connected():
            if not await self._fetch("SELECT pg_try_advisory_lock($1)", key):
                yield None
                return
            try:
                yield self._connection
            finally:
                await self._fetch("SELECT pg_advisory_unlock($1)", key)

    async def check(self) -> None:
        """Raises if the claims have been lost with their connection. Call it while holding one."""
        await self._fetch("SELECT true")

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        async with self._turn:
            if not self._users:
                self._connection = await self._borrowed.enter_async_context(self._database.connection())
            self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                await self._borrowed.pop_all().aclose()

    async def _fetch(self, query: str, *arguments: object) -> object:
        async with self._turn:
            return await self._connection.fetchval(query, *arguments)
