"""The jobs that a service runs in the background."""

import asyncio
from typing import TYPE_CHECKING

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.receive.idempotency import delete_old_responses
from cubemill.ingestion.receive.inbox import Inbox
from cubemill.ingestion.receive.uploads import UploadReceiver
from cubemill.monitoring.jobs import monitor
from cubemill.runtime.schema_evolution import make_validation_job
from cubemill.sinks.job import Sender
from cubemill.sources.pull.job import Puller
from cubemill.sources.pull.queue import forget_idle_pulls
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.notifications import Topic
from cubemill.store.files import offload, orphans, retention
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.queue import POLL_SECONDS, at_most, every, repeat, run_queue
from cubemill.store.jobs.sends import forget_old_sends
from cubemill.store.tracker import repository as tracker
from cubemill.transformer.runs import Runner, delete_idle_runs

if TYPE_CHECKING:
    from cubemill.runtime.dask import Cluster

_SWEEP_SECONDS = 60
_CLEAN_UP_SECONDS = 3600


def optional_cluster(settings: Settings, database_url: str) -> "Cluster | None":
    """The Dask cluster that the settings name, if they name one."""
    if not settings.dask_scheduler:
        return None
    try:
        from cubemill.runtime.dask import Cluster
    except ImportError:
        raise Invalid("Using a Dask cluster needs an extra: pip install 'cubemill[cluster]'") from None
    return Cluster(settings, database_url)


async def run_jobs(
    store: Store,
    catalogs: CatalogCache,
    uploads: UploadReceiver,
    runner: Runner,
    puller: Puller,
    sender: Sender,
    cluster: "Cluster | None",
) -> None:
    """Runs every background job until cancelled. With a cluster, files are validated and loaded there."""

    async def sync_folders(connection: Connection, pid: int) -> None:
        await tracker.sync_folders(connection, store.folders, pid)

    async def start_scheduled_runs() -> float | None:
        return await scheduler.fire_due(store.database, runner.start_on_tick)

    wakeups = store.database.wakeups
    async with asyncio.TaskGroup() as jobs:
        validation = make_validation_job(store, catalogs)
        if cluster:
            jobs.create_task(validation.work(cluster.validate))
            jobs.create_task(runner.work(cluster.load, at_once=6))
        else:
            jobs.create_task(validation.work(validation.validate))
            jobs.create_task(runner.work(runner.load, at_once=4))
        jobs.create_task(puller.work())
        jobs.create_task(sender.work())
        jobs.create_task(repeat("Starting runs on arrival", store.wakeup, runner.start_on_arrival))
        jobs.create_task(repeat("Starting runs on time", wakeups[Topic.SCHEDULES], start_scheduled_runs))
        jobs.create_task(
            run_queue(
                store.database, wakeups[Topic.MOVES], Lock.FOLDER_SYNC, tracker.pending_moves, sync_folders, at_most(1)
            )
        )
        jobs.create_task(every(POLL_SECONDS, "Watching the inbox", Inbox(store, catalogs, uploads).watch))
        jobs.create_task(every(_SWEEP_SECONDS, "Sweeping the data folders", lambda: orphans.sweep(store)))
        jobs.create_task(offload.run_on_schedule(store))
        jobs.create_task(monitor(store, catalogs))
        jobs.create_task(every(_CLEAN_UP_SECONDS, "Removing expired files", lambda: retention.expire_files(store)))
        await every(_CLEAN_UP_SECONDS, "Cleaning up", lambda: _clean_up(store))


async def _clean_up(store: Store) -> None:
    async with store.database.connection() as connection:
        await delete_old_responses(connection)
        await delete_idle_runs(connection)
        await forget_idle_pulls(connection)
        await forget_old_sends(connection)
