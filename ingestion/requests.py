"""JSON requests. Those that wait together are appended to one open file, with one fsync and one commit."""

import asyncio
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import asyncpg
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ingestion.landing import land
from ingestion.verdicts import by_record, verdicts_on_records
from spec.catalog import Catalog
from spec.faults import Fault
from spec.model import Kind, Spec
from spec.names import listed
from spec.options import ReadOptions
from spec.registry import Catalogs
from spec.rules import rules_of
from store import locks, tracker
from store.context import Store
from store.database import Connection, named_queries
from store.errors import Busy, Conflict, NotFound
from store.files import File, Part, Status, Tally
from store.locks import Lock

SQL = named_queries(__file__)

_FAULTS_REPORTED = 100
_MOST_NOTES = 20


class Receipt(Struct, frozen=True):
    valid: int
    invalid: int
    faults: list[Fault]
    notes: list[str]
    pid: int | None = None  # none, if no record was valid and so nothing was kept


class Lane(NamedTuple):
    """Requests in one lane share a file."""

    kind: Kind
    spec_name: str
    sender: str


@dataclass(eq=False)
class _Request:
    body: bytes
    records: list[Any]
    key: str | None
    answer: "asyncio.Future[tuple[Receipt, Spec, Catalog]]"
    faults: dict[int, list[Fault]] = field(default_factory=dict)
    digest: bytes = b""
    outcome: Receipt | Conflict = field(init=False)


