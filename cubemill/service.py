"""The parts of a running service, joined together, and the jobs that it does in the background."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubemill.access import Access
from cubemill.evolution import evolving_checker
from cubemill.monitoring import webhook
from cubemill.monitoring.jobs import every, monitor
from cubemill.monitoring.traffic import Traffic
from cubemill.private_files import admin_token, credentials_key
from cubemill.turns import Turns
from ingestion.inbox import Inbox
from ingestion.receipts import forget_old_receipts
from ingestion.requests import Requests
from ingestion.uploads import Uploads
from sources.credentials import Vault
from sources.puller import Puller
from sources.pulls import forget_idle_pulls
from spec.catalog import Catalog
from spec.registry import Catalogs
from store import clock, retention, shipping, strays, tracker
from store.bucket_folders import BucketFolders
from store.context import Store, folders_of
from store.database import Connection, open_database
from store.embedded import embedded_postgres
from store.errors import Invalid
from store.locks import Lock
from store.settings import Settings
from store.work import Bell, persist, repeat, work_through
from transformer.loading import Loader
from transformer.runs import Runner, forget_idle_runs
from transformer.specs import Specs

if TYPE_CHECKING:
    from cubemill.cluster import Cluster

_CLEAN_UP_SECONDS = 3600
_THREADS_WITH_A_BUCKET = 32  # most of them only wait for it


@dataclass(frozen=True)
class Service:
    store: Store
    access: Access
    catalogs: Catalogs
    specs: Specs
    requests: Requests
    uploads: Uploads
    loader: Loader
    runner: Runner
    puller: Puller
    probes: Turns
    dry_runs: Turns
    queries: Turns
    exports: Turns
    traffic: Traffic

    async def catalog(self) -> Catalog:
        async with self.store.database.connection() as connection:
            return await self.catalogs.current(connection)


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Service]:
    """The jobs start by taking up whatever an earlier service left unfinished."""
    folders = await asyncio.to_thread(folders_of, settings)
    if isinstance(folders, BucketFolders):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_WITH_A_BUCKET))
        await asyncio.to_thread(folders.bucket.probe_for_operator)
    await asyncio.to_thread(settings.private_dir.mkdir, mode=0o700, exist_ok=True)
    access = await asyncio.to_thread(lambda: Access(admin_token(settings), settings))
    vault = Vault(await asyncio.to_thread(credentials_key, settings))
    async with AsyncExitStack() as stack:
        url = settings.database_url or await stack.enter_async_context(embedded_postgres(settings.private_dir))
        database = await stack.enter_async_context(open_database(url, settings.takeover_seconds))
        store = Store(settings, database, folders, Bell())
        catalogs = Catalogs()
        loader, specs, uploads = Loader(store, catalogs), Specs(store, catalogs), Uploads(store, catalogs)
        service = Service(
            store,
            access,
            catalogs,
            specs,
            Requests(store, catalogs),
            uploads,
            loader,
            Runner(store, catalogs, loader),
            Puller(store, catalogs, vault, uploads, specs, loader, webhook.queue if settings.webhook_url else None),
            Turns("probes", at_once=4, waiting=8),
            Turns("dry runs", at_once=2, waiting=16),
            Turns("queries", at_once=6, waiting=200),
            Turns("exports", at_once=4, waiting=0),
            Traffic(),
        )
        jobs = asyncio.create_task(_run_jobs(service, await asyncio.to_thread(_cluster, settings, url)))
        try:
            yield service
        finally:
            jobs.cancel()
            await asyncio.wait([jobs])


def _cluster(settings: Settings, database_url: str) -> "Cluster | None":
    if not settings.dask_scheduler:
        return None
    try:
        from cubemill.cluster import Cluster
    except ImportError:
        raise Invalid("Using a Dask cluster needs an extra: pip install 'cubemill[cluster]'") from None
    return Cluster(settings, database_url)


async def _run_jobs(service: Service, cluster: "Cluster | None") -> None:
    store, runner = service.store, service.runner

    async def file_away(connection: Connection, pid: int) -> None:
        await tracker.file_away(connection, store.folders, pid)

    async def keep_time() -> None:
        await clock.fire_due(store.database, runner.start_on_tick)

    async with asyncio.TaskGroup() as jobs:
        checker = evolving_checker(store, service.catalogs)
        jobs.create_task(checker.work((cluster or checker).check, at_once=6 if cluster else 2))
        jobs.create_task(runner.work((cluster or runner).load, at_once=6 if cluster else 4))
        jobs.create_task(service.puller.work())
        jobs.create_task(repeat("Starting runs on arrival", store.bell, runner.start_on_arrival))
        jobs.create_task(repeat("Starting runs on time", Bell(), keep_time))
        jobs.create_task(work_through(store.database, Bell(), Lock.FILING, tracker.misfiled, file_away, 1))
        jobs.create_task(persist("Watching the inbox", Inbox(store, service.catalogs, service.uploads).watch))
        jobs.create_task(strays.keep_sweeping(store))
        jobs.create_task(shipping.keep_shipping(store))
        jobs.create_task(monitor(store, service.catalogs))
        jobs.create_task(every(_CLEAN_UP_SECONDS, "Removing expired files", lambda: retention.expire_files(store)))
        await every(_CLEAN_UP_SECONDS, "Cleaning up", lambda: _clean_up(store))


async def _clean_up(store: Store) -> None:
    async with store.database.connection() as connection:
        await forget_old_receipts(connection)
        await forget_idle_runs(connection)
        await forget_idle_pulls(connection)
