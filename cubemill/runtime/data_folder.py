"""Ties the data folder, or the bucket, to its database, so that no service works on the wrong files."""

import asyncio
from collections.abc import Sequence

from cubemill.core.errors import Code, Failure, Unavailable
from cubemill.ingestion.receive import idempotency
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.files import missing
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

SQL = named_queries(__file__)

_MOST_LISTED = 50
_LOST = Failure(Code.NOT_FOUND, "This file was lost from the service's data folder before it loaded; send it again")


async def verify(store: Store) -> None:
    """Raises unless the folder is this database's and has its files. At the first start, it marks the folder."""
    folders = store.folders
    async with store.database.transaction() as connection:
        [(database_id, is_marked, has_files)] = await connection.fetch(SQL["lock"])
        marked_ids = await asyncio.to_thread(folders.marked_ids)
        files = await missing.waiting_files(connection, folders)
        files += await missing.latest_loaded_files(connection, folders)
        # A database from before there were markers knows its folder by its files alone.
        may_mark = not is_marked and (has_files or not marked_ids)
        if database_id not in marked_ids and not may_mark:
            raise _refusal(store, "does not belong to this database", files)
        if files:
            raise _refusal(store, "lacks files that the database has accepted, so it may be an older copy", files)
        if database_id not in marked_ids:
            await asyncio.to_thread(folders.mark, database_id)
        if not is_marked:
            await connection.execute(SQL["set_marked"])
    folders.expect(database_id)


async def verify_marker(store: Store, connection: Connection) -> None:
    """The quick check for a worker, whose service has made the full one."""
    database_id = await connection.fetchval(SQL["get"])
    if database_id not in await asyncio.to_thread(store.folders.marked_ids):
        raise Unavailable(f"{_describe(store)}, as a Dask worker sees it, does not belong to this database")
    store.folders.expect(database_id)


async def adopt(store: Store) -> list[File]:
    """Makes the folder this database's as it is. Returns the waiting files that it lacks, which end in `Error`.

    Their idempotency keys are forgotten, as are those of missing files that had failed, so that a resend is taken.
    """
    async with store.database.transaction() as connection:
        database_id = await connection.fetchval(SQL["adopt"])
        lost = await missing.waiting_files(connection, store.folders)
        for file in lost:
            if file.file_status is Status.UPLOADED:
                file = await tracker.move(connection, file, Status.PROCESSING)
            await tracker.move(connection, file, Status.ERROR, error=_LOST)
        failed = await missing.failed_files(connection, store.folders)
        await idempotency.forget_responses(connection, [file.pid for file in (*lost, *failed)])
        await asyncio.to_thread(store.folders.mark, database_id)
    return lost


def describe_file(file: File) -> str:
    """A file as an operator needs it: what to look for on disk, and whom to ask for it again."""
    sent = f"sent to {file.ingestion_name} by {file.sender} at {file.created_at:%Y-%m-%d %H:%M} UTC"
    return f"{file.name(Artifact.ORIGINAL)}: {file}, {file.file_status}, {sent}"


def _describe(store: Store) -> str:
    if store.settings.files_url:
        return "The bucket in CUBEMILL_FILES_URL"
    return f"The data folder {store.settings.data_dir}"


def _refusal(store: Store, problem: str, files: Sequence[File]) -> Unavailable:
    lines = [f"{_describe(store)} {problem}."]
    if files:
        lines.append("These files are missing or incomplete:")
        lines += [f"  {describe_file(file)}" for file in files[:_MOST_LISTED]]
    if len(files) > _MOST_LISTED:
        lines.append(f"  and {len(files) - _MOST_LISTED:,} more")
    lines.append(
        "Check CUBEMILL_DATA_DIR, CUBEMILL_FILES_URL and CUBEMILL_DATABASE_URL: all services on one database need the "
        "same folder. If the right one is lost for good, `cubemill adopt-folder` goes on with this one."
    )
    return Unavailable("\n".join(lines))
