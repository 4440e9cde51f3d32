"""The jobs that a service does in the background."""

import asyncio
from typing import TYPE_CHECKING

from cubemill.evolution import evolving_checker
from cubemill.monitoring.jobs import monitor
from ingestion.inbox import Inbox
from ingestion.receipts import forget_old_receipts
from ingestion.uploads import Uploads
from sources.puller import Puller
from sources.pulls import forget_idle_pulls
from spec.registry import Catalogs
from store import clock, retention, shipping, strays, tracker
from store.context import Store
from store.database import Connection
from store.errors import Invalid
from store.locks import Lock
from store.settings import Settings
from store.work import POLL_SECONDS, Bell, every, persist, repeat, work_through
from transformer.runs import Runner, forget_idle_runs

if TYPE_CHECKING:
    from cubemill.cluster import Cluster

_SWEEP_SECONDS = 60
_CLEAN_UP_SECONDS = 3600


def cluster_of(settings: Settings, database_url: str) -> "Cluster | None":
    if not settings.dask_scheduler:
        return None
    try:
        from cubemill.cluster import Cluster
    except ImportError:
        raise Invalid("Using a Dask cluster needs an extra: pip install 'cubemill[cluster]'") from None
    return Cluster(settings, database_url)


async def run_jobs(
    store: Store, catalogs: Catalogs, uploads: Uploads, runner: Runner, puller: Puller, cluster: "Cluster | None"
) -> None:
    async def file_away(connection: Connection, pid: int) -> None:
        await tracker.file_away(connection, store.folders, pid)

    async def keep_time() -> None:
        await clock.fire_due(store.database, runner.start_on_tick)

    async with asyncio.TaskGroup() as jobs:
        checker = evolving_checker(store, catalogs)
        jobs.create_task(checker.work((cluster or checker).check, at_once=6 if cluster else 2))
        jobs.create_task(runner.work((cluster or runner).load, at_once=6 if cluster else 4))
        jobs.create_task(puller.work())
        jobs.create_task(repeat("Starting runs on arrival", store.bell, runner.start_on_arrival))
        jobs.create_task(every(POLL_SECONDS, "Starting runs on time", keep_time))
        jobs.create_task(work_through(store.database, Bell(), Lock.FILING, tracker.misfiled, file_away, 1))
        jobs.create_task(persist("Watching the inbox", Inbox(store, catalogs, uploads).watch))
        jobs.create_task(every(_SWEEP_SECONDS, "Sweeping the data folders", lambda: strays.sweep(store)))
        jobs.create_task(shipping.keep_shipping(store))
        jobs.create_task(monitor(store, catalogs))
        jobs.create_task(every(_CLEAN_UP_SECONDS, "Removing expired files", lambda: retention.expire_files(store)))
        await every(_CLEAN_UP_SECONDS, "Cleaning up", lambda: _clean_up(store))


async def _clean_up(store: Store) -> None:
    async with store.database.connection() as connection:
        await forget_old_receipts(connection)
        await forget_idle_runs(connection)
        await forget_idle_pulls(connection)
