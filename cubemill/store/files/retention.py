"""The retention period: a finished file's artifacts are removed, and its tracker entry and loaded rows stay."""

import asyncio

from cubemill.store.context import Store
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File

SQL = named_queries(__file__)

_NOTE = "The retention period has removed the file's copies, so it cannot be re-ingested or downloaded."


async def expire_files(store: Store) -> None:
    """Removes the artifacts of the files that are due. A finished file never waits to load again, so this is safe."""
    if store.settings.retention_days is None:
        return
    async with store.database.connection() as connection:
        for (pid,) in await connection.fetch(SQL["due"], store.settings.retention_days):
            async with connection.transaction():  # the row's lock keeps the artifacts from being moved meanwhile
                file = await tracker.expire(connection, pid, _NOTE)
                if file:
                    await asyncio.to_thread(_remove_artifacts, store, file)


async def explain_missing(store: Store, file: File) -> str:
    """The message that explains why one of a file's artifacts cannot be found."""
    async with store.database.connection() as connection:
        expired_at = await connection.fetchval(SQL["expired_at"], file.pid)
    if expired_at is None:
        return f"The copy of {file} is no longer kept in the data folders"
    return (
        f"The copy of {file} is no longer kept: the retention period (CUBEMILL_RETENTION_DAYS) "
        f"removed it on {expired_at:%Y-%m-%d}"
    )


def _remove_artifacts(store: Store, file: File) -> None:
    for artifact in Artifact:
        store.folders.remove(file.name(artifact))
