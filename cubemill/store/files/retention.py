"""Retention and purging: a finished file's artifacts are removed, and its tracker entry and loaded rows stay."""

import asyncio

from cubemill.core.errors import Conflict
from cubemill.store.context import Store
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

SQL = named_queries(__file__)

_NOTE = "The retention period has removed the file's copies, so it cannot be read again or downloaded."
_PURGE_NOTE = "The file's copies have been purged, so it cannot be read again or downloaded."


async def expire_files(store: Store) -> None:
    """Removes the artifacts of the files that are due."""
    if store.settings.retention_days is None:
        return
    async with store.database.connection() as connection:
        for (pid,) in await connection.fetch(SQL["due"], store.settings.retention_days):
            async with connection.transaction():  # the row's lock keeps the artifacts from being moved meanwhile
                file = await tracker.expire(connection, pid, _NOTE)
                if file:
                    await asyncio.to_thread(_remove_artifacts, store, file)


async def purge(store: Store, pid: int) -> None:
    """Removes the artifacts of a deleted file, and of the other deleted files that hold its rows."""
    async with store.database.transaction() as connection:
        file = await tracker.get(connection, pid, lock=True)
        if file.file_status is not Status.DELETED:
            raise Conflict(f"{file} has just been loaded again; ask for its status and try again")
        for copy in await history.copies_of(connection, file):
            expired = await tracker.expire(connection, copy.pid, _PURGE_NOTE, purged=True)
            if expired:
                await asyncio.to_thread(_remove_artifacts, store, expired)


async def explain_missing(store: Store, file: File) -> str:
    """The message that explains why one of a file's artifacts cannot be found."""
    async with store.database.connection() as connection:
        return describe_missing(await tracker.get(connection, file.pid))


def describe_missing(file: File) -> str:
    expired_at = file.expired_at
    if expired_at is None:
        return f"The copy of {file} is no longer kept in the data folders"
    if file.purged:
        return f"The copy of {file} is no longer kept: it was purged on {expired_at:%Y-%m-%d}"
    return (
        f"The copy of {file} is no longer kept: the retention period (CUBEMILL_RETENTION_DAYS) "
        f"removed it on {expired_at:%Y-%m-%d}"
    )


def _remove_artifacts(store: Store, file: File) -> None:
    for artifact in Artifact:
        store.folders.remove(file.name(artifact))
