"""How far each source has been read. A checkpoint is stored in the transaction that tracks the data behind it."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from cubemill.sources.model import Source
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

WHOLE_SOURCE = ""  # the path under which the checkpoint of the source as a whole is stored


class Checkpoint(Struct, frozen=True):
    """For a file, its version and digest. For a whole source, its cursor and when its last successful pull began."""

    version: str | None = None
    digest: bytes | None = None
    cursor: Any = None
    last_run: datetime | None = None


async def get(connection: Connection, source: Source, path: str) -> Checkpoint:
    """The checkpoint of a path, which is empty if none is stored."""
    row = await connection.fetchrow(SQL["get"], source.id, source.definition.target, path)
    if row is None:
        return Checkpoint()
    return Checkpoint(*row)


async def seen(connection: Connection, source: Source) -> dict[str, str]:
    """The version of each file that has been fetched, by path."""
    rows = await connection.fetch(SQL["seen"], source.id, source.definition.target)
    return {row["path"]: row["version"] for row in rows}


async def put(connection: Connection, source: Source, path: str, checkpoint: Checkpoint) -> None:
    target = source.definition.target
    await connection.execute(
        SQL["put"],
        source.id,
        target,
        path,
        checkpoint.version,
        checkpoint.digest,
        checkpoint.cursor,
        checkpoint.last_run,
    )


async def forget(connection: Connection, source_id: int) -> None:
    """Deletes a source's checkpoints, so that its next pull fetches everything."""
    await connection.execute(SQL["forget"], source_id)
