"""How far each source has got. A mark is put only in the transaction that tracks the data behind it."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from cubemill.sources.model import Source
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

WHOLE = ""  # the path of the mark that is for the source as a whole


class Checkpoint(Struct, frozen=True):
    version: str | None = None
    digest: bytes | None = None
    cursor: Any = None
    last_run: datetime | None = None


async def get(connection: Connection, source: Source, path: str) -> Checkpoint:
    return Checkpoint(*await connection.fetchrow(SQL["get"], source.id, source.definition.target, path) or ())


async def seen(connection: Connection, source: Source) -> dict[str, str]:
    """The version of each path."""
    rows = await connection.fetch(SQL["seen"], source.id, source.definition.target)
    return {row["path"]: row["version"] for row in rows}


async def put(connection: Connection, source: Source, path: str, mark: Checkpoint) -> None:
    target = source.definition.target
    await connection.execute(SQL["put"], source.id, target, path, mark.version, mark.digest, mark.cursor, mark.last_run)


async def forget(connection: Connection, source_id: int) -> None:
    await connection.execute(SQL["forget"], source_id)
