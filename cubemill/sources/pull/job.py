"""Runs the pulls that are due. Among all services, a source has only one pull running at a time."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

from cubemill.core.errors import CubemillError, is_transient
from cubemill.core.text import to_storable
from cubemill.ingestion.receive.uploads import UploadReceiver
from cubemill.sources import registry
from cubemill.sources.config import ConfigLoader
from cubemill.sources.connectors.base import Pull, SourceError, Stopped
from cubemill.sources.credentials import Vault
from cubemill.sources.model import Source
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.attempt import Attempt
from cubemill.sources.pull.connector_thread import ConnectorThread
from cubemill.sources.pull.fetch import Fetcher
from cubemill.sources.pull.proof import places
from cubemill.sources.pull.proof.places import Place
from cubemill.sources.pull.queue import Job
from cubemill.sources.pull.submit import Submitter
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.notifications import Topic
from cubemill.store.db.shared_claims import SharedClaims
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.queue import at_most, repeat, run_queue
from cubemill.store.jobs.scheduler import ScheduleTable
from cubemill.store.tracker import full_refresh
from cubemill.transformer.load.loader import Loader
from cubemill.transformer.schema.spec_changes import SpecService
from cubemill.transformer.sql.temp_tables import TempTables

_MAX_CONCURRENT_PULLS = 48  # each has a thread, and most of the time only waits for its source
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
        self.wakeup = store.database.wakeups[Topic.PULLS]
        self._store = store
        self._catalogs = catalogs
        self._uploads = uploads
        self._specs = specs
        self._loader = loader
        self._alert = alert
        self._claims = SharedClaims(store.database, Lock.PULL)

    async def work(self) -> None:
        database = self._store.database

        async def queue_due_pulls() -> float | None:
            async with database.transaction() as connection:
                await full_refresh.drop_failed(connection)
            return await scheduler.fire_due(database, pulls.request_on_tick, ScheduleTable.POLLS)

        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(repeat("Starting pulls", self.wakeup, queue_due_pulls))
            slot = at_most(_MAX_CONCURRENT_PULLS)
            claim = self._claims.claim
            await run_queue(database, self.wakeup, Lock.PULL, pulls.waiting_sources, self._run_next, slot, claim=claim)

    async def _run_next(self, _: Connection, source_id: int) -> None:
        """Runs the source's next pull. A transient error of the service is raised, so that the pull is retried."""
        database = self._store.database
        async with database.transaction() as connection:
            job = await pulls.begin_next(connection, source_id)
            if job is None:
                return
            attempt = Attempt(database, await registry.get(connection, source_id), job)
        try:
            await self._pull(attempt)
        except Exception as error:
            if is_transient(error):
                raise
            if isinstance(error, CubemillError) or await self._is_stopping(job):
                await self._fail(attempt, to_storable(str(error)))
            else:
                log.exception("Pull %d failed with an unexpected error", job.id)
                await self._fail(attempt, f"The pull failed ({type(error).__name__}); see the service's log")

    async def _is_stopping(self, job: Job) -> bool:
        async with self._store.database.connection() as connection:
            return await pulls.is_stopping(connection, job)

    async def _pull(self, attempt: Attempt) -> None:
        source = attempt.source
        job = attempt.job
        settings = self._store.settings
        deadline = time.monotonic() + settings.source_pull_seconds

        async def check_stop() -> None:
            await self._claims.check()
            if await self._is_stopping(job):
                raise Stopped("The pull was stopped, as its source was paused")
            if time.monotonic() > deadline:
                raise Stopped(settings.limit_message("source_pull_seconds", "The time that the pull has taken"))

        await check_stop()
        if job.attempts > _MAX_ATTEMPTS:
            raise Stopped(f"The pull was broken off {_MAX_ATTEMPTS} times, by a stop, crash or error of the service")
        async with attempt.transaction() as connection:
            place = await places.enter(connection, source, job.id)
            refresh_ids = await _restart_refresh(connection, attempt, place)
            checkpoint = await checkpoints.get(connection, place.id, source.definition.target, checkpoints.WHOLE_SOURCE)
            of_files = await checkpoints.of_files(connection, place.id, source.definition)
        pull = Pull(settings, report_retry=attempt.report_retry)  # a pull of one file ignores what was fetched before
        if not job.path:
            seen = {path: each.version for path, each in of_files.items() if each.version is not None}
            pull = replace(pull, last_run=checkpoint.last_run, seen=seen)
        async with attempt.database.connection() as connection:
            check = await self.config_loader.load_config(connection, source.definition, pull)
            check.check_target(await self._catalogs.current(connection))
        check.raise_errors()

        thread = ConnectorThread(check, check_stop)
        submitter = Submitter(self.config_loader, self._uploads, self._specs, attempt, place, refresh_ids)
        async with thread.connected():
            await Fetcher(thread, attempt, submitter).fetch(checkpoint, of_files)
            async with attempt.transaction() as connection:
                await self._complete_refresh(connection, source, submitter)
                await pulls.finish(connection, job, None)
        log.info(
            "pull_finished", extra={"fields": {"source": source.id, "run_id": job.id, "files": len(submitter.pids)}}
        )

    async def _complete_refresh(self, connection: Connection, source: Source, submitter: Submitter) -> None:
        """Lets a FULL pull's files replace the source's rows. Where it had none and that is allowed, removes them."""
        for target, refresh_id in submitter.refresh_ids.items():
            if target in submitter.targets:
                await full_refresh.complete(connection, refresh_id)
                continue
            if not source.definition.allow_empty:
                finding = f"had nothing for {target}" if submitter.targets else "was empty"
                raise SourceError(f"The pull {finding}, so it replaced nothing; set allow_empty if that can be right")
            catalog = await self._catalogs.current(connection)
            spec = catalog.named(target)
            if spec:
                await self._loader.clear(connection, source.id, spec.id)
                await TempTables(connection).clear()

    async def _fail(self, attempt: Attempt, cause: str) -> None:
        """Ends the pull with an error. The cause stays out of the log and the alert, as it may quote the data."""
        job = attempt.job
        fields = {"source": job.source_id, "run_id": job.id}
        async with attempt.transaction() as connection:
            await full_refresh.abandon(connection, job.source_id)
            await pulls.finish(connection, job, cause)
            if await pulls.is_stopping(connection, job):
                return
            if self._alert:
                message = f"A pull failed; GET /data_sources/{job.source_id}/metrics/run_summary says why"
                await self._alert(connection, {"event": "pull_failed", "message": message, **fields})
        log.warning("pull_failed", extra={"fields": fields})


async def _restart_refresh(connection: Connection, attempt: Attempt, place: Place) -> dict[str, int]:
    """Abandons any unfinished full refresh. If this pull is one, begins it afresh, and returns its id for each spec."""
    definition = attempt.source.definition
    await full_refresh.abandon(connection, attempt.source.id)
    if attempt.job.path or not definition.is_full:
        return {}
    await checkpoints.forget(connection, place.id)
    targets = sorted({routed.target for routed in definition.for_each_spec()})
    return {target: await full_refresh.begin(connection) for target in targets}
