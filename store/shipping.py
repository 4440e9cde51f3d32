"""Moving finished files from the local folders to a bucket, on a schedule."""

import asyncio
from functools import partial

from store import clock
from store.bucket_folders import ShippingFolders
from store.clock import Schedule, Timetable
from store.context import Store
from store.database import Connection, named_queries, row_as
from store.errors import Invalid
from store.files import File, pid_in
from store.folders import Folder
from store.locks import Lock
from store.work import POLL_SECONDS, Bell, every, work_through

SQL = named_queries(__file__)

_FOLDERS = {"Archive": Folder.ARCHIVED, "Error": Folder.ERROR}


async def set_schedule(store: Store, scheduled_type: str, scheduled_at: str, timezone: str) -> Schedule:
    schedule = Schedule(_known(scheduled_type), scheduled_at, timezone)
    if schedule.on_arrival:
        raise Invalid("scheduled_at must be a cron expression; to keep every file in a bucket, set CUBEMILL_FILES_URL")
    schedule.check()
    if store.settings.files_url:
        raise Invalid("Every file is in a bucket already, as CUBEMILL_FILES_URL is set")
    if not isinstance(store.folders, ShippingFolders):
        raise Invalid("There is no bucket to move files to; start the service with CUBEMILL_ARCHIVE_URL")
    await asyncio.to_thread(store.folders.bucket.probe_for_operator)
    async with store.database.connection() as connection:
        await clock.put(connection, schedule, Timetable.SHIPMENTS)
    return schedule


async def remove_schedule(store: Store, scheduled_type: str) -> None:
    async with store.database.connection() as connection:
        await clock.remove(connection, _known(scheduled_type), Timetable.SHIPMENTS)


def _known(scheduled_type: str) -> str:
    if scheduled_type.capitalize() not in _FOLDERS:
        raise Invalid("scheduled_type must be Archive or Error")
    return scheduled_type.capitalize()


async def keep_shipping(store: Store) -> None:
    """A tick leaves a row, so that whoever finds it can finish the shipment."""
    if not isinstance(store.folders, ShippingFolders):
        return

    async def request(connection: Connection, name: str) -> None:
        await connection.execute(SQL["request"], _FOLDERS[name])

    async def due(connection: Connection) -> list[int]:
        return [shipment for (shipment,) in await connection.fetch(SQL["due"])]

    ticks = partial(clock.fire_due, store.database, request, Timetable.SHIPMENTS)
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(every(POLL_SECONDS, "Starting shipments", ticks))
        await work_through(store.database, Bell(), Lock.SHIPMENT, due, partial(_ship, store.folders), 1)


async def _ship(folders: ShippingFolders, connection: Connection, shipment: int) -> None:
    if (folder := await connection.fetchval(SQL["folder"], shipment)) is None:
        return
    for name in await asyncio.to_thread(folders.names_in, Folder(folder)):
        async with connection.transaction():
            row = await connection.fetchrow(SQL["settled"], pid_in(name))
            if row and row_as(File, row).part_named(name):
                await asyncio.to_thread(folders.ship, Folder(folder), name)
    await connection.execute(SQL["done"], shipment)
