"""Pipeline runs. Each is a row that says which waiting files to load, so any process can finish an unfinished one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from functools import partial
from itertools import takewhile
from typing import NoReturn, TypeAlias, TypeVar

import asyncpg
from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Code, Conflict, CubemillError, Failure, NotFound, is_transient, spec_ids_of
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.jobs.queue import at_most, run_queue
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.datasets.reports import Report, combine_reports
from cubemill.transformer.load.loader import Loaded, Loader, may_share_transaction

SQL = named_queries(__file__)

_GATHER_SECONDS = 0.4  # how long JSON requests, or small files, gather to be loaded together
_MOST_FILES_TOGETHER = 100
_WAIT_PER_FILE_SECONDS = 0.02  # how long small files wait for each one behind them that is still being validated
_MAX_UNFINISHED_SCHEDULED_RUNS = 2  # one at work, and one waiting behind it

# A function that loads a file for the run with the given id.
LoadFile: TypeAlias = Callable[[Connection, int, File], Awaitable[None]]

T = TypeVar("T")

log = logging.getLogger(__name__)


class Trigger(StrEnum):
    """What started a run."""

    REQUEST = "request"
    SCHEDULE = "schedule"
    ARRIVAL = "arrival"
    FILE_STATUS = "file-status"


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


class Run(Struct, frozen=True):
    run_id: int
    pipeline_name: str
    trigger: Trigger
    spec_ids: tuple[int, ...]
    status: RunStatus
    files: int
    rows: int
    datasets: tuple[Report, ...]
    errors: tuple[str, ...]
    failures: tuple[Failure, ...]  # the same errors, with their codes and ids
    started_at: datetime
    finished_at: datetime | None


class RunFilters(Struct, frozen=True):
    pipeline_name: str | None = None
    status: RunStatus | None = None
    idle: bool | None = None  # whether the run found nothing to load


async def get_run(connection: Connection, run_id: int) -> Run:
    row = await connection.fetchrow(SQL["get"], run_id)
    if row is None:
        raise NotFound(f"No run has the id {run_id}")
    return row_as(Run, row)


async def search_runs(
    connection: Connection,
    filters: RunFilters,
    limit: int,
    offset: int,
    spec_ids: Sequence[int] | None = None,
    pipelines: Sequence[str] | None = None,
) -> list[Run]:
    """Lists runs, newest first. `spec_ids` and `pipelines` (in lower case) limit them to those that a caller sees."""
    rows = await connection.fetch(
        SQL["search"], filters.pipeline_name, filters.status, limit, offset, spec_ids, pipelines, filters.idle
    )
    return [row_as(Run, row) for row in rows]


async def delete_idle_runs(connection: Connection) -> None:
    """Deletes old runs that found nothing to load."""
    await connection.execute(SQL["delete_idle"])


async def _fail_run(connection: Connection, run_id: int, failure: Failure) -> None:
    """Ends a run that cannot go on. The files that it did not load wait for the next run."""
    async with connection.transaction():
        await connection.execute(SQL["count_error"], run_id, failure)
        await connection.execute(SQL["finish"], run_id)


class Runner:
    """Starts runs, and carries them out."""

    def __init__(self, store: Store, catalogs: CatalogCache, loader: Loader) -> None:
        self._store = store
        self._catalogs = catalogs
        self._loader = loader

    async def start(
        self,
        connection: Connection,
        name: str,
        trigger: Trigger,
        specs: Sequence[Spec],
        only: Sequence[File] | None = None,
    ) -> int:
        """Makes a run, in the caller's transaction, for the files of these specs accepted until now."""
        spec_ids = [spec.id for spec in specs]
        await locks.take(connection, Lock.INTAKE, spec_ids)
        await tracker.close_open_files(connection, spec_ids)
        pids = [file.pid for file in only] if only else None
        run_id: int = await connection.fetchval(SQL["start"], name, trigger, spec_ids, pids)
        return run_id

    async def start_pipeline(self, connection: Connection, name: str, trigger: Trigger) -> int:
        catalog = await self._catalogs.current(connection)
        pipeline = catalog.pipeline(name)
        return await self.start(connection, pipeline.name, trigger, catalog.loaded_by(pipeline))

    async def start_on_tick(self, connection: Connection, name: str) -> None:
        """Starts a scheduled run. Ticks that come faster than the loads leave one run waiting, not a queue."""
        unfinished_count = await connection.fetchval(SQL["count_unfinished"], name)
        if unfinished_count < _MAX_UNFINISHED_SCHEDULED_RUNS:
            with suppress(NotFound):
                await self.start_pipeline(connection, name, Trigger.SCHEDULE)

    async def start_on_arrival(self) -> float | None:
        """Starts a run for each spec that is scheduled `@arrival` and has a file waiting, or a draft to load.

        Returns the seconds until an open file has gathered for long enough, if one is still gathering.
        """
        async with self._store.database.connection() as connection:
            catalog = await self._catalogs.current(connection)
            pipelines = catalog.loaded_on_arrival
            if not pipelines:
                return None
            drafted = self._store.drafts.spec_ids
            for spec_id, due_in in await connection.fetch(SQL["arrived"], _GATHER_SECONDS, list(pipelines), drafted):
                if due_in > 0:
                    return float(due_in)
                async with connection.transaction():
                    await self.start(connection, pipelines[spec_id], Trigger.ARRIVAL, [catalog.specs[spec_id]])
        return None

    async def wait_for(self, run_id: int, timeout_seconds: float) -> Run:
        """Returns the run once it has ended, or as it stands after the timeout."""

        async def read() -> Run:
            async with self._store.database.connection() as connection:
                return await get_run(connection, run_id)

        async def has_ended() -> bool:
            run = await read()
            return run.finished_at is not None

        with suppress(TimeoutError):
            await asyncio.wait_for(self._store.wakeup.until(has_ended), timeout_seconds)
        return await read()

    async def work(self, load: LoadFile, at_once: int) -> NoReturn:
        """Carries out unfinished runs for ever. `load` calls `Runner.load`, in this process or in another."""

        async def unfinished(connection: Connection) -> list[int]:
            return [run_id for (run_id,) in await connection.fetch(SQL["unfinished"])]

        store = self._store
        advance = partial(self._advance, load)
        drain = store.settings.drain_seconds
        await run_queue(
            store.database, store.wakeup, Lock.RUN, unfinished, advance, at_most(at_once), drain, fail=_fail_run
        )

    async def _advance(self, load: LoadFile, connection: Connection, run_id: int) -> None:
        """Loads what can be loaded now. A run that must wait gives up its place in the queue, and is tried again."""
        run = await get_run(connection, run_id)
        if run.status is RunStatus.RUNNING:
            for spec_id in run.spec_ids:
                is_done = await self._load_files_of(spec_id, load, connection, run_id)
                if not is_done:
                    return
        await connection.execute(SQL["finish"], run_id)

    async def load(self, connection: Connection, run_id: int, file: File) -> None:
        """Loads one file for a run. It does nothing to a file that has moved on since, so it is safe to repeat."""
        if file.file_status is Status.UPLOADED:
            try:
                file = await tracker.move(connection, file, Status.PROCESSING)
            except Conflict:  # it was deleted or held just now
                return
            await tracker.sync_folders(connection, self._store.folders, file.pid)
        files: Sequence[File] = [file]
        try:
            async with connection.transaction():
                loaded = await self._loader.load(connection, file)
                if loaded:
                    files = loaded.files
                    await _record_load(connection, run_id, loaded)
        except Exception as error:
            if is_transient(error):
                raise
            await _record_failure(connection, run_id, file, error)
        await tracker.sync_folders(connection, self._store.folders, *(moved.pid for moved in files))

    async def _load_files_of(self, spec_id: int, load: LoadFile, connection: Connection, run_id: int) -> bool:
        """Loads a run's files of one spec, in order. Returns False if the run must wait before it can load them all."""
        async with locks.claim(connection, Lock.LOAD_ORDER, spec_id) as claimed:
            if not claimed:  # the holder may have loaded the last file, and not yet have archived it
                return False
            while True:
                files = await self._next_files(connection, run_id, spec_id)
                if not files:
                    return True
                if files[0].file_status is Status.VALIDATING:
                    draft = self._store.drafts.take(files[0].pid)
                    if draft is None:
                        return False
                    await self._try(connection, run_id, self._loader.load_draft, draft)
                    continue
                if len(files) > 1:
                    are_loaded = await self._try(connection, run_id, self._loader.load_together, files)
                    if are_loaded:
                        continue
                for file in files:
                    await load(connection, run_id, file)

    async def _next_files(self, connection: Connection, run_id: int, spec_id: int) -> list[File]:
        """The run's next file, or several that may share a transaction. Those wait a moment for more of their kind."""

        async def read() -> tuple[list[asyncpg.Record], list[File]]:
            rows = await connection.fetch(SQL["next_files"], run_id, spec_id, _MOST_FILES_TOGETHER)
            return rows, list(takewhile(may_share_transaction, (row_as(File, row) for row in rows)))

        rows, sharing = await read()
        if not sharing or self._store.settings.dask_scheduler:
            return tracker.files_of(rows[:1])
        validating_count = sum(row["file_status"] == Status.VALIDATING for row in rows)
        if validating_count:
            await asyncio.sleep(min(validating_count * _WAIT_PER_FILE_SECONDS, _GATHER_SECONDS))
            rows, sharing = await read()
        return sharing or tracker.files_of(rows[:1])

    async def _try(
        self, connection: Connection, run_id: int, shortcut: Callable[[Connection, T], Awaitable[Loaded]], given: T
    ) -> bool:
        """Tries a quicker way to load files. If that fails, nothing has changed, and `load` has its turn with each."""
        try:
            async with connection.transaction():
                loaded = await shortcut(connection, given)
                await _record_load(connection, run_id, loaded)
        except Exception as error:
            if is_transient(error):
                raise
            log.debug("%s was given up in run %d: %s", shortcut.__name__, run_id, type(error).__name__)
            return False
        await tracker.sync_folders(connection, self._store.folders, *(file.pid for file in loaded.files))
        return True


async def _record_load(connection: Connection, run_id: int, loaded: Loaded) -> None:
    run = await get_run(connection, run_id)
    row_count = sum(file.stats.accepted for file in loaded.files)
    all_reports = combine_reports([*run.datasets, *loaded.reports])
    await connection.execute(SQL["count_files"], run_id, len(loaded.files), row_count, all_reports)


async def _record_failure(connection: Connection, run_id: int, file: File, error: Exception) -> None:
    """Moves a file that could not be loaded to `Error`, and adds its error to the run."""
    is_unexpected = not isinstance(error, CubemillError)
    log.warning("%s could not be loaded: %s", file, type(error).__name__, exc_info=is_unexpected)
    if isinstance(error, CubemillError):
        failure = error.failure
    else:
        failure = Failure(Code.INTERNAL, f"The load failed: {error}", spec_ids_of(error))
    run_failure = replace(failure, message=f"{file}: {failure.message}", pids=(file.pid, *failure.pids))
    with suppress(Conflict):  # the file has moved on
        async with connection.transaction():
            await tracker.move(connection, file, Status.ERROR, error=failure)
            await connection.execute(SQL["count_error"], run_id, run_failure)
