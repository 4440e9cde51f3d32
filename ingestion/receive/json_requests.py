"""JSON requests. Those that wait together are appended to one open file, with one fsync and one commit."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import asyncpg
from msgspec.structs import replace

from cubemill.core.errors import Busy, NotFound
from cubemill.core.threads import in_thread_if_large
from cubemill.ingestion.output.writer import land
from cubemill.ingestion.receive import idempotency
from cubemill.ingestion.receive.idempotency import Key, StoredResponse
from cubemill.ingestion.validate.records import Judged, judge_records, verdicts_on
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import format_list
from cubemill.spec.read_options import ReadOptions
from cubemill.spec.registry import CatalogCache
from cubemill.spec.validator import RecordValidator, validator_of
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection, named_queries, row_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, FileStats, Status

SQL = named_queries(__file__)

_FAULTS_REPORTED = 100
_MOST_NOTES = 20
_MOST_REQUESTS = 10_000
_NO_ROOM = "Too many records are waiting to be stored; send this request again in a moment"


class BatchKey(NamedTuple):
    """Requests in one lane share a file."""

    kind: Kind
    spec_name: str
    sender: str


@dataclass(eq=False)
class _Request:
    body: bytes
    records: list[Any]
    key: Key | None
    answer: "asyncio.Future[tuple[StoredResponse, Spec, Catalog]]"
    judged: Judged = field(init=False)
    receipt: StoredResponse = field(init=False)

    def judge(self, spec: Spec, rules: RecordValidator) -> None:
        self.judged = judge_records(spec, rules, self.records)
        faults, ignored = self.judged.faults, self.judged.undeclared
        self.receipt = StoredResponse(
            len(self.records) - len(faults),
            len(faults),
            [fault for found in faults.values() for fault in found][:_FAULTS_REPORTED],
            [f"These fields were ignored: {format_list(sorted(ignored))}."] if ignored else [],
        )

    def tell(self, outcome: StoredResponse | Exception, spec: Spec, catalog: Catalog) -> None:
        if isinstance(outcome, Exception):
            self.fail(outcome)
        elif not self.answer.done():
            self.answer.set_result((outcome, spec, catalog))

    def fail(self, error: Exception) -> None:
        if not self.answer.done():
            self.answer.set_exception(error)


class GroupCommitter:
    def __init__(self, store: Store, catalogs: CatalogCache) -> None:
        self._store, self._catalogs = store, catalogs
        self._waiting: dict[BatchKey, list[_Request]] = {}
        self._drivers: set[asyncio.Task[None]] = set()
        self._in_hand = self._bytes_in_hand = 0

    @contextmanager
    def room(self) -> Iterator[Callable[[int], None]]:
        """Bounds the memory that requests take from their first byte to their reply: two of the largest fit.

        Gives the function that takes room for more bytes.
        """
        taken = 0

        def take(size: int) -> None:
            nonlocal taken
            if self._bytes_in_hand + size > 2 * self._store.settings.max_json_bytes:
                raise Busy(_NO_ROOM)
            self._bytes_in_hand += size
            taken += size

        if self._in_hand >= _MOST_REQUESTS:
            raise Busy(_NO_ROOM)
        self._in_hand += 1
        try:
            yield take
        finally:
            self._in_hand -= 1
            self._bytes_in_hand -= taken

    async def send(
        self, lane: BatchKey, body: bytes, records: list[Any], key: str | None
    ) -> tuple[StoredResponse, Spec, Catalog]:
        """Returns once the valid records are durable. `key` is the request's `Idempotency-Key`."""
        keyed = Key(key, await in_thread_if_large(len(body), lambda: hashlib.sha256(body).digest())) if key else None
        request = _Request(body, records, keyed, asyncio.get_running_loop().create_future())
        if lane not in self._waiting:
            self._waiting[lane] = []
            driver = asyncio.create_task(self._drive(lane))
            self._drivers.add(driver)
            driver.add_done_callback(self._drivers.discard)
        self._waiting[lane].append(request)
        return await request.answer

    async def _drive(self, lane: BatchKey) -> None:
        waiting = self._waiting[lane]
        while waiting:
            group: list[_Request] = []
            try:
                await self._commit(lane, group)
            except Exception as error:
                for request in group or _take_group(waiting):
                    request.fail(error)
        del self._waiting[lane]

    async def _commit(self, lane: BatchKey, group: list[_Request]) -> None:
        """The group is formed last, so that requests which come while the file is being locked can join it."""
        async with self._store.database.transaction() as connection:
            catalog = await self._catalogs.current(connection)
            spec = catalog.target_spec(lane.kind, lane.spec_name)
            await locks.take(connection, Lock.INTAKE, [spec.id])
            file = await self._open_file(connection, spec, lane.sender)
            group += _take_group(self._waiting[lane])

            keys = [request.key for request in group if request.key]
            repeats = await idempotency.earlier_answers(connection, spec.id, lane.sender, keys)
            fresh = [request for request in group if request.key not in repeats]
            await in_thread_if_large(sum(len(request.body) for request in fresh), lambda: self._judge(spec, fresh))
            fresh = [request for request in fresh if request.receipt.valid]
            for sharing in [fresh] if _shares_files(spec) else [[request] for request in fresh]:
                await self._land(connection, spec, lane.sender, file, sharing)
            await idempotency.keep(connection, spec.id, lane.sender, [(r.key, r.receipt) for r in fresh if r.key])
        for request in group:
            earlier = repeats.get(request.key) if request.key else None
            request.tell(earlier or request.receipt, spec, catalog)

    def _judge(self, spec: Spec, requests: Sequence[_Request]) -> None:
        rules = validator_of(spec, self._store.settings.max_cell_bytes)
        for request in requests:
            request.judge(spec, rules)

    async def _land(
        self, connection: Connection, spec: Spec, sender: str, file: File | None, requests: Sequence[_Request]
    ) -> None:
        if not requests:
            return
        stats = None
        with suppress(FileNotFoundError):  # it has a torn tail; or was removed by hand, and its load will say so
            stats = await asyncio.to_thread(self._append, spec, file, requests) if file else None
        if file is None or stats is None:
            file = await _new_file(connection, spec, sender)
            stats = await asyncio.to_thread(self._append, spec, file, requests)
        notes = dict.fromkeys([*file.notes, *(note for request in requests for note in request.receipt.notes)])
        await tracker.record(connection, file.pid, spec.version, stats, list(notes)[:_MOST_NOTES])
        for request in requests:
            request.receipt = replace(request.receipt, pid=file.pid)

    async def _open_file(self, connection: Connection, spec: Spec, sender: str) -> File | None:
        if not _shares_files(spec):
            return None
        limits = self._store.settings.open_file_bytes, self._store.settings.open_file_seconds
        row = await connection.fetchrow(SQL["open_file"], spec.id, sender, spec.version, *limits)
        return row_as(File, row) if row else None

    def _append(self, spec: Spec, file: File, requests: Sequence[_Request]) -> FileStats:
        first_row = file.stats.accepted + file.stats.rejected + 1
        rows = range(first_row, first_row + sum(len(each.records) for each in requests))
        verdicts = verdicts_on(spec.columns, [each.judged for each in requests], rows)

        stats = replace(file.stats, requests=file.stats.requests + len(requests))
        pieces = land(file.pid, spec.columns, verdicts, stats)
        # One body to a line. In JSON a line end can only be white space.
        pieces[Artifact.ORIGINAL] = b"".join(
            [each.body.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n" for each in requests]
        )
        stats.grow(Artifact.ORIGINAL, len(pieces[Artifact.ORIGINAL]))
        for artifact, piece in pieces.items():
            self._store.folders.append(file.folder_for(artifact), file.name(artifact), file.stats.size(artifact), piece)
        return stats


def _shares_files(spec: Spec) -> bool:
    """In a dimension with no key the latest *file* decides a join, so a later request must be a later file."""
    return spec.kind is not Kind.DIMENSION or bool(spec.definition.key)


def _take_group(waiting: list[_Request]) -> list[_Request]:
    """All that wait, up to the first that repeats the key of another: that one must see its receipt."""
    count, keys = len(waiting), set()
    for index, request in enumerate(waiting):
        if request.key and request.key.text in keys:
            count = index
            break
        keys.add(request.key and request.key.text)
    group, waiting[:] = waiting[:count], waiting[count:]
    return group


async def _new_file(connection: Connection, spec: Spec, sender: str) -> File:
    # Where later rows replace earlier ones, only the newest file may grow, whoever sent the others.
    await tracker.close_open_files(connection, [spec.id], None if spec.unique_columns else sender)
    arrival = tracker.NewFile(
        file_name=f"{spec.name}.jsonl",
        spec=spec.reference,
        sender=sender,
        status=Status.UPLOADED,
        stats=FileStats(),
        options=ReadOptions(encoding="utf-8", record_path=spec.kind),
    )
    try:
        return await tracker.add(connection, arrival)
    except asyncpg.ForeignKeyViolationError:  # the spec was deleted while we waited for its lock
        raise NotFound(f"No {spec.kind} found") from None
