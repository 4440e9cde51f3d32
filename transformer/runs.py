"""Runs: each is a row that says which waiting files to load, so whoever finds it unfinished can finish it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Literal, NoReturn, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Code, Conflict, CubemillError, Failure, NotFound, is_transient, spec_ids_of
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection, named_queries, row_as
from cubemill.store.jobs.queue import run_queue
from cubemill.store.tracker import full_refresh
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.datasets.reports import Report, combine_reports
from cubemill.transformer.load.loader import Loader

SQL = named_queries(__file__)

_GATHER_SECONDS = 0.4  # how long JSON requests gather before `@arrival` loads them

Trigger = Literal["request", "schedule", "arrival", "file-status"]
# Has a file loaded for the run with this id.
Load: TypeAlias = Callable[[Connection, int, File], Awaitable[None]]

log = logging.getLogger(__name__)


class Run(Struct, frozen=True):
    run_id: int
    pipeline_name: str
    trigger: str
    spec_ids: tuple[int, ...]
    status: str
    files: int
    rows: int
    datasets: tuple[Report, ...]
    errors: tuple[str, ...]
    failures: tuple[Failure, ...]  # the same errors, with their codes and ids
    started_at: datetime
    finished_at: datetime | None


async def get_run(connection: Connection, run_id: int) -> Run:
    row = await connection.fetchrow(SQL["get"], run_id)
    if row is None:
        raise NotFound(f"No run has the id {run_id}")
    return row_as(Run, row)


async def search_runs(
    connection: Connection,
    pipeline_name: str | None,
    status: str | None,
    limit: int,
    offset: int,
    spec_ids: Sequence[int] | None = None,
    pipelines: Sequence[str] | None = None,
) -> list[Run]:
    """Newest first. `spec_ids` and `pipelines`, in lower case, confine the search."""
    rows = await connection.fetch(SQL["search"], pipeline_name, status, limit, offset, spec_ids, pipelines)
    return [row_as(Run, row) for row in rows]


async def forget_idle_runs(connection: Connection) -> None:
    await connection.execute(SQL["forget_idle"])


async def _fail_run(connection: Connection, run_id: int, failure: Failure) -> None:
    """Ends a run that cannot go on. The files that it did not load wait for the next run."""
    async with connection.transaction():
        await connection.execute(SQL["count_error"], run_id, failure)
        await connection.execute(SQL["finish"], run_id)


class Runner:
    def __init__(self, store: Store, catalogs: CatalogCache, loader: Loader) -> None:
        self._store, self._catalogs, self._loader = store, catalogs, loader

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
        """Ticks that come faster than the loads leave one run waiting behind the one at work, not a queue."""
        if await connection.fetchval(SQL["unfinished_of"], name) < 2:
            with suppress(NotFound):
                await self.start_pipeline(connection, name, "schedule")

    async def start_on_arrival(self) -> None:
        async with self._store.database.connection() as connection:
            catalog = await self._catalogs.current(connection)
            if not (pipelines := catalog.loaded_on_arrival):
                return
            for (spec_id,) in await connection.fetch(SQL["arrived"], _GATHER_SECONDS, [*pipelines]):
                async with connection.transaction():
                    await self.start(connection, pipelines[spec_id], "arrival", [catalog.specs[spec_id]])
                self._store.wakeup.notify()

    async def outcome(self, run_id: int, patience: float) -> Run:
        """The run once it has ended, or as it stands after `patience` seconds."""

        async def read() -> Run:
            async with self._store.database.connection() as connection:
                return await get_run(connection, run_id)

        async def ended() -> bool:
            return (await read()).finished_at is not None

        self._store.wakeup.notify()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._store.wakeup.until(ended), patience)
        return await read()

    async def work(self, load: Load, at_once: int) -> NoReturn:
        """`load` is this class's own, here or in another process."""

        async def unfinished(connection: Connection) -> list[int]:
            return [run_id for (run_id,) in await connection.fetch(SQL["unfinished"])]

        store, drain, advance = self._store, self._store.settings.drain_seconds, partial(self._advance, load)
        await run_queue(store.database, store.wakeup, Lock.RUN, unfinished, advance, at_once, drain, fail=_fail_run)

    async def _advance(self, load: Load, connection: Connection, run_id: int) -> None:
        """Loads what can be loaded now. If it must wait, it gives up its place and is called again."""
        run = await get_run(connection, run_id)
        for spec_id in run.spec_ids if run.finished_at is None else ():
            async with locks.claim(connection, Lock.LOAD_ORDER, spec_id) as claimed:
                if not claimed:  # its holder may have loaded the last file, and not yet have archived it
                    return
                while row := await connection.fetchrow(SQL["next_file"], run_id, spec_id):
                    file = row_as(File, row)
                    if file.file_status is Status.VALIDATING:
                        return
                    await load(connection, run_id, file)
        await connection.execute(SQL["finish"], run_id)
        self._store.wakeup.notify()

    async def load(self, connection: Connection, run_id: int, file: File) -> None:
        """Does nothing to a file that has moved on since it was read, so it is safe to repeat."""
        if file.file_status is Status.UPLOADED:
            try:
                file = await tracker.move(connection, file, Status.PROCESSING)
            except Conflict:  # deleted or held just now
                return
            await tracker.sync_folders(connection, self._store.folders, file.pid)
        loaded = [file]
        try:
            async with connection.transaction():
                if (reports := await self._loader.load(connection, file)) is not None:
                    reports = combine_reports([*(await get_run(connection, run_id)).datasets, *reports])
                    loaded = snapshot.files if (snapshot := await full_refresh.of(connection, file)) else loaded
                    rows = sum(each.stats.accepted for each in loaded)
                    await connection.execute(SQL["count_files"], run_id, len(loaded), rows, reports)
        except Exception as error:
            if is_transient(error):
                raise
            log.warning(
                "%s could not be loaded: %s",
                file,
                type(error).__name__,
                exc_info=not isinstance(error, CubemillError),
            )
            cause = (
                error.failure
                if isinstance(error, CubemillError)
                else Failure(Code.INTERNAL, f"The load failed: {error}", spec_ids_of(error))
            )
            with suppress(Conflict):
                async with connection.transaction():
                    await tracker.move(connection, file, Status.ERROR, error=cause)
                    failure = replace(cause, message=f"{file}: {cause.message}", pids=(file.pid, *cause.pids))
                    await connection.execute(SQL["count_error"], run_id, failure)
        for each in loaded:
            await tracker.sync_folders(connection, self._store.folders, each.pid)
