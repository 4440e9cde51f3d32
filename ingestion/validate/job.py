"""Checking accepted uploads in the background: from `Upload_in_progress` to `Uploaded`, or to `Error`."""

import asyncio
import dataclasses
import logging
import os
import secrets
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import NoReturn, TypeAlias

from msgspec.structs import replace

from cubemill.core.errors import Code, Conflict, Failure, Invalid, Unavailable, is_transient
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.output.writer import land
from cubemill.ingestion.validate import overlap
from cubemill.ingestion.validate.duplicates import counted_twice
from cubemill.ingestion.validate.file import Outcome, examine
from cubemill.ingestion.validate.result import Verdicts
from cubemill.spec.columns import Column
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection, named_queries
from cubemill.store.files.local import Folders, TempFile
from cubemill.store.jobs.queue import run_queue
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, FileStats, Status

SQL = named_queries(__file__)

_MOST_DEATHS = 3
_PROCESS = secrets.token_hex(8)

log = logging.getLogger(__name__)

# Saves a new version in the given transaction, or says False if the spec has changed meanwhile.
Evolve: TypeAlias = Callable[[Connection, SchemaChange, File], Awaitable[bool]]
# Has the file with this pid checked.
Check: TypeAlias = Callable[[Connection, int], Awaitable[None]]


class _Drafts:
    """A sink that writes a file's parts, unseen until they are published."""

    def __init__(self, folders: Folders, file: File, spec: Spec) -> None:
        self._folders, self._file, self._spec = folders, file, spec
        self._drafts: dict[Artifact, TempFile] = {}
        self.stopping = threading.Event()
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self.discard()
        self._columns = columns
        self.stats = FileStats(original_size=self._file.stats.original_size)
        # A file that brings new columns may still repeat the rows of one that lacked them.
        known = [column for column in columns if column in self._spec.columns]
        self.samples = [overlap.Sample(columns), *([overlap.Sample(known)] if 0 < len(known) < len(columns) else [])]

    def take(self, verdicts: Verdicts) -> None:
        if self.stopping.is_set():
            raise Unavailable("The service is stopping")
        for artifact, piece in land(self._file.pid, self._columns, verdicts, self.stats).items():
            if artifact not in self._drafts:
                self._drafts[artifact] = self._folders.temp_file()
            self._drafts[artifact].file.write(piece)
        for sample in () if self._spec.unique_columns else self.samples:
            sample.add(verdicts.accepted)

    def make_durable(self) -> None:
        for temp_file in self._drafts.values():
            temp_file.make_durable()

    def commit(self, file: File) -> None:
        for artifact, temp_file in self._drafts.items():
            if file.stats.size(artifact):
                self._folders.commit(temp_file, file.folder_for(artifact), file.name(artifact))

    def discard(self) -> None:
        while self._drafts:
            self._drafts.popitem()[1].discard()


