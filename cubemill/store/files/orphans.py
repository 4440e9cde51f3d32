"""Cleaning up after a crash or a pause: files that were never committed, and files left in the wrong folder."""

import asyncio
import logging
from collections.abc import Iterable

from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folder
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import pid_in

SQL = named_queries(__file__)

log = logging.getLogger(__name__)


async def sweep(store: Store) -> None:
    """Moves each orphan, a file that the tracker does not know, to `untracked-files`.

    An orphan is never removed: after a restore from an older backup it may be someone's only copy.
    """
    await asyncio.to_thread(store.folders.remove_abandoned_temp_files)
    names = await asyncio.to_thread(store.folders.names_in, Folder.RECEIVED, Folder.INPUT, Folder.PROCESSING)
    async with store.database.connection() as connection:
        orphans = await _orphans_among(connection, names)
        # A paused process may have put a finished file back in one of these folders.
        tracked = _pids_by_name(set(names).difference(orphans))
        await tracker.request_folder_sync(connection, list(tracked.values()))
        if not orphans:
            return
        names += await asyncio.to_thread(store.folders.names_in, Folder.ERROR)
        await _wait_for_writers(connection)
        orphans = await _orphans_among(connection, names)
    for name in orphans:
        await asyncio.to_thread(store.folders.move, name, Folder.UNTRACKED)
        log.warning("%s is not in the tracker, and was moved to %s", name, Folder.UNTRACKED)


async def _wait_for_writers(connection: Connection) -> None:
    """Returns once each transaction that was adding a file has committed or failed."""
    for (spec_id,) in await connection.fetch(SQL["specs"]):
        await locks.take(connection, Lock.INTAKE, [spec_id])


async def _orphans_among(connection: Connection, names: list[str]) -> list[str]:
    pids = _pids_by_name(names)
    rows = await connection.fetch(SQL["files"], list(pids.values()))
    files = {file.pid: file for file in tracker.files_of(rows)}
    return [name for name, pid in pids.items() if pid not in files or files[pid].artifact_named(name) is None]


def _pids_by_name(names: Iterable[str]) -> dict[str, int]:
    """The pid in each name. Names that Cubemill would not have made are left out."""
    pids = {name: pid_in(name) for name in names}
    return {name: pid for name, pid in pids.items() if pid is not None}
