"""How far each place has been read. A checkpoint is stored in the transaction that tracks the data behind it."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct

from cubemill.sources.model import Definition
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
    is_gone: bool = False  # the last listing did not have this file


async def get(connection: Connection, place_id: int, target: str, path: str) -> Checkpoint:
    """The checkpoint of a path, which is empty if none is stored."""
    row = await connection.fetchrow(SQL["get"], place_id, target, path)
    if row is None:
        return Checkpoint()
    return Checkpoint(*row)


async def of_files(connection: Connection, place_id: int, definition: Definition) -> dict[str, Checkpoint]:
    """By path, the checkpoint of each file that has been fetched for the spec which it is now routed to."""
    found = {}
    for target, path, version, digest, is_gone in await connection.fetch(SQL["of_files"], place_id):
        routed = definition.for_file(path)
        if routed and routed.target == target:
            found[path] = Checkpoint(version, digest, is_gone=is_gone)
    return found


async def put(connection: Connection, place_id: int, target: str, path: str, checkpoint: Checkpoint) -> None:
    values = (checkpoint.version, checkpoint.digest, checkpoint.cursor, checkpoint.last_run)
    await connection.execute(SQL["put"], place_id, target, path, *values)


async def set_gone(connection: Connection, place_id: int, paths: Collection[str], *, is_gone: bool) -> None:
    await connection.execute(SQL["set_gone"], place_id, list(paths), is_gone)


async def remove(connection: Connection, place_id: int, paths: Collection[str]) -> None:
    await connection.execute(SQL["remove"], place_id, list(paths))


async def start_over(connection: Connection, place_id: int) -> None:
    """Has everything fetched again. Each file's digest stays, as it tells which rows came from that path."""
    await connection.execute(SQL["start_over"], place_id)


async def forget(connection: Connection, place_id: int) -> None:
    await connection.execute(SQL["forget"], place_id)


async def put_earlier(connection: Connection, place_id: int, pid: int, checkpoint: Checkpoint) -> None:
    """Keeps the checkpoint from which a file of records was read, in case that file fails."""
    await connection.execute(SQL["put_earlier"], pid, place_id, checkpoint.cursor, checkpoint.last_run)


async def before_failed(connection: Connection, place_id: int, spec_id: int) -> dict[int, Checkpoint]:
    """By pid, oldest first, the checkpoint from which each failed file of records was read."""
    await connection.execute(SQL["remove_settled_earlier"], place_id)
    rows = await connection.fetch(SQL["before_failed"], place_id, spec_id)
    return {pid: Checkpoint(cursor=cursor, last_run=last_run) for pid, cursor, last_run in rows}