class Requests:
    def __init__(self, store: Store, catalogs: Catalogs) -> None:
        self._store, self._catalogs = store, catalogs
        self._waiting: dict[Lane, list[_Request]] = {}
        self._drivers: set[asyncio.Task[None]] = set()
        self._bytes_in_hand = 0

    @contextmanager
    def room_for(self, body: bytes) -> Iterator[None]:
        """Bounds the memory that parsed requests take while they wait: there is room for two of the largest."""
        if self._bytes_in_hand + len(body) > 2 * self._store.settings.max_json_bytes:
            raise Busy("Too many records are waiting to be stored; send this request again in a moment")
        self._bytes_in_hand += len(body)
        try:
            yield
        finally:
            self._bytes_in_hand -= len(body)

    async def send(self, lane: Lane, body: bytes, records: list[Any], key: str | None) -> tuple[Receipt, Spec, Catalog]:
        """Returns once the valid records are durable. `key` is the request's `Idempotency-Key`."""
        request = _Request(body, records, key, asyncio.get_running_loop().create_future())
        if lane not in self._waiting:
            self._waiting[lane] = []
            driver = asyncio.create_task(self._drive(lane))
            self._drivers.add(driver)
            driver.add_done_callback(self._drivers.discard)
        self._waiting[lane].append(request)
        return await request.answer

    async def _drive(self, lane: Lane) -> None:
        while group := self._next_group(lane):
            try:
                spec, catalog = await self._commit(lane, group)
                outcomes: list[Receipt | Exception] = [request.outcome for request in group]
            except Exception as error:
                outcomes = [error] * len(group)
            for request, outcome in zip(group, outcomes, strict=True):
                if request.answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    request.answer.set_exception(outcome)
                else:
                    request.answer.set_result((outcome, spec, catalog))
        del self._waiting[lane]

    def _next_group(self, lane: Lane) -> list[_Request]:
        """All that wait, up to the first that repeats the key of another: that one must see its receipt."""
        waiting, keys = self._waiting[lane], set()
        count = len(waiting)
        for index, request in enumerate(waiting):
            if request.key is not None and request.key in keys:
                count = index
                break
            keys.add(request.key)
        self._waiting[lane] = waiting[count:]
        return waiting[:count]

    async def _commit(self, lane: Lane, group: Sequence[_Request]) -> tuple[Spec, Catalog]:
        async with self._store.database.connection() as connection:
            catalog = await self._catalogs.current(connection)
            spec = catalog.receiver(lane.kind, lane.spec_name)
            await asyncio.to_thread(self._judge, spec, group)
            try:
                await self._land(connection, spec, lane.sender, group)
            except FileNotFoundError:  # the open file was removed by hand, and its load will say so
                await tracker.close_open_files(connection, [spec.id], lane.sender)
                await self._land(connection, spec, lane.sender, group)
            except asyncpg.ForeignKeyViolationError:
                raise NotFound(f"No {spec.kind} found") from None
        return spec, catalog

    def _judge(self, spec: Spec, group: Sequence[_Request]) -> None:
        rules = rules_of(spec, self._store.settings.max_cell_bytes)
        declared = {column.field for column in spec.columns}
        for request in group:
            request.faults = by_record(rules.faults_in_records(request.records))
            objects = (
                [each for each in request.records if isinstance(each, dict)] if request.faults else request.records
            )
            ignored = set().union(*objects) - declared
            request.outcome = Receipt(
                len(request.records) - len(request.faults),
                len(request.faults),
                [fault for found in request.faults.values() for fault in found][:_FAULTS_REPORTED],
                [f"These fields were ignored: {listed(sorted(ignored))}."] if ignored else [],
            )
            if request.key is not None:
                request.digest = hashlib.sha256(request.body).digest()

    async def _land(self, connection: Connection, spec: Spec, sender: str, group: Sequence[_Request]) -> None:
        landed: list[tuple[_Request, Receipt]] = []
        async with connection.transaction():
            await locks.take(connection, Lock.INTAKE, [spec.id])
            fresh = await _without_repeats(connection, spec, sender, group)
            # In a dimension with no key, the latest *file* decides a join, so a later request must be a later file.
            one_each = bool(spec.identity) and not spec.definition.key
            for sharing in [[each] for each in fresh] if one_each else filter(None, [fresh]):
                file = await self._file(connection, spec, sender, reuse=not one_each)
                tally = await asyncio.to_thread(self._append, spec, file, [request for request, _ in sharing])
                notes = dict.fromkeys([*file.notes, *(note for _, receipt in sharing for note in receipt.notes)])
                await tracker.record(connection, file.pid, spec.version, tally, list(notes)[:_MOST_NOTES])
                landed += [(request, replace(receipt, pid=file.pid)) for request, receipt in sharing]
            if keyed := [
                (spec.id, sender, each.key, each.digest, receipt) for each, receipt in landed if each.key is not None
            ]:
                await connection.executemany(SQL["keep_receipt"], keyed)
        for request, receipt in landed:
            request.outcome = receipt

    async def _file(self, connection: Connection, spec: Spec, sender: str, *, reuse: bool) -> File:
        settings = self._store.settings
        limits = settings.open_file_bytes, settings.open_file_seconds
        if reuse and (rows := await connection.fetch(SQL["open_file"], spec.id, sender, spec.version, *limits)):
            return tracker.files_of(rows)[0]
        # Where later rows replace earlier ones, only the newest file may grow, whoever sent the others.
        await tracker.close_open_files(connection, [spec.id], None if spec.identity else sender)
        arrival = tracker.Arrival(
            file_name=f"{spec.name}.jsonl",
            spec=spec.reference,
            sender=sender,
            status=Status.UPLOADED,
            tally=Tally(),
            options=ReadOptions(encoding="utf-8", record_path=spec.kind),
        )
        return await tracker.add(connection, arrival)

    def _append(self, spec: Spec, file: File, requests: Sequence[_Request]) -> Tally:
        records: list[Any] = []
        faults: dict[int, list[Fault]] = {}
        for request in requests:
            faults |= {len(records) + index: found for index, found in request.faults.items()}
            records += request.records
        first_row = file.tally.accepted + file.tally.rejected + 1
        verdicts = verdicts_on_records(spec.columns, records, range(first_row, first_row + len(records)), faults)

        tally = replace(file.tally, requests=file.tally.requests + len(requests))
        pieces = land(file.pid, spec.columns, verdicts, tally)
        # One body to a line. In JSON a line end can only be white space.
        pieces[Part.ORIGINAL] = b"".join(
            [each.body.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n" for each in requests]
        )
        tally.grow(Part.ORIGINAL, len(pieces[Part.ORIGINAL]))
        for part, piece in pieces.items():
            self._store.folders.append(file.home(part), file.name(part), file.tally.size(part), piece)
        return tally


async def forget_old_receipts(connection: Connection) -> None:
    await connection.execute(SQL["forget_receipts"])


async def _without_repeats(
    connection: Connection, spec: Spec, sender: str, group: Sequence[_Request]
) -> list[tuple[_Request, Receipt]]:
    """Answers the requests whose key has been seen, and gives those of the others that have a valid record."""
    keys = [request.key for request in group if request.key is not None]
    seen = {row["key"]: row for row in await connection.fetch(SQL["receipts"], spec.id, sender, keys)} if keys else {}
    fresh = []
    for request in group:
        if (row := seen.get(request.key)) is None:
            if isinstance(request.outcome, Receipt) and request.outcome.valid:
                fresh.append((request, request.outcome))
        elif row["digest"] == request.digest:
            request.outcome = msgspec.convert(row["receipt"], Receipt)
        else:
            request.outcome = Conflict("This Idempotency-Key was used with another body; use a new key for new data")
    return fresh
