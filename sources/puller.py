"""Carrying out the pulls that are due, one at a time for each source among all services."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from ingestion.uploads import Uploads
from sources import marks, pulls, registry
from sources.connector import Pull, SourceFault, Stopped
from sources.credentials import Vault
from sources.fetching import Fetcher
from sources.landing import Lander
from sources.listing import storable
from sources.marks import Mark
from sources.model import Source
from sources.pulls import Job
from sources.sessions import Preparer, Session
from spec.registry import Catalogs
from store import clock, snapshots
from store.clock import Timetable
from store.context import Store
from store.database import Connection
from store.errors import CubemillError, is_passing
from store.locks import Lock
from store.work import Bell, repeat, work_through
from transformer.loading import Loader
from transformer.specs import Specs

_AT_ONCE = 8  # each holds a connection to the database
_MOST_ATTEMPTS = 10

# Queues an alert in the given transaction.
Alert: TypeAlias = Callable[[Connection, Mapping[str, object]], Awaitable[None]]

log = logging.getLogger(__name__)


class Puller:
    def __init__(
        self,
        store: Store,
        catalogs: Catalogs,
        vault: Vault,
        uploads: Uploads,
        specs: Specs,
        loader: Loader,
        alert: Alert | None,
    ) -> None:
        self.preparer = Preparer(store, catalogs, vault)
        self.bell = Bell()  # its own, since the tracker's rings far more often than a pull is due
        self._store, self._catalogs = store, catalogs
        self._uploads, self._specs, self._loader, self._alert = uploads, specs, loader, alert

    async def work(self) -> None:
        database = self._store.database

        async def keep_time() -> None:
            await clock.fire_due(database, pulls.request_on_tick, Timetable.POLLS)
            async with database.transaction() as connection:
                await snapshots.drop_spoilt(connection)

        async with asyncio.TaskGroup() as jobs:
            jobs.create_task(repeat("Starting pulls", self.bell, keep_time))
            await work_through(database, self.bell, Lock.PULL, pulls.waiting_sources, self._see_through, _AT_ONCE)

    async def _see_through(self, connection: Connection, source_id: int) -> None:
        """A passing fault of the service's own is raised, and the same pull is begun again from its marks."""
        if (job := await pulls.begin_next(connection, source_id)) is None:
            return
        try:
            await self._pull(connection, await registry.get(connection, source_id), job)
        except Exception as error:
            if is_passing(error):
                raise
            if isinstance(error, CubemillError) or await pulls.is_stopping(connection, job):
                await self._fail(connection, job, storable(str(error)))
            else:
                log.exception("Pull %d met a fault", job.id)
                await self._fail(connection, job, f"The pull failed ({type(error).__name__}); see the service's log")
        self._store.bell.ring()
        self.bell.ring()

    async def _pull(self, connection: Connection, source: Source, job: Job) -> None:
        settings, stated = self._store.settings, source.definition
        deadline = time.monotonic() + settings.source_pull_seconds

        async def watch() -> None:
            if await pulls.is_stopping(connection, job):
                raise Stopped("The pull was stopped, as its source was paused")
            if time.monotonic() > deadline:
                raise Stopped(settings.past("source_pull_seconds", "The time that the pull has taken"))

        await watch()
        if job.attempts > _MOST_ATTEMPTS:
            raise Stopped(f"The pull was broken off {_MOST_ATTEMPTS} times, by a stop, crash or fault of the service")
        async with connection.transaction():
            await snapshots.abandon(connection, source.id)
            snapshot = await snapshots.begin(connection) if stated.is_full and not job.path else None
            if snapshot:
                await marks.forget(connection, source.id)
        whole = Mark() if job.path else await marks.get(connection, source, marks.WHOLE)
        seen = {} if job.path else await marks.seen(connection, source)
        review = await self.preparer.review(connection, stated, Pull(settings, last_run=whole.last_run, seen=seen))
        review.check_target(await self._catalogs.current(connection))
        review.require()

        session = Session(review, watch)
        lander = Lander(self.preparer, self._uploads, self._specs, connection, source, job, snapshot)
        async with session.connected():
            await Fetcher(session, lander).fetch(whole)
            async with connection.transaction():
                if snapshot:
                    await self._complete(connection, source, snapshot, is_empty=not lander.pids)
                await pulls.finish(connection, job, None)
        log.info("pull_finished", extra={"fields": {"source": source.id, "run_id": job.id, "files": len(lander.pids)}})

    async def _complete(self, connection: Connection, source: Source, snapshot: int, *, is_empty: bool) -> None:
        if not is_empty:
            await snapshots.complete(connection, snapshot)
        elif not source.definition.allow_empty:
            raise SourceFault("The pull was empty, so it replaced nothing; set allow_empty if that can be right")
        elif spec := (await self._catalogs.current(connection)).named(source.definition.target):
            await self._loader.clear(connection, source.id, spec.id)

    async def _fail(self, connection: Connection, job: Job, cause: str) -> None:
        """The cause stays out of the log and the alert, since it may quote the source's data."""
        fields = {"source": job.source_id, "run_id": job.id}
        async with connection.transaction():
            await snapshots.abandon(connection, job.source_id)
            await pulls.finish(connection, job, cause)
            if await pulls.is_stopping(connection, job):
                return
            if self._alert:
                message = f"A pull failed; GET /data_sources/{job.source_id}/metrics/run_summary says why"
                await self._alert(connection, {"event": "pull_failed", "message": message, **fields})
        log.warning("pull_failed", extra={"fields": fields})
