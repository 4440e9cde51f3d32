"""The parts of a running service, joined together, and the jobs that it does in the background."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from cubemill.access import Access
from cubemill.evolution import evolve
from cubemill.monitoring.jobs import every, monitor
from cubemill.monitoring.traffic import Traffic
from cubemill.private_files import admin_token
from cubemill.turns import Turns
from ingestion.checking import Checker
from ingestion.inbox import Inbox
from ingestion.receipts import forget_old_receipts
from ingestion.requests import Requests
from ingestion.uploads import Uploads
from spec.catalog import Catalog
from spec.registry import Catalogs
from store import clock, retention, strays, tracker
from store.context import Store
from store.database import Connection, open_database
from store.embedded import embedded_postgres
from store.folders import Folders
from store.locks import Lock
from store.settings import Settings
from store.work import Bell, persist, repeat, work_through
from transformer.loading import Loader
from transformer.runs import Runner, forget_idle_runs
from transformer.specs import Specs

_CLEAN_UP_SECONDS = 3600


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
    previews: Turns
    queries: Turns
    exports: Turns
    traffic: Traffic

    async def catalog(self) -> Catalog:
        async with self.store.database.connection() as connection:
            return await self.catalogs.current(connection)


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Service]:
    """The jobs start by taking up whatever an earlier service left unfinished."""
    folders = await asyncio.to_thread(Folders, settings.data_dir)
    await asyncio.to_thread(settings.private_dir.mkdir, mode=0o700, exist_ok=True)
    access = await asyncio.to_thread(lambda: Access(admin_token(settings), settings))
    async with AsyncExitStack() as stack:
        url = settings.database_url or await stack.enter_async_context(embedded_postgres(settings.private_dir))
        database = await stack.enter_async_context(open_database(url, settings.takeover_seconds))
        store = Store(settings, database, folders, Bell())
        catalogs = Catalogs()
        loader = Loader(store, catalogs)
        service = Service(
            store,
            access,
            catalogs,
            Specs(store, catalogs),
            Requests(store, catalogs),
            Uploads(store, catalogs),
            loader,
            Runner(store, catalogs, loader),
            Turns("dry runs", at_once=2, waiting=16),
            Turns("queries", at_once=6, waiting=200),
            Turns("exports", at_once=4, waiting=0),
            Traffic(),
        )
        jobs = asyncio.create_task(_run_jobs(service))
        try:
            yield service
        finally:
            jobs.cancel()
            await asyncio.wait([jobs])


async def _run_jobs(service: Service) -> None:
    store, runner = service.store, service.runner

    async def file_away(connection: Connection, pid: int) -> None:
        await tracker.file_away(connection, store.folders, pid)

    async def start_runs() -> None:
        await clock.fire_due(store.database, runner.start_on_tick)
        await runner.start_on_arrival()

    async with asyncio.TaskGroup() as jobs:
        checker = Checker(store, service.catalogs, partial(evolve, service.specs, service.catalogs))
        jobs.create_task(checker.work(checker.check, at_once=2))
        jobs.create_task(runner.work(runner.load, at_once=4))
        jobs.create_task(repeat("Starting runs", store.bell, start_runs))
        jobs.create_task(work_through(store.database, store.bell, Lock.FILING, tracker.misfiled, file_away, 1))
        jobs.create_task(persist("Watching the inbox", Inbox(store, service.catalogs, service.uploads).watch))
        jobs.create_task(strays.keep_sweeping(store))
        jobs.create_task(monitor(store, service.catalogs))
        jobs.create_task(every(_CLEAN_UP_SECONDS, "Removing expired files", lambda: retention.expire_files(store)))
        await every(_CLEAN_UP_SECONDS, "Cleaning up", lambda: _clean_up(store))


async def _clean_up(store: Store) -> None:
    async with store.database.connection() as connection:
        await forget_old_receipts(connection)
        await forget_idle_runs(connection)
