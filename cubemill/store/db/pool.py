"""Connections to Postgres, the migrations, and the one place where identifiers are quoted."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar
from weakref import WeakSet

import asyncpg
import msgspec

from cubemill.core.errors import Busy, Unavailable
from cubemill.core.serialization import decode_json, encode_json_text
from cubemill.core.settings import TAKEOVER_SECONDS
from cubemill.store.db import heartbeat

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
    _Session: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection, Pool, _Session = asyncpg.pool.PoolConnectionProxy, asyncpg.Pool, asyncpg.Connection

T = TypeVar("T")

POOL_SIZE = 24
MOST_WAITING = 1000  # for a connection
LONGEST_WAIT_SECONDS = 30
OLDEST_POSTGRES = 15
_MIGRATIONS = Path(__file__).parents[1] / "migrations"
_SESSION = {
    "synchronous_commit": "on",
    "default_transaction_isolation": "read committed",
    "timezone": "UTC",
    "datestyle": "ISO",
    "jit": "off",
}


def quote(*parts: str) -> str:
    """An identifier, or a dotted path of them, as SQL."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_all(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def named_queries(module_file: str) -> dict[str, str]:
    """The queries in the `.sql` file beside a module, each under its `-- name:` line."""
    pieces = re.split(r"^-- name: (\w+)\n", Path(module_file).with_suffix(".sql").read_text(), flags=re.M)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def row_as(shape: type[T], row: asyncpg.Record) -> T:
    return msgspec.convert(dict(row), shape)


def rows_affected(command_tag: str) -> int:
    return int(command_tag.rpartition(" ")[2])


class Database:
    """A pool of connections to a migrated database."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._users = 0  # holding a connection, or waiting for one

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        self._users += 1
        try:
            connection = await (self._acquire() if self._users <= POOL_SIZE else self._wait_in_line())
            try:
                yield connection
            finally:
                await self._pool.release(connection)
        finally:
            self._users -= 1

    async def _acquire(self) -> Connection:
        try:
            return await self._pool.acquire()
        except (OSError, asyncpg.PostgresError) as error:
            raise Unavailable(f"The database cannot be reached: {error}") from error

    async def _wait_in_line(self) -> Connection:
        if self._users <= POOL_SIZE + MOST_WAITING:
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                    return await self._acquire()
        raise Busy("Too much work is waiting for the database; try again in a moment")

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection, connection.transaction():
            yield connection


class _Sessions:
    """Makes this process's connections, under one name, and can give them all up."""

    def __init__(self, url: str, takeover_seconds: float) -> None:
        self._url, self._takeover_seconds = url, takeover_seconds
        self._open: WeakSet[_Session] = WeakSet()
        self.start_afresh()

    async def connect(self, *_: object, **__: object) -> _Session:
        settings = {"application_name": self._name, **_SESSION}
        session: _Session = await asyncpg.connect(self._url, server_settings=settings, timeout=10)
        self._open.add(session)
        return session

    def start_afresh(self) -> None:
        """An answer lost on the network would be awaited for ever. Under the old name, what Postgres keeps is ended."""
        self._name = heartbeat.new_session_name(self._takeover_seconds)
        for session in list(self._open):
            session.terminate()


@asynccontextmanager
async def open_database(url: str, takeover_seconds: float = TAKEOVER_SECONDS) -> AsyncIterator[Database]:
    sessions = _Sessions(url, takeover_seconds)
    try:
        pool = await asyncpg.create_pool(
            min_size=1, max_size=POOL_SIZE, connect=sessions.connect, init=_prepare, reset=_keep
        )
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise Unavailable(f"The database cannot be reached: {error}. Check CUBEMILL_DATABASE_URL") from error
    beating = asyncio.create_task(heartbeat.keep_beating(sessions.connect, takeover_seconds, sessions.start_afresh))
    try:
        database = Database(pool)
        async with database.transaction() as connection:
            await _migrate(connection)
        yield database
    finally:
        pool.terminate()
        beating.cancel()
        await asyncio.wait([beating])


async def _prepare(connection: _Session) -> None:
    for name in ("json", "jsonb"):
        await connection.set_type_codec(name, schema="pg_catalog", encoder=encode_json_text, decoder=decode_json)


async def _keep(connection: object) -> None:
    """Saves asyncpg's round trip to reset a session: settings here are local, and locks are given back."""


async def _migrate(connection: Connection) -> None:
    if connection.get_server_version().major < OLDEST_POSTGRES:
        raise Unavailable(f"Cubemill needs Postgres {OLDEST_POSTGRES} or later")
    if (encoding := connection.get_settings().server_encoding) != "UTF8":
        raise Unavailable(f"The database's encoding is {encoding}; Cubemill needs one made with ENCODING 'UTF8'")
    await connection.execute(
        """
        SELECT pg_advisory_xact_lock(hashtext('cubemill migrations'));
        CREATE SCHEMA IF NOT EXISTS cubemill;
        CREATE TABLE IF NOT EXISTS cubemill.migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())
        """
    )
    applied = {row["name"] for row in await connection.fetch("SELECT name FROM cubemill.migrations")}
    known = {path.stem: path for path in sorted(_MIGRATIONS.glob("*.sql"))}
    if applied - known.keys():
        raise Unavailable("This database was written by a later version of Cubemill; upgrade to open it")
    for name, path in known.items():
        if name not in applied:
            await connection.execute(path.read_text())
            await connection.execute("INSERT INTO cubemill.migrations (name) VALUES ($1)", name)
