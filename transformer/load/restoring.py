"""Bringing back the files that a replacement or an undo took out, if their bytes are still kept."""

import asyncio
from collections.abc import Sequence

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.files import csv_format, retention
from cubemill.store.files.local import Folders
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status


async def restore(connection: Connection, store: Store, files: Sequence[File]) -> list[File]:
    """Puts deleted files back in the states that they had. The caller adds the rows of those that were loaded."""
    restored = []
    for listed in files:
        file = await tracker.get(connection, listed.pid, lock=True)
        if file.restore_to is None:  # it has been re-ingested meanwhile
            continue
        if not await asyncio.to_thread(_is_kept, store.folders, file):
            raise Conflict(
                f"{retention.describe_missing(file)}. So its rows cannot come back, and nothing has been undone.",
                code=Code.REPLACED_FILE_NOT_KEPT,
                pids=[file.pid],
                choices=[Choice("Undo it, and leave neither version", {"skip_restore": "true"})],
            )
        restored.append(await tracker.move(connection, file, file.restore_to))
    return restored


async def restore_corrections(connection: Connection, store: Store, originals: Sequence[File]) -> list[File]:
    """Restores the corrections that went with files now being loaded again, and returns the loaded ones.

    Where a correction is no longer kept, its rows count as rejected again.
    """
    corrections = await history.restored_with(connection, originals)
    kept = [file for file in corrections if await asyncio.to_thread(_is_kept, store.folders, file)]
    return [file for file in await restore(connection, store, kept) if file.is_loaded]


def _is_kept(folders: Folders, file: File) -> bool:
    if file.expired_at:
        return False
    if file.restore_to is Status.VALIDATING:  # its validation will say if the original is missing
        return True
    try:
        with folders.open(file.name(Artifact.ACCEPTED)) as content:
            return csv_format.checksum(content, file.stats.accepted_size) == file.stats.accepted_crc
    except FileNotFoundError:
        return False
