"""Builds the components of a running service and connects them to each other."""

import asyncio
import gc
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from cubemill.access import Access
from cubemill.access.db_users.grants import update_grants, update_grants_at_start
from cubemill.core.settings import Settings
from cubemill.ingestion.output.earlier_files import current_rows
from cubemill.ingestion.receive.group_commit import GroupCommitter
from cubemill.ingestion.receive.uploads import UploadReceiver
from cubemill.monitoring import webhook
from cubemill.monitoring.request_totals import RequestTotals
from cubemill.runtime import data_folder
from cubemill.runtime.secret_files import admin_token, credentials_key
from cubemill.runtime.worker import optional_cluster, run_jobs
from cubemill.sinks.job import Sender
from cubemill.sources.credentials import Vault
from cubemill.sources.pull.job import Puller
from cubemill.spec.catalog import Catalog
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store, folders_of
from cubemill.store.db.embedded import embedded_postgres, embedded_url
from cubemill.store.db.pool import open_database
from cubemill.store.files.bucket import BucketFolders
from cubemill.transformer.load.loader import Loader
from cubemill.transformer.load.outside_scope import find_outside
from cubemill.transformer.runs import Runner
from cubemill.transformer.schema import views
from cubemill.transformer.schema.coverage import adopt_timezone
from cubemill.transformer.schema.spec_changes import SpecService
from cubemill.transformer.schema.upgrade import upgrade_tables

_THREADS_WITH_A_BUCKET = 32  # most of them only wait on the network


@dataclass(frozen=True)
class Service:
    """The components that request handlers use."""

    store: Store
    access: Access
    catalogs: CatalogCache
    specs: SpecService
    requests: GroupCommitter
    uploads: UploadReceiver
    loader: Loader
    runner: Runner
    puller: Puller
    sender: Sender
    request_totals: RequestTotals

    async def catalog(self) -> Catalog:
        async with self.store.database.connection() as connection:
            return await self.catalogs.current(connection)


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    """Opens the folders and the database, which it starts if it is the embedded one."""
    folders = await asyncio.to_thread(folders_of, settings)
    if isinstance(folders, BucketFolders):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_WITH_A_BUCKET))
        await asyncio.to_thread(folders.bucket.probe_for_operator)
    await asyncio.to_thread(settings.private_dir.mkdir, mode=0o700, exist_ok=True)
    async with AsyncExitStack() as stack:
        url = settings.database_url
        if not url:
            embedded = embedded_postgres(
                settings.private_dir, settings.embedded_host, settings.embedded_port, settings.workers
            )
            url = await stack.enter_async_context(embedded)
        database = await stack.enter_async_context(open_database(url, settings.takeover_seconds))
        yield Store(settings, database, folders)


@asynccontextmanager
async def open_service(settings: Settings) -> AsyncIterator[Service]:
    """Opens the database and folders and starts the background jobs, which first resume any unfinished work."""
    async with open_store(settings) as store:
        await data_folder.verify(store)
        access = await asyncio.to_thread(lambda: Access(admin_token(settings), settings))
        vault = Vault(await asyncio.to_thread(credentials_key, settings))
        service = _build_service(store, access, vault)
        async with store.database.transaction() as connection:
            await upgrade_tables(connection, service.catalogs)
            await adopt_timezone(connection, service.catalogs, settings.timezone_or_utc)
        await views.create_missing(store.database, service.catalogs)
        await update_grants_at_start(store, service.catalogs)
        url = settings.database_url or embedded_url(settings.private_dir)
        cluster = await asyncio.to_thread(optional_cluster, settings, url)
        # Parsed records are many and short-lived; at the default threshold, collection costs as much as parsing.
        gc.freeze()
        gc.set_threshold(50_000)
        jobs = asyncio.create_task(
            run_jobs(store, service.catalogs, service.uploads, service.runner, service.puller, service.sender, cluster)
        )
        try:
            yield service
        finally:
            jobs.cancel()
            await asyncio.wait([jobs])


def _build_service(store: Store, access: Access, vault: Vault) -> Service:
    catalogs = CatalogCache()
    loader = Loader(store, catalogs, current_rows)
    specs = SpecService(store, catalogs, update_grants)
    uploads = UploadReceiver(store, catalogs)
    queue_alert = webhook.queue if store.settings.webhook_url else None
    puller = Puller(store, catalogs, vault, uploads, specs, loader, queue_alert)
    return Service(
        store=store,
        access=access,
        catalogs=catalogs,
        specs=specs,
        requests=GroupCommitter(store, catalogs, find_outside),
        uploads=uploads,
        loader=loader,
        runner=Runner(store, catalogs, loader),
        puller=puller,
        sender=Sender(puller.config_loader, queue_alert),
        request_totals=RequestTotals(shares_port=store.settings.workers > 1),
    )
