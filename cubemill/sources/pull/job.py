"""Carrying out the pulls that are due, one at a time for each source among all services."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from cubemill.core.errors import CubemillError, is_transient
from cubemill.ingestion.receive.uploads import UploadReceiver
from cubemill.sources import registry
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors.base import Pull, SourceError, Stopped
from cubemill.sources.credentials import Vault
from cubemill.sources.model import Source
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.connector_thread import Session
from cubemill.sources.pull.fetch import Fetcher
from cubemill.sources.pull.new_files import storable
from cubemill.sources.pull.queue import Job
from cubemill.sources.pull.submit import Submitter
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.queue import Wakeup, repeat, run_queue
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.tracker import full_refresh
from cubemill.transformer.load.loader import Loader
from cubemill.transformer.schema.spec_changes import SpecService

_AT_ONCE = 8  # each holds a connection to the database
_MOST_ATTEMPTS = 10

# Queues an alert in the given transaction.
Alert: TypeAlias = Callable[[Connection, Mapping[str, object]], Awaitable[None]]

log = logging.getLogger(__name__)


class Puller:
    def __init__(
        self,
        store: Store,
        catalogs: CatalogCache,
        vault: Vault,
        uploads: UploadReceiver,
        specs: SpecService,
        loader: Loader,
        alert: Alert | None,
    ) -> None:
        self.config_loader = ConfigLoader(store, catalogs, vault)
        self.wakeup = Wakeup()  # its own, since the tracker's rings far more often than a pull is due
        self._store, self._catalogs = store, catalogs
        self._uploads, self._specs, self._loader, self._alert = uploads, specs, loader, alert

    async def work(self) -> None:
        database = self._store.database

        async def keep_time() -> None:
            await scheduler.fire_due(database, pulls.request_on_tick, ScheduleTable.POLLS)
            async with database.transaction() as connection:
                await full_refresh.drop_failed(connection)

        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(repeat("Starting pulls", self.wakeup, keep_time))
            await run_queue(database, self.wakeup, Lock.PULL, pulls.waiting_sources, self._see_through, _AT_ONCE)

    async def _see_through(self, connection: Connection, source_id: int) -> None:
        """A passing fault of the service's own is raised, and the same pull is begun again from its marks."""
        if (job := await pulls.begin_next(connection, source_id)) is None:
            return
        try:
            await self._pull(connection, await registry.get(connection, source_id), job)
        except Exception as error:
            if is_transient(error):
                raise
            if isinstance(error, CubemillError) or await pulls.is_stopping(connection, job):
                await self._fail(connection, job, storable(str(error)))
            else:
                log.exception("Pull %d met a fault", job.id)
                await self._fail(connection, job, f"The pull failed ({type(error).__name__}); see the service's log")
        self._store.wakeup.notify()
        self.wakeup.notify()

    async def _pull(self, connection: Connection, source: Source, job: Job) -> None:
        settings, stated = self._store.settings, source.definition
        deadline = time.monotonic() + settings.source_pull_seconds

        async def watch() -> None:
            if await pulls.is_stopping(connection, job):
                raise Stopped("The pull was stopped, as its source was paused")
            if time.monotonic() > deadline:
                raise Stopped(settings.limit_message("source_pull_seconds", "The time that the pull has taken"))

        await watch()
        if job.attempts > _MOST_ATTEMPTS:
            raise Stopped(f"The pull was broken off {_MOST_ATTEMPTS} times, by a stop, crash or fault of the service")
        async with connection.transaction():
            await full_refresh.abandon(connection, source.id)
            snapshot = await full_refresh.begin(connection) if stated.is_full and not job.path else None
            if snapshot:
                await checkpoints.forget(connection, source.id)
        whole = Checkpoint() if job.path else await checkpoints.get(connection, source, checkpoints.WHOLE)
        seen = {} if job.path else await checkpoints.seen(connection, source)
        review = await self.config_loader.load_config(
            connection, stated, Pull(settings, last_run=whole.last_run, seen=seen)
        )
        review.check_target(await self._catalogs.current(connection))
        review.raise_errors()

        session = Session(review, watch)
        submitter = Submitter(self.config_loader, self._uploads, self._specs, connection, source, job, snapshot)
        async with session.connected():
            await Fetcher(session, submitter).fetch(whole)
            async with connection.transaction():
                if snapshot:
                    await self._complete(connection, source, snapshot, is_empty=not submitter.pids)
                await pulls.finish(connection, job, None)
        log.info(
            "pull_finished", extra={"fields": {"source": source.id, "run_id": job.id, "files": len(submitter.pids)}}
        )

    async def _complete(self, connection: Connection, source: Source, snapshot: int, *, is_empty: bool) -> None:
        if not is_empty:
            await full_refresh.complete(connection, snapshot)
        elif not source.definition.allow_empty:
            raise SourceError("The pull was empty, so it replaced nothing; set allow_empty if that can be right")
        elif spec := (await self._catalogs.current(connection)).named(source.definition.target):
            await self._loader.clear(connection, source.id, spec.id)

    async def _fail(self, connection: Connection, job: Job, cause: str) -> None:
        """The cause stays out of the log and the alert, since it may quote the source's data."""
        fields = {"source": job.source_id, "run_id": job.id}
        async with connection.transaction():
            await full_refresh.abandon(connection, job.source_id)
            await pulls.finish(connection, job, cause)
            if await pulls.is_stopping(connection, job):
                return
            if self._alert:
                message = f"A pull failed; GET /data_sources/{job.source_id}/metrics/run_summary says why"
                await self._alert(connection, {"event": "pull_failed", "message": message, **fields})
        log.warning("pull_failed", extra={"fields": fields})
