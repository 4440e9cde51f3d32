"""The pool of connections to Postgres."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias
from weakref import WeakSet

import asyncpg

from cubemill.core.errors import Busy, Unavailable
from cubemill.core.serialization import decode_json, encode_json_text
from cubemill.core.settings import TAKEOVER_SECONDS
from cubemill.store.db import heartbeat
from cubemill.store.db.connection import DRIVER_ERRORS, Connection, unavailable
from cubemill.store.db.migrate import migrate
from cubemill.store.db.notifications import Wakeups
from cubemill.store.db.requirements import CONNECT_SECONDS, check_server, check_sessions_are_kept

_Pooled: TypeAlias = "asyncpg.pool.PoolConnectionProxy[asyncpg.Record]"
_Session: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

POOL_SIZE = 18  # with the heartbeat's connection, this fits in PgBouncer's default pool of 20
MAX_WAITING = 1000  # tasks that wait for a connection
MAX_WAIT_SECONDS = 30
# These are set after connecting, as PgBouncer refuses most settings in a client's first message.
_SESSION_SETTINGS = """
    SET synchronous_commit = on;
    SET default_transaction_isolation = 'read committed';
    SET timezone = 'UTC';
    SET datestyle = 'ISO';
    SET jit = off
"""


class Database:
    """A pool of connections to a migrated database."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self.wakeups = Wakeups()
        self._pool = pool
        self._users = 0  # tasks that hold a connection or wait for one

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        self._users += 1
        try:
            if self._users <= POOL_SIZE:
                pooled = await self._acquire()
            else:
                pooled = await self._wait_and_acquire()
            try:
                yield Connection(pooled)
            finally:
                await self._release(pooled)
        finally:
            self._users -= 1

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection, connection.transaction():
            yield connection

    async def _acquire(self) -> _Pooled:
        try:
            return await self._pool.acquire()
        except (OSError, *DRIVER_ERRORS) as error:
            raise Unavailable(f"The database cannot be reached: {error}") from error

    async def _wait_and_acquire(self) -> _Pooled:
        if self._users <= POOL_SIZE + MAX_WAITING:
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_WAIT_SECONDS):
                    return await self._acquire()
        raise Busy("Too much work is waiting for the database; try again in a moment")

    async def _release(self, pooled: _Pooled) -> None:
        try:
            await self._pool.release(pooled)
        except DRIVER_ERRORS as error:
            raise unavailable(error) from error


class _Sessions:
    """Opens this process's connections, all under the application name by which `heartbeat` knows the process."""

    def __init__(self, url: str, takeover_seconds: float) -> None:
        self._url = url
        self._takeover_seconds = takeover_seconds
        self._open: WeakSet[_Session] = WeakSet()
        self.reset()

    async def connect(self, *_: object, **__: object) -> _Session:
        settings = {"application_name": self._name}
        session: _Session = await asyncpg.connect(self._url, server_settings=settings, timeout=CONNECT_SECONDS)
        try:
            await session.execute(_SESSION_SETTINGS, timeout=CONNECT_SECONDS)
        except BaseException as error:
            session.terminate()
            if isinstance(error, TimeoutError):
                raise TimeoutError("it gave no session; if it is behind a pooler, that pool is too small") from None
            raise
        self._open.add(session)
        return session

    def reset(self) -> None:
        """Drops every connection, and takes a new name for those to come.

        A query whose reply was lost on the network would otherwise wait for ever. The old name then falls silent,
        so the next heartbeat ends any sessions that Postgres still keeps under it.
        """
        self._name = heartbeat.new_session_name(self._takeover_seconds)
        for session in list(self._open):
            session.terminate()


@asynccontextmanager
async def open_database(url: str, takeover_seconds: float = TAKEOVER_SECONDS) -> AsyncIterator[Database]:
    """Connects, migrates the database, and sends heartbeats and listens for notifications until the block ends."""
    sessions = _Sessions(url, takeover_seconds)
    try:
        await check_sessions_are_kept(url)
        pool = await asyncpg.create_pool(
            min_size=1, max_size=POOL_SIZE, connect=sessions.connect, init=set_json_codecs, reset=_skip_reset
        )
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise Unavailable(f"The database cannot be reached: {error}. Check CUBEMILL_DATABASE_URL") from error
    database = Database(pool)
    heartbeats = asyncio.create_task(
        heartbeat.send_forever(sessions.connect, takeover_seconds, sessions.reset, database.wakeups)
    )
    try:
        async with database.transaction() as connection:
            await check_server(connection)
            await migrate(connection)
        yield database
    finally:
        pool.terminate()
        heartbeats.cancel()
        await asyncio.wait([heartbeats])


async def set_json_codecs(session: _Session) -> None:
    for name in ("json", "jsonb"):
        await session.set_type_codec(name, schema="pg_catalog", encoder=encode_json_text, decoder=decode_json)


async def _skip_reset(session: object) -> None:
    """Saves asyncpg's round trip to reset a session: our settings are `SET LOCAL`, and we release our locks."""
