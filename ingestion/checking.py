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

from ingestion import overlap
from ingestion.doubling import counted_twice
from ingestion.evolving import Growth
from ingestion.examining import Outcome, examine
from ingestion.landing import land
from ingestion.verdicts import Verdicts
from spec.columns import Column
from spec.model import Spec
from spec.options import ReadOptions
from spec.registry import Catalogs
from store import locks, tracker
from store.context import Store
from store.database import Connection, named_queries, row_as
from store.errors import Conflict, Invalid, Unavailable, is_passing
from store.files import File, Part, Status, Tally
from store.folders import Draft, Folders
from store.locks import Lock
from store.work import work_through

SQL = named_queries(__file__)

_MOST_DEATHS = 3
_PROCESS = secrets.token_hex(8)

log = logging.getLogger(__name__)

# Saves a new version in the given transaction, or says False if the spec has changed meanwhile.
Evolve: TypeAlias = Callable[[Connection, Growth, File], Awaitable[bool]]
# Has the file with this pid checked.
Check: TypeAlias = Callable[[Connection, int], Awaitable[None]]


class _Drafts:
    """A sink that writes a file's parts, unseen until they are published."""

    def __init__(self, folders: Folders, file: File, spec: Spec) -> None:
        self._folders, self._file, self._spec = folders, file, spec
        self._drafts: dict[Part, Draft] = {}
        self.stopping = threading.Event()
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self.discard()
        self._columns = columns
        self.tally = Tally(original_size=self._file.tally.original_size)
        # A file that brings new columns may still repeat the rows of one that lacked them.
        known = [column for column in columns if column in self._spec.columns]
        self.samples = [overlap.Sample(columns), *([overlap.Sample(known)] if 0 < len(known) < len(columns) else [])]

    def take(self, verdicts: Verdicts) -> None:
        if self.stopping.is_set():
            raise Unavailable("The service is stopping")
        for part, piece in land(self._file.pid, self._columns, verdicts, self.tally).items():
            if part not in self._drafts:
                self._drafts[part] = self._folders.draft()
            self._drafts[part].file.write(piece)
        for sample in () if self._spec.identity else self.samples:
            sample.add(verdicts.accepted)

    def make_durable(self) -> None:
        for draft in self._drafts.values():
            draft.make_durable()

    def publish(self, file: File) -> None:
        for part, draft in self._drafts.items():
            if file.tally.size(part):
                self._folders.publish(draft, file.home(part), file.name(part))

    def discard(self) -> None:
        while self._drafts:
            self._drafts.popitem()[1].discard()


class Checker:
    def __init__(self, store: Store, catalogs: Catalogs, evolve: Evolve) -> None:
        self._store, self._catalogs, self._evolve = store, catalogs, evolve
        self._one_suspect = asyncio.Lock()

    async def work(self, check: Check, at_once: int) -> NoReturn:
        """`check` is this class's own, here or in another process."""

        async def unchecked(connection: Connection) -> list[int]:
            return [pid for (pid,) in await connection.fetch(SQL["unchecked"])]

        store, drain, warily = self._store, self._store.settings.drain_seconds, partial(self._check_warily, check)
        await work_through(store.database, store.bell, Lock.CHECK, unchecked, warily, at_once, drain)

    async def _check_warily(self, check: Check, connection: Connection, pid: int) -> None:
        """A check may end the process, by using up its memory, and must not do so at every start.

        Files that were being checked at a death take turns, so that only the guilty one is blamed again.
        """
        deaths = await connection.fetchval(SQL["deaths"], pid, _PROCESS)
        if deaths >= _MOST_DEATHS:
            cause = (
                f"The service died {deaths} times while checking this file, perhaps for want of memory. "
                "Split the file or send it as CSV, or give the service more memory and re-ingest it"
            )
            await self._fail(connection, pid, cause)
        else:
            async with self._one_suspect if deaths else nullcontext():
                await check(connection, pid)
        self._store.bell.ring()

    async def check(self, connection: Connection, pid: int) -> None:
        """Of two checks of one file, only the one that began later can commit."""
        before = await tracker.get(connection, pid)
        if (row := await connection.fetchrow(SQL["begin"], pid, _PROCESS)) is None:
            return
        file = row_as(File, row)
        try:
            await self._discard_superseded(before, file)
            await self._check(connection, file)
        except Exception as error:
            if is_passing(error):
                raise
            log.exception("File %s could not be checked", pid)
            await self._fail(connection, pid, f"The check failed ({type(error).__name__}); see the service's log")
        finally:
            with suppress(Exception):
                async with self._store.database.connection() as other:  # the first may be what failed
                    await other.execute(SQL["break_off"], pid, _PROCESS)
                    await self._discard_superseded(file, await tracker.get(other, pid))

    async def _discard_superseded(self, before: File, now: File) -> None:
        for name in {before.name(part) for part in Part} - {now.name(part) for part in Part}:
            await asyncio.to_thread(self._store.folders.discard, name)

    async def _fail(self, connection: Connection, pid: int, cause: str) -> None:
        if (file := await tracker.get(connection, pid)).file_status is Status.CHECKING:
            with suppress(Conflict):
                await tracker.move(connection, file, Status.ERROR, error=cause)

    async def _check(self, connection: Connection, file: File) -> None:
        spec = (await self._catalogs.current(connection)).specs.get(file.spec_id or 0)
        if spec is None:
            return
        drafts = _Drafts(self._store.folders, file, spec)
        try:
            outcome = await asyncio.to_thread(self._examine, spec, file, drafts)
            await connection.execute(SQL["acquit"], file.pid)
            if error := outcome.error or await self._accept(connection, spec, file, drafts, outcome):
                async with connection.transaction():
                    if await _is_unchecked(connection, spec, file):
                        await _finish(connection, spec, file, drafts, outcome, error)
        finally:
            drafts.stopping.set()
            await asyncio.to_thread(drafts.discard)

    def _examine(self, spec: Spec, file: File, drafts: _Drafts) -> Outcome:
        try:
            with self._store.folders.open(file.name(Part.ORIGINAL)) as content:
                if os.fstat(content.fileno()).st_size != file.tally.original_size:
                    raise Invalid(f"{file.name(Part.ORIGINAL)} has been changed since it came; send the file again")
                options = ReadOptions.parse(file.options)
                outcome = examine(file.uploaded_file_name, content, spec, options, self._store.settings, drafts)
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
                if growth := outcome.growth:
                    if not await self._evolve(connection, growth, file):
                        return None  # still unchecked, so it will be read again by the newer spec
                    spec, outcome = (
                        growth.spec,
                        dataclasses.replace(outcome, notes=[*outcome.notes, *growth.notes("gained")]),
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
    return now.file_status is Status.CHECKING and now.system_file_name == file.system_file_name


async def _finish(
    connection: Connection, spec: Spec, file: File, drafts: _Drafts, outcome: Outcome, error: str | None
) -> None:
    if parent := await tracker.parent_of(connection, file, outcome.parent):
        await connection.execute(SQL["set_parent"], file.pid, parent.pid)
    tally = replace(drafts.tally, landed_size=0) if error else drafts.tally
    file = await tracker.record(connection, file.pid, spec.version, tally, [_storable(note) for note in outcome.notes])
    status = Status.ERROR if error else Status.UPLOADED
    file = await tracker.move(connection, file, status, error=error and _storable(error))
    await asyncio.to_thread(drafts.publish, file)


def _storable(text: str) -> str:
    return text.replace("\0", "\\0")
