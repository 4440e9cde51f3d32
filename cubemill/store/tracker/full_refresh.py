"""Snapshots: the files of one pull, which replace all that their source loaded before, together or not at all."""

from dataclasses import dataclass

from cubemill.core.errors import Code, Failure
from cubemill.store.db.pool import Connection, named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status

SQL = named_queries(__file__)


@dataclass(frozen=True)
class Snapshot:
    source_id: int
    files: list[File]  # in order, and locked; none while some are missing, unchecked or have failed


async def begin(connection: Connection) -> int:
    snapshot: int = await connection.fetchval(SQL["begin"])
    return snapshot


async def complete(connection: Connection, snapshot: int) -> None:
    """Within a transaction, says that no more files will come. Those that a run has set aside wait for the next."""
    for file in await tracker.unstage(connection, snapshot):
        if file.held:
            await tracker.move(connection, file, Status.UPLOADED)


async def abandon(connection: Connection, source_id: int) -> None:
    """Within a transaction, drops the files of a snapshot that was never completed, and parts them from its pull."""
    for file in await tracker.detach_staged(connection, source_id):
        if not file.is_finished:
            await tracker.move(
                connection,
                file,
                Status.DELETED,
                error=Failure(Code.CONFLICT, "Not loaded, as its FULL pull was cut short"),
            )


async def drop_spoilt(connection: Connection) -> None:
    """Within a transaction, drops the waiting files of each snapshot that has lost one."""
    rows = await connection.fetch(SQL["spoilt"])
    for row, file in zip(rows, tracker.files_of(rows), strict=True):
        cause = f"Not loaded, as {await tracker.get(connection, row['lost'])} of the same FULL pull did not load"
        await tracker.move(connection, file, Status.DELETED, error=Failure(Code.CONFLICT, cause, pids=(row["lost"],)))


async def of(connection: Connection, file: File) -> Snapshot | None:
    row = await connection.fetchrow(SQL["of"], file.pid)
    if row is None:
        return None
    files = tracker.files_of(await connection.fetch(SQL["files"], row["snapshot"])) if row["is_ready"] else []
    return Snapshot(row["source_id"], files)


async def replaced_by(connection: Connection, source_id: int, spec_id: int, position: int | None) -> list[File]:
    """The source's files, now locked, that come before `position`; with None, all of them."""
    return tracker.files_of(await connection.fetch(SQL["replaced_by"], source_id, spec_id, position))