class ValidationJob:
    def __init__(self, store: Store, catalogs: CatalogCache, evolve: Evolve) -> None:
        self._store, self._catalogs, self._evolve = store, catalogs, evolve
        self._one_suspect = asyncio.Lock()

    async def work(self, check: Check, at_once: int) -> NoReturn:
        """`check` is this class's own, here or in another process."""

        async def unchecked(connection: Connection) -> list[int]:
            return [pid for (pid,) in await connection.fetch(SQL["unchecked"])]

        store, drain, warily = self._store, self._store.settings.drain_seconds, partial(self._check_warily, check)
        await run_queue(store.database, store.wakeup, Lock.VALIDATION, unchecked, warily, at_once, drain)

    async def _check_warily(self, check: Check, connection: Connection, pid: int) -> None:
        """A check may end the process, by using up its memory, and must not do so at every start.

        Files that were being checked at a death take turns, so that only the guilty one is blamed again.
        """
        deaths = await tracker.crash_count(connection, pid, _PROCESS)
        if deaths >= _MOST_DEATHS:
            cause = (
                f"The service died {deaths} times while checking this file, perhaps for want of memory. "
                "Split the file or send it as CSV, or give the service more memory and re-ingest it"
            )
            await self._fail(connection, pid, cause)
        else:
            async with self._one_suspect if deaths else nullcontext():
                await check(connection, pid)
        self._store.wakeup.notify()

    async def check(self, connection: Connection, pid: int) -> None:
        """Of two checks of one file, only the one that began later can commit."""
        before = await tracker.get(connection, pid)
        file = await tracker.begin_validation(connection, pid, _PROCESS)
        if file is None:
            return
        try:
            await self._discard_superseded(before, file)
            await self._check(connection, file)
        except Exception as error:
            if is_transient(error):
                raise
            log.exception("File %s could not be checked", pid)
            await self._fail(connection, pid, f"The check failed ({type(error).__name__}); see the service's log")
        finally:
            with suppress(Exception):
                async with self._store.database.connection() as other:  # the first may be what failed
                    await tracker.end_validation(other, pid, _PROCESS)
                    await self._discard_superseded(file, await tracker.get(other, pid))

    async def _discard_superseded(self, before: File, now: File) -> None:
        for name in {before.name(artifact) for artifact in Artifact} - {now.name(artifact) for artifact in Artifact}:
            await asyncio.to_thread(self._store.folders.discard, name)

    async def _fail(self, connection: Connection, pid: int, cause: str) -> None:
        if (file := await tracker.get(connection, pid)).file_status is Status.VALIDATING:
            with suppress(Conflict):
                await tracker.move(connection, file, Status.ERROR, error=Failure(Code.INTERNAL, cause))

    async def _check(self, connection: Connection, file: File) -> None:
        spec = (await self._catalogs.current(connection)).specs.get(file.spec_id or 0)
        if spec is None:
            return
        drafts = _Drafts(self._store.folders, file, spec)
        try:
            outcome = await asyncio.to_thread(self._examine, spec, file, drafts)
            await tracker.reset_crash_count(connection, file.pid)
            if error := outcome.error or await self._accept(connection, spec, file, drafts, outcome):
                async with connection.transaction():
                    if await _is_unchecked(connection, spec, file):
                        await _finish(connection, spec, file, drafts, outcome, error)
        finally:
            drafts.stopping.set()
            await asyncio.to_thread(drafts.discard)

    def _examine(self, spec: Spec, file: File, drafts: _Drafts) -> Outcome:
        try:
            with self._store.folders.open(file.name(Artifact.ORIGINAL)) as content:
                if os.fstat(content.fileno()).st_size != file.stats.original_size:
                    raise Invalid(f"{file.name(Artifact.ORIGINAL)} has been changed since it came; send the file again")
                outcome = examine(file.uploaded_file_name, content, spec, file.options, self._store.settings, drafts)
        except (FileNotFoundError, Invalid) as error:
            return Outcome(str(error))
        drafts.make_durable()
        return outcome

    async def _accept(
        self, connection: Connection, spec: Spec, file: File, drafts: _Drafts, outcome: Outcome
    ) -> str | None:
        """Commits the file together with any version that it brings, or neither, and then says why not."""
        try:
            async with connection.transaction():
                if schema_change := outcome.schema_change:
                    if not await self._evolve(connection, schema_change, file):
                        return None  # still unchecked, so it will be read again by the newer spec
                    spec, outcome = (
                        schema_change.spec,
                        dataclasses.replace(outcome, notes=[*outcome.notes, *schema_change.notes("gained")]),
                    )
                if not await _is_unchecked(connection, spec, file):
                    raise Conflict("The file was deleted meanwhile")
                if reason := await counted_twice(
                    connection, self._store.folders, spec, file, outcome.parent, drafts.samples
                ):
                    raise Conflict(reason)
                await _finish(connection, spec, file, drafts, outcome, None)
        except (Conflict, Invalid) as refusal:
            return str(refusal)
        return None


async def _is_unchecked(connection: Connection, spec: Spec, file: File) -> bool:
    """And no later check has begun. If so, it stays that way until the transaction ends."""
    await locks.take(connection, Lock.INTAKE, [spec.id])
    now = await tracker.get(connection, file.pid, lock=True)
    return now.file_status is Status.VALIDATING and now.system_file_name == file.system_file_name


async def _finish(
    connection: Connection, spec: Spec, file: File, drafts: _Drafts, outcome: Outcome, error: str | None
) -> None:
    if parent := await tracker.original_of(connection, file, outcome.parent):
        await tracker.set_original(connection, file, parent)
    stats = replace(drafts.stats, accepted_size=0) if error else drafts.stats
    file = await tracker.record(connection, file.pid, spec.version, stats, outcome.notes)
    status = Status.ERROR if error else Status.UPLOADED
    file = await tracker.move(connection, file, status, error=Failure(Code.INVALID, error) if error else None)
    await asyncio.to_thread(drafts.commit, file)
