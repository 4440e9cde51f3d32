"""Moving finished files from the local folders to a bucket, on a schedule."""

import asyncio
from functools import partial

from cubemill.core.errors import Invalid
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.notifications import Topic
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.files.bucket import OffloadFolders
from cubemill.store.files.local import Folder
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.queue import at_most, repeat, run_queue
from cubemill.store.jobs.scheduler import Schedule, ScheduleTable
from cubemill.store.tracker.model import File, pid_in

SQL = named_queries(__file__)

_FOLDERS = {"Archive": Folder.ARCHIVED, "Error": Folder.ERROR}


async def set_schedule(store: Store, scheduled_type: str, scheduled_at: str, timezone: str) -> Schedule:
    schedule = Schedule(_schedule_name(scheduled_type), scheduled_at, timezone)
    if schedule.on_arrival:
        raise Invalid("scheduled_at must be a cron expression; to keep every file in a bucket, set CUBEMILL_FILES_URL")
    schedule.check()
    if store.settings.files_url:
        raise Invalid("Every file is in a bucket already, as CUBEMILL_FILES_URL is set")
    if not isinstance(store.folders, OffloadFolders):
        raise Invalid("There is no bucket to move files to; start the service with CUBEMILL_ARCHIVE_URL")
    await asyncio.to_thread(store.folders.bucket.probe_for_operator)
    async with store.database.connection() as connection:
        await scheduler.put(connection, schedule, ScheduleTable.SHIPMENTS)
    return schedule


async def remove_schedule(store: Store, scheduled_type: str) -> None:
    async with store.database.connection() as connection:
        await scheduler.remove(connection, _schedule_name(scheduled_type), ScheduleTable.SHIPMENTS)


def _schedule_name(scheduled_type: str) -> str:
    if scheduled_type.capitalize() not in _FOLDERS:
        raise Invalid("scheduled_type must be Archive or Error")
    return scheduled_type.capitalize()


async def run_on_schedule(store: Store) -> None:
    """Offloads folders on their schedules. A tick adds a row to `shipments`, so that any service can do the work."""
    if not isinstance(store.folders, OffloadFolders):
        return

    async def request(connection: Connection, name: str) -> None:
        await connection.execute(SQL["request"], _FOLDERS[name])

    async def due(connection: Connection) -> list[int]:
        return [shipment for (shipment,) in await connection.fetch(SQL["due"])]

    fire_due = partial(scheduler.fire_due, store.database, request, ScheduleTable.SHIPMENTS)
    wakeup = store.database.wakeups[Topic.SHIPMENTS]
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(repeat("Starting shipments", wakeup, fire_due))
        await run_queue(store.database, wakeup, Lock.SHIPMENT, due, partial(_offload_folder, store.folders), at_most(1))


async def _offload_folder(folders: OffloadFolders, connection: Connection, shipment: int) -> None:
    folder = await connection.fetchval(SQL["folder"], shipment)
    if folder is None:
        return
    for name in await asyncio.to_thread(folders.names_in, Folder(folder)):
        async with connection.transaction():
            row = await connection.fetchrow(SQL["lock_finished_file"], pid_in(name))
            if row and row_as(File, row).artifact_named(name):
                await asyncio.to_thread(folders.offload, Folder(folder), name)
    await connection.execute(SQL["done"], shipment)
