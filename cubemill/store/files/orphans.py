"""Clearing up after a crash or a pause: what was written but never committed, and what was put back too late."""

import asyncio
import logging

from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection, named_queries
from cubemill.store.files.local import Folder
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import pid_in

SQL = named_queries(__file__)

log = logging.getLogger(__name__)


async def sweep(store: Store) -> None:
    """Strays are moved, never removed: after a restore from an older backup they may be someone's only copy."""
    await asyncio.to_thread(store.folders.remove_abandoned_temp_files)
    names = await asyncio.to_thread(store.folders.names_in, Folder.RECEIVED, Folder.INPUT, Folder.PROCESSING)
    async with store.database.connection() as connection:
        strays = await _untracked(connection, names)
        tracked = [pid_in(name) for name in set(names).difference(strays)]
        await tracker.request_folder_sync(connection, [pid for pid in tracked if pid is not None])
        if not strays:
            return
        names += await asyncio.to_thread(store.folders.names_in, Folder.ERROR)
        for (spec_id,) in await connection.fetch(SQL["specs"]):
            await locks.take(connection, Lock.INTAKE, [spec_id])  # whoever was writing one has now committed, or failed
        strays = await _untracked(connection, names)
    for name in strays:
        await asyncio.to_thread(store.folders.move, name, Folder.UNTRACKED)
        log.warning("%s is not in the tracker, and was moved to %s", name, Folder.UNTRACKED)


async def _untracked(connection: Connection, names: list[str]) -> list[str]:
    pids = {name: pid for name in names if (pid := pid_in(name)) is not None}
    files = {file.pid: file for file in tracker.files_of(await connection.fetch(SQL["files"], list(pids.values())))}
    return [name for name, pid in pids.items() if pid not in files or files[pid].artifact_named(name) is None]
