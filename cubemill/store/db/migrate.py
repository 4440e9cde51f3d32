"""Bringing a database up to date with the files in `store/migrations/`."""

from pathlib import Path

from cubemill.core.errors import Unavailable
from cubemill.store.db.connection import Connection

OLDEST_POSTGRES = 15
_MIGRATIONS = Path(__file__).parents[1] / "migrations"


async def migrate(connection: Connection) -> None:
    """Applies each missing migration in the caller's transaction. Services that start together take turns."""
    await _check_server(connection)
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


async def _check_server(connection: Connection) -> None:
    major_version = await connection.fetchval("SELECT current_setting('server_version_num')::int / 10000")
    if major_version < OLDEST_POSTGRES:
        raise Unavailable(f"Cubemill needs Postgres {OLDEST_POSTGRES} or later")
    encoding = await connection.fetchval("SHOW server_encoding")
    if encoding != "UTF8":
        raise Unavailable(f"The database's encoding is {encoding}; Cubemill needs one made with ENCODING 'UTF8'")
