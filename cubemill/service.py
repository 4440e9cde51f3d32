"""The parts of a running service, joined together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from cubemill.access import Access
from cubemill.jobs import cluster_of, run_jobs
from cubemill.monitoring import webhook
from cubemill.monitoring.traffic import Traffic
from cubemill.private_files import admin_token, credentials_key
from cubemill.turns import Turns
from ingestion.requests import Requests
from ingestion.uploads import Uploads
from sources.credentials import Vault
from sources.puller import Puller
from spec.catalog import Catalog
from spec.registry import Catalogs
from store.bucket_folders import BucketFolders
from store.context import Store, folders_of
from store.database import open_database
from store.embedded import embedded_postgres
from store.settings import Settings
from store.work import Bell
from transformer.loading import Loader
from transformer.runs import Runner
from transformer.specs import Specs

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
        cluster = await asyncio.to_thread(cluster_of, settings, url)
        jobs = asyncio.create_task(run_jobs(store, catalogs, uploads, service.runner, service.puller, cluster))
        try:
            yield service
        finally:
            jobs.cancel()
            await asyncio.wait([jobs])
