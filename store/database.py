"""Connections to Postgres, the migrations, and the one place where identifiers are quoted."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import asyncpg
import msgspec

from store import jsontext
from store.errors import Busy, Unavailable

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
else:
    Connection, Pool = asyncpg.pool.PoolConnectionProxy, asyncpg.Pool

T = TypeVar("T")

POOL_SIZE = 24
MOST_WAITING = 1000  # for a connection
LONGEST_WAIT_SECONDS = 30
OLDEST_POSTGRES = 15
_MIGRATIONS = Path(__file__).with_name("migrations")
_SESSION = {
    "application_name": "cubemill",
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


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    try:
        pool = await asyncpg.create_pool(
            url,
            min_size=1,
            max_size=POOL_SIZE,
            init=_prepare,
            reset=_keep,
            server_settings=_SESSION,
            timeout=10,
        )
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise Unavailable(f"The database cannot be reached: {error}. Check CUBEMILL_DATABASE_URL") from error
    try:
        database = Database(pool)
        async with database.transaction() as connection:
            await _migrate(connection)
        yield database
    finally:
        pool.terminate()


async def _prepare(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    for name in ("json", "jsonb"):
        await connection.set_type_codec(
            name, schema="pg_catalog", encoder=jsontext.encode_text, decoder=jsontext.decode
        )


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
