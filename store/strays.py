"""Clearing up after a crash: what was written for a file whose tracker row was never committed."""

import asyncio
import logging
import re
from typing import NoReturn

from store import locks
from store.context import Store
from store.database import Connection, named_queries
from store.folders import Folder
from store.locks import Lock
from store.work import persist

SQL = named_queries(__file__)

_SWEEP_SECONDS = 60
_OUR_NAME = re.compile(r"([^.]+_\d+_[0-9a-f]{6})\.(?:csv|original|errors|faults)\b")

log = logging.getLogger(__name__)


async def keep_sweeping(store: Store) -> NoReturn:
    while True:
        await persist("Sweeping the data folders", lambda: _sweep(store))
        await asyncio.sleep(_SWEEP_SECONDS)


async def _sweep(store: Store) -> None:
    """Strays are moved, never removed: after a restore from an older backup they may be someone's only copy."""
    await asyncio.to_thread(store.folders.remove_abandoned_drafts)
    names = await asyncio.to_thread(store.folders.names_in, Folder.RECEIVED, Folder.INPUT)
    async with store.database.connection() as connection:
        if not await _untracked(connection, names):
            return
        names += await asyncio.to_thread(store.folders.names_in, Folder.ERROR)
        for (spec_id,) in await connection.fetch(SQL["specs"]):
            await locks.take(connection, Lock.INTAKE, [spec_id])  # whoever was writing one has now committed, or failed
        strays = await _untracked(connection, names)
    for name in strays:
        await asyncio.to_thread(store.folders.move, name, Folder.UNTRACKED)
        log.warning("%s is not in the tracker, and was moved to %s", name, Folder.UNTRACKED)


async def _untracked(connection: Connection, names: list[str]) -> list[str]:
    owners = {name: f"{found[1]}.csv" for name in names if (found := _OUR_NAME.match(name))}
    tracked = {name for (name,) in await connection.fetch(SQL["tracked"], list(owners.values()))}
    return [name for name, owner in owners.items() if owner not in tracked]
