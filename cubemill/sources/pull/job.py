"""Runs the pulls that are due. Among all services, a source has only one pull running at a time."""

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
from cubemill.sources.pull.connector_thread import ConnectorThread
from cubemill.sources.pull.fetch import Fetcher
from cubemill.sources.pull.new_files import to_storable
from cubemill.sources.pull.queue import Job
from cubemill.sources.pull.submit import Submitter
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.queue import Wakeup, at_most, repeat, run_queue
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.tracker import full_refresh
from cubemill.transformer.load.loader import Loader
from cubemill.transformer.schema.spec_changes import SpecService

_MAX_CONCURRENT_PULLS = 6  # each holds a connection to the database
_MAX_ATTEMPTS = 10

# Queues an alert in the given transaction.
Alert: TypeAlias = Callable[[Connection, Mapping[str, object]], Awaitable[None]]

log = logging.getLogger(__name__)


class Puller:
    """The background job that queues pulls on their schedules and runs them."""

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
        self.wakeup = Wakeup()  # not the store's, which is notified far more often than a pull is due
        self._store = store
        self._catalogs = catalogs
        self._uploads = uploads
        self._specs = specs
        self._loader = loader
        self._alert = alert

    async def work(self) -> None:
        database = self._store.database

        async def queue_due_pulls() -> None:
            await scheduler.fire_due(database, pulls.request_on_tick, ScheduleTable.POLLS)
            async with database.transaction() as connection:
                await full_refresh.drop_failed(connection)

        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(repeat("Starting pulls", self.wakeup, queue_due_pulls))
            await run_queue(
                database, self.wakeup, Lock.PULL, pulls.waiting_sources, self._run_next, at_most(_MAX_CONCURRENT_PULLS)
            )

    async def _run_next(self, connection: Connection, source_id: int) -> None:
        """Runs the source's next pull. A transient error of the service is raised, so that the pull is retried."""
        job = await pulls.begin_next(connection, source_id)
        if job is None:
            return
        try:
            await self._pull(connection, await registry.get(connection, source_id), job)
        except Exception as error:
            if is_transient(error):
                raise
            if isinstance(error, CubemillError) or await pulls.is_stopping(connection, job):
                await self._fail(connection, job, to_storable(str(error)))
            else:
                log.exception("Pull %d failed with an unexpected error", job.id)
                await self._fail(connection, job, f"The pull failed ({type(error).__name__}); see the service's log")
        self._store.wakeup.notify()
        self.wakeup.notify()

    async def _pull(self, connection: Connection, source: Source, job: Job) -> None:
        settings = self._store.settings
        deadline = time.monotonic() + settings.source_pull_seconds

        async def check_stop() -> None:
            if await pulls.is_stopping(connection, job):
                raise Stopped("The pull was stopped, as its source was paused")
            if time.monotonic() > deadline:
                raise Stopped(settings.limit_message("source_pull_seconds", "The time that the pull has taken"))

        await check_stop()
        if job.attempts > _MAX_ATTEMPTS:
            raise Stopped(f"The pull was broken off {_MAX_ATTEMPTS} times, by a stop, crash or error of the service")
        refresh_id = await _restart_refresh(connection, source, job)
        checkpoint, seen = await _starting_point(connection, source, job)
        pull = Pull(settings, last_run=checkpoint.last_run, seen=seen)
        check = await self.config_loader.load_config(connection, source.definition, pull)
        check.check_target(await self._catalogs.current(connection))
        check.raise_errors()

        thread = ConnectorThread(check, check_stop)
        submitter = Submitter(self.config_loader, self._uploads, self._specs, connection, source, job, refresh_id)
        async with thread.connected():
            await Fetcher(thread, submitter).fetch(checkpoint)
            async with connection.transaction():
                if refresh_id:
                    await self._complete_refresh(connection, source, refresh_id, is_empty=not submitter.pids)
                await pulls.finish(connection, job, None)
        log.info(
            "pull_finished", extra={"fields": {"source": source.id, "run_id": job.id, "files": len(submitter.pids)}}
        )

    async def _complete_refresh(
        self, connection: Connection, source: Source, refresh_id: int, *, is_empty: bool
    ) -> None:
        """Lets the pull's files replace the source's rows or, if it had none and that is allowed, removes the rows."""
        if not is_empty:
            await full_refresh.complete(connection, refresh_id)
            return
        if not source.definition.allow_empty:
            raise SourceError("The pull was empty, so it replaced nothing; set allow_empty if that can be right")
        catalog = await self._catalogs.current(connection)
        spec = catalog.named(source.definition.target)
        if spec:
            await self._loader.clear(connection, source.id, spec.id)

    async def _fail(self, connection: Connection, job: Job, cause: str) -> None:
        """Ends the pull with an error. The cause stays out of the log and the alert, as it may quote the data."""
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


async def _restart_refresh(connection: Connection, source: Source, job: Job) -> int | None:
    """Abandons any unfinished full refresh. If this pull is one, begins it with no checkpoints and returns its id."""
    async with connection.transaction():
        await full_refresh.abandon(connection, source.id)
        if job.path or not source.definition.is_full:
            return None
        refresh_id = await full_refresh.begin(connection)
        await checkpoints.forget(connection, source.id)
        return refresh_id


async def _starting_point(connection: Connection, source: Source, job: Job) -> tuple[Checkpoint, dict[str, str]]:
    """The source's checkpoint, and the versions of the files that it has fetched. A pull of one file ignores both."""
    if job.path:
        return Checkpoint(), {}
    checkpoint = await checkpoints.get(connection, source, checkpoints.WHOLE_SOURCE)
    return checkpoint, await checkpoints.seen(connection, source)
