"""Checking accepted uploads in the background: from `Upload_in_progress` to `Uploaded`, or to `Error`."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import polars as pl
from msgspec.structs import replace

from ingestion import overlap
from ingestion.files import FileJudge, open_tables, options_for
from ingestion.landing import land
from ingestion.verdicts import Verdicts
from spec.columns import Column
from spec.model import Spec
from spec.options import ReadOptions
from spec.registry import Catalogs
from store import locks, tracker
from store.context import Store
from store.database import Connection, named_queries
from store.errors import CubemillError, Unavailable, is_passing
from store.files import File, Part, Status, Tally
from store.folders import Draft, Folders
from store.locks import Lock
from store.work import work_through

SQL = named_queries(__file__)

_AT_ONCE = 2

log = logging.getLogger(__name__)


class _Drafts:
    """A sink that writes a file's parts, unseen until they are published."""

    def __init__(self, folders: Folders, file: File, *, sampled: bool) -> None:
        self._folders, self._file, self._sampled = folders, file, sampled
        self._drafts: dict[Part, Draft] = {}
        self.stopping = threading.Event()
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self.discard()
        self._columns = columns
        self.tally = Tally(original_size=self._file.tally.original_size)
        self.sample = overlap.Sample(columns)
        self.first_fault: str | None = None

    def take(self, verdicts: Verdicts) -> None:
        if self.stopping.is_set():
            raise Unavailable("The service is stopping")
        for part, piece in land(self._file.pid, self._columns, verdicts, self.tally).items():
            if part not in self._drafts:
                self._drafts[part] = self._folders.draft()
            self._drafts[part].file.write(piece)
        if self._sampled:
            self.sample.add(verdicts.accepted)
        if self.first_fault is None and verdicts.faults is not None:
            self.first_fault = _sentence(verdicts.faults)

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


@dataclass(frozen=True)
class _Outcome:
    error: str | None
    notes: Sequence[str] = field(default_factory=list)
    parent: int | None = None


class Checker:
    def __init__(self, store: Store, catalogs: Catalogs) -> None:
        self._store, self._catalogs = store, catalogs

    async def work(self) -> NoReturn:
        async def unchecked(connection: Connection) -> list[int]:
            return [pid for (pid,) in await connection.fetch(SQL["unchecked"])]

        await work_through(self._store.database, self._store.bell, Lock.CHECK, unchecked, self._check, _AT_ONCE)

    async def _check(self, connection: Connection, pid: int) -> None:
        catalog = await self._catalogs.current(connection)
        file = await tracker.get(connection, pid)
        spec = catalog.specs.get(file.spec_id or 0)
        if file.file_status is not Status.CHECKING or spec is None:
            return
        drafts = _Drafts(self._store.folders, file, sampled=not spec.identity)
        try:
            outcome = await asyncio.to_thread(self._judge, spec, file, drafts)
            async with connection.transaction():
                await self._finish(connection, spec, pid, drafts, outcome)
        finally:
            drafts.stopping.set()
            await asyncio.to_thread(drafts.discard)
        self._store.bell.ring()

    def _judge(self, spec: Spec, file: File, drafts: _Drafts) -> _Outcome:
        try:
            with self._store.folders.open(file.name(Part.ORIGINAL)) as content:
                options = options_for(content, spec, ReadOptions.parse(file.options))
                with open_tables(
                    file.uploaded_file_name, content, spec.columns, options, self._store.settings
                ) as opened:
                    judge = FileJudge(spec, *opened)
                    judge.judge(drafts)
            drafts.make_durable()
            error = judge.failure(drafts.tally.accepted, drafts.tally.rejected)
            if error and drafts.first_fault:
                error += f". The first fault: {drafts.first_fault}"
            return _Outcome(error, judge.notes(), judge.parent())
        except (Exception, pl.exceptions.PanicException) as error:
            if is_passing(error):
                raise
            drafts.start(())
            if isinstance(error, CubemillError | FileNotFoundError):
                return _Outcome(str(error))
            log.exception("%s could not be read", file)
            return _Outcome(f"The file could not be read ({type(error).__name__}); the service's log has the details")

    async def _finish(self, connection: Connection, spec: Spec, pid: int, drafts: _Drafts, outcome: _Outcome) -> None:
        await locks.take(connection, Lock.INTAKE, [spec.id])
        file = await tracker.get(connection, pid, lock=True)
        if file.file_status is not Status.CHECKING:  # deleted meanwhile
            return
        error = outcome.error or await self._counted_twice(connection, spec, file, drafts, outcome.parent)
        tally = replace(drafts.tally, landed_size=0) if error else drafts.tally
        file = await tracker.record(connection, pid, spec.version, tally, [_storable(note) for note in outcome.notes])
        file = await tracker.move(
            connection, file, Status.ERROR if error else Status.UPLOADED, error=error and _storable(error)
        )
        await asyncio.to_thread(drafts.publish, file)

    async def _counted_twice(
        self, connection: Connection, spec: Spec, file: File, drafts: _Drafts, parent: int | None
    ) -> str | None:
        """Why these rows would be counted twice, if they would. Also records what later files are tested on."""
        guarded = not spec.identity and not file.force
        for source in (
            await tracker.search(connection, tracker.Search(pid=parent, spec_ids=[spec.id])) if parent else ()
        ):
            copies = [
                each for each in await tracker.mended_copies(connection, source.pid) if each.position != file.position
            ]
            if guarded and source.file_status is Status.DELETED:
                return f"These rows come from {source}, which has been deleted or replaced; force=true would load them"
            if source.position == file.position:
                return f"These are the mended rows of {source}, so they add to it; send them without replaces"
            if guarded and copies:
                return _second_copy(f"{copies[0]} holds mended rows of {source} already", copies[0])
            await connection.execute(SQL["set_parent"], file.pid, source.pid)
        if not spec.identity and drafts.tally.accepted >= overlap.FEWEST_ROWS:
            if guarded and (
                earlier := await overlap.overlapped(connection, self._store.folders, spec, file, drafts.sample)
            ):
                return _second_copy(f"This file repeats the rows of {earlier}", earlier)
            await overlap.remember(connection, file, drafts.sample)
        return None


def _second_copy(finding: str, earlier: File) -> str:
    return f"{finding}. Send it with replaces={earlier.pid} to take that file's place, or with force=true to load both"


def _sentence(faults: pl.DataFrame) -> str:
    row, column, value, _, message = faults.row(0)
    return f"row {row}{f', {column}' if column else ''}: {f'{value} ' if value and column else ''}{message}"


def _storable(text: str) -> str:
    return text.replace("\0", "\\0")
