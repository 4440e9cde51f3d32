"""Bringing a database up to date with the files in `store/migrations/`."""

from pathlib import Path

from cubemill.core.errors import Unavailable
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

_MIGRATIONS = Path(__file__).parents[1] / "migrations"


def known_migrations() -> dict[str, Path]:
    """By name, in order."""
    return {path.stem: path for path in sorted(_MIGRATIONS.glob("*.sql"))}


async def migrate(connection: Connection) -> None:
    """Applies each missing migration in the caller's transaction. Services that start together take turns."""
    await connection.execute(
        """
        SELECT pg_advisory_xact_lock(hashtext('cubemill migrations'));
        DO $$ BEGIN  -- IF NOT EXISTS would need the right to create schemas at every start
            IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'cubemill') THEN CREATE SCHEMA cubemill; END IF;
        END $$;
        CREATE TABLE IF NOT EXISTS cubemill.migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())
        """
    )
    applied = {row["name"] for row in await connection.fetch("SELECT name FROM cubemill.migrations")}
    known = known_migrations()
    if applied - known.keys():
        raise Unavailable("This database was written by a later version of Cubemill; upgrade to open it")
    if applied and applied != known.keys():
        await _set_replica_identities(connection)  # as a migration may update rows
    for name, path in known.items():
        if name not in applied:
            await connection.execute(path.read_text())
            await connection.execute("INSERT INTO cubemill.migrations (name) VALUES ($1)", name)
            await _set_replica_identities(connection)


async def _set_replica_identities(connection: Connection) -> None:
    """In a publication, Postgres refuses to update or delete the rows of a table that has no replica identity."""
    for (table,) in await connection.fetch(SQL["tables_without_replica_identity"]):
        await connection.execute(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
