"""Finding the files that the tracker names and the data folders lack."""

import asyncio

from cubemill.core.errors import Unavailable
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

SQL = named_queries(__file__)


def require_original(folders: Folders, file: File) -> None:
    """Raises a transient error if the bytes that were acknowledged are not all there. This blocks.

    The file then waits and does not fail: the right folder may come back, or another service may have it.
    """
    if not _has(folders, file, Artifact.ORIGINAL):
        raise Unavailable(
            f"{file} is missing from the data folders, and waits for them to be put right. "
            "If it is lost for good, stop the service and run `cubemill adopt-folder`"
        )


async def waiting_files(connection: Connection, folders: Folders) -> list[File]:
    """The files that have yet to load, and are missing or shorter than the tracker says."""
    files = tracker.files_of(await connection.fetch(SQL["waiting"]))
    found = await asyncio.gather(*(asyncio.to_thread(_can_load, folders, file) for file in files))
    suspects = [file for file, is_found in zip(files, found, strict=True) if not is_found]
    # A running replica may have been moving one just then.
    return [file for file in suspects if not await asyncio.to_thread(_can_load, folders, file)]


async def latest_loaded_files(connection: Connection, folders: Folders) -> list[File]:
    """The loaded files that are newer than any in the folders, which shows the folders to be an older copy."""
    missing = []
    for file in tracker.files_of(await connection.fetch(SQL["latest_loaded"])):
        if await asyncio.to_thread(_has, folders, file, Artifact.ORIGINAL):
            break
        missing.append(file)
    return missing


async def failed_files(connection: Connection, folders: Folders) -> list[File]:
    """The files in `Error` that were sent with an idempotency key, and have no original to be re-ingested from."""
    files = tracker.files_of(await connection.fetch(SQL["failed_with_key"]))
    return [file for file in files if not await asyncio.to_thread(_has, folders, file, Artifact.ORIGINAL)]


def _can_load(folders: Folders, file: File) -> bool:
    if not _has(folders, file, Artifact.ORIGINAL):
        return False
    return file.file_status is Status.VALIDATING or _has(folders, file, Artifact.ACCEPTED)


def _has(folders: Folders, file: File, artifact: Artifact) -> bool:
    return folders.size(file.name(artifact)) >= file.stats.size(artifact)
