"""Full refreshes: the files of one FULL pull, which replace all that their source loaded before, or none does.

The tracker's column `snapshot` holds a full refresh's id. Call these functions within a transaction.
"""

from dataclasses import dataclass

from cubemill.core.errors import Code, Failure
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status

SQL = named_queries(__file__)


@dataclass(frozen=True)
class FullRefresh:
    source_id: int
    files: list[File]  # in order, and locked; empty while any is missing, not yet validated or failed


async def begin(connection: Connection) -> int:
    """A new id, for the files of one full refresh to share."""
    full_refresh_id: int = await connection.fetchval(SQL["begin"])
    return full_refresh_id


async def complete(connection: Connection, full_refresh_id: int) -> None:
    """Records that no more files will come. Any that a run has put on hold are released for the next run."""
    for file in await tracker.unstage(connection, full_refresh_id):
        if file.held:
            await tracker.move(connection, file, Status.UPLOADED)


async def abandon(connection: Connection, source_id: int) -> None:
    """Deletes the files of a source's full refresh that was never completed, and detaches them from its pull."""
    failure = Failure(Code.CONFLICT, "Not loaded, as its FULL pull was cut short")
    for file in await tracker.detach_staged(connection, source_id):
        if not file.is_finished:
            await tracker.move(connection, file, Status.DELETED, error=failure)


async def drop_failed(connection: Connection) -> None:
    """Deletes the waiting files of each full refresh in which a file has failed or been deleted."""
    for row in await connection.fetch(SQL["waiting_in_failed"]):
        failed = await tracker.get(connection, row["failed_pid"])
        message = f"Not loaded, as {failed} of the same FULL pull did not load"
        failure = Failure(Code.CONFLICT, message, pids=(failed.pid,))
        await tracker.move(connection, row_as(File, row), Status.DELETED, error=failure)


async def reopen(connection: Connection, file: File) -> list[File]:
    """Returns the files of this one's failed full refresh, and detaches them from their pull for copies to join it.

    Returns none if the pull did not fetch all its files, or if the source has had another since.
    """
    files = tracker.files_of(await connection.fetch(SQL["lock_files"], file.full_refresh_id))
    is_whole = all(each.pull_id is not None and not each.staged for each in files)
    has_later = await connection.fetchval(SQL["has_later_refresh"], file.source_id, file.full_refresh_id, file.spec_id)
    if has_later or not is_whole:
        return []
    await drop_failed(connection)
    await tracker.detach_from_pull(connection, [each.pid for each in files])
    return files


async def of(connection: Connection, file: File) -> FullRefresh | None:
    """The full refresh that a file belongs to, if any."""
    if file.full_refresh_id is None or file.source_id is None:
        return None
    if not await connection.fetchval(SQL["is_ready"], file.pid):
        return FullRefresh(file.source_id, [])
    rows = await connection.fetch(SQL["lock_files"], file.full_refresh_id)
    return FullRefresh(file.source_id, tracker.files_of(rows))


async def replaced_by(connection: Connection, source_id: int, spec_id: int, position: int | None) -> list[File]:
    """Locks and returns the source's files that come before `position`, or all of them if that is None."""
    return tracker.files_of(await connection.fetch(SQL["replaced_by"], source_id, spec_id, position))
