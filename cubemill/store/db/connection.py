"""A connection to Postgres that translates the driver's transient errors into `Unavailable`.

An error that concerns the statement itself, such as a violated constraint, keeps asyncpg's class:
only the code that wrote the statement knows what it means.
"""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Literal

import asyncpg

from cubemill.core.errors import Unavailable

DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
_TRANSIENT_ERRORS = (
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.OperatorInterventionError,
    asyncpg.TransactionRollbackError,
    asyncpg.PostgresSystemError,
    asyncpg.ReadOnlySQLTransactionError,
)


class LockTimeout(Unavailable):
    """A lock was not free within `lock_timeout`."""


class Connection:
    """Each method is asyncpg's of the same name."""

    def __init__(self, pooled: "asyncpg.pool.PoolConnectionProxy[asyncpg.Record]") -> None:
        self._pooled = pooled

    async def execute(self, query: str, *arguments: object) -> str:
        with self._translating_errors():
            return await self._pooled.execute(query, *arguments)

    async def executemany(self, query: str, arguments: Iterable[Sequence[object]]) -> None:
        with self._translating_errors():
            await self._pooled.executemany(query, arguments)

    async def fetch(self, query: str, *arguments: object) -> list[asyncpg.Record]:
        with self._translating_errors():
            return await self._pooled.fetch(query, *arguments)

    async def fetchrow(self, query: str, *arguments: object) -> asyncpg.Record | None:
        with self._translating_errors():
            return await self._pooled.fetchrow(query, *arguments)

    async def fetchval(self, query: str, *arguments: object) -> Any:
        with self._translating_errors():
            return await self._pooled.fetchval(query, *arguments)

    async def copy_to_table(self, table: str, **options: Any) -> str:
        with self._translating_errors():
            return await self._pooled.copy_to_table(table, **options)

    async def copy_from_query(self, query: str, *arguments: object, **options: Any) -> str:
        with self._translating_errors():
            return await self._pooled.copy_from_query(query, *arguments, **options)

    @asynccontextmanager
    async def transaction(
        self, *, isolation: Literal["repeatable_read"] | None = None, readonly: bool = False
    ) -> AsyncIterator[None]:
        with self._translating_errors():
            async with self._pooled.transaction(isolation=isolation, readonly=readonly):
                yield

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except DRIVER_ERRORS as error:
            if self._is_lost():  # the class does not tell: a wrong call also raises InterfaceError
                raise Unavailable("The connection to the database was lost; try again") from error
            if isinstance(error, asyncpg.LockNotAvailableError):
                raise LockTimeout("The database is waiting for a lock; try again") from error
            if isinstance(error, _TRANSIENT_ERRORS):
                raise unavailable(error) from error
            raise

    def _is_lost(self) -> bool:
        try:
            return self._pooled.is_closed()
        except asyncpg.InterfaceError:  # the pool takes back a connection that has closed
            return True


def unavailable(error: Exception) -> Unavailable:
    """A transient driver error in our terms. Its own text is left out, as it may quote a cell."""
    return Unavailable(f"The database cannot do this just now ({type(error).__name__}); try again")
