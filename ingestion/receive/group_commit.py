"""Storing JSON requests. Those that wait together are appended to one open file, with one fsync and one commit."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import asyncpg
from msgspec.structs import replace

from cubemill.core.errors import Conflict, NotFound
from cubemill.core.read_options import ReadOptions
from cubemill.core.row_scope import RowScope
from cubemill.core.threads import in_thread_if_large
from cubemill.ingestion.duplicates import value_ranges
from cubemill.ingestion.output.writer import encode_batch
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES
from cubemill.ingestion.readers.json_parts import LongList
from cubemill.ingestion.receive import idempotency
from cubemill.ingestion.receive.idempotency import IdempotencyKey, StoredResponse
from cubemill.ingestion.receive.json_requests import JsonRequest, ValidatedRequests, validate_requests
from cubemill.ingestion.validate.references import DimensionKeys, confirm_assumed_keys
from cubemill.ingestion.validate.scope import FindOutside, scope_check
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.spec.validator import validator_of
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, FileStats, Status

SQL = named_queries(__file__)

_MOST_NOTES = 20
_MAX_GROUP_BYTES = 4 * JSON_BATCH_BYTES
# A commit costs as much as twenty requests. Under load, this pause lets the senders just answered join the next group.
_GATHER_SECONDS = 0.001


class BatchKey(NamedTuple):
    """Requests with the same key are committed together, and share a file."""

    kind: Kind
    spec_name: str
    sender: str
    scope: RowScope | None = None


class _Waiting(NamedTuple):
    request: JsonRequest
    future: "asyncio.Future[tuple[StoredResponse, Spec, Catalog]]"


class GroupCommitter:
    def __init__(self, store: Store, catalogs: CatalogCache, find_outside: FindOutside) -> None:
        self._store = store
        self._catalogs = catalogs
        self._find_outside = find_outside
        self._queues: dict[BatchKey, list[_Waiting]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def send(
        self, batch_key: BatchKey, body: bytes, records: Sequence[Any] | LongList, idempotency_key: str | None
    ) -> tuple[StoredResponse, Spec, Catalog]:
        """Validates and stores a request's records. It returns once the valid ones are durable."""
        key = None
        if idempotency_key:
            digest = await in_thread_if_large(len(body), lambda: hashlib.sha256(body).digest())
            key = IdempotencyKey(idempotency_key, digest)
        if batch_key not in self._queues:
            self._queues[batch_key] = []
            task = asyncio.create_task(self._drain(batch_key))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        waiting = _Waiting(JsonRequest(body, records, key), asyncio.get_running_loop().create_future())
        self._queues[batch_key].append(waiting)
        return await waiting.future

    async def _drain(self, batch_key: BatchKey) -> None:
        """Commits one group of requests after another until none is waiting."""
        queue = self._queues[batch_key]
        while queue:
            group: list[_Waiting] = []
            try:
                await self._commit(batch_key, group)
            except Exception as error:
                for waiting in group or _take_group(queue):
                    if not waiting.future.done():
                        waiting.future.set_exception(error)
            if len(group) > 1:
                await asyncio.sleep(_GATHER_SECONDS)
        del self._queues[batch_key]

    async def _commit(self, batch_key: BatchKey, group: list[_Waiting]) -> None:
        """Validates a group and then stores it, so that the spec is locked only while it is written.

        Fills `group` only after reading the catalog, so that requests which arrive meanwhile can join it.
        """
        async with self._store.database.connection() as connection:
            catalog = await self._catalogs.current(connection)
            spec = catalog.target_spec(batch_key.kind, batch_key.spec_name)
            group += _take_group(self._queues[batch_key])
            requests = [waiting.request for waiting in group]
            validated = await self._validate_for_files(connection, catalog, spec, batch_key.scope, requests)
            while True:
                async with connection.transaction():
                    await locks.take(connection, Lock.INTAKE, [spec.id])
                    catalog = await self._catalogs.current(connection)
                    locked_spec = catalog.target_spec(batch_key.kind, batch_key.spec_name)
                    if locked_spec == spec:
                        responses = await self._respond(connection, catalog, spec, batch_key, requests, validated)
                        break
                spec = locked_spec  # it was changed meanwhile
                validated = await self._validate_for_files(connection, catalog, spec, batch_key.scope, requests)
        for request, future in group:
            response = responses[request]
            if future.done():  # its client has gone
                continue
            if isinstance(response, Conflict):
                future.set_exception(response)
            else:
                future.set_result((response, spec, catalog))

    async def _respond(
        self,
        connection: Connection,
        catalog: Catalog,
        spec: Spec,
        batch_key: BatchKey,
        requests: Sequence[JsonRequest],
        validated: Sequence[ValidatedRequests],
    ) -> dict[JsonRequest, StoredResponse | Conflict]:
        """Stores the requests that are new. One whose `Idempotency-Key` is known gets its earlier response."""
        keys = [request.key for request in requests if request.key]
        earlier = await idempotency.find_responses(connection, spec.id, batch_key.sender, keys)
        repeated = {request: earlier[request.key] for request in requests if request.key in earlier}
        if repeated:  # the rows of the others must be numbered without them
            new = [request for request in requests if request not in repeated]
            validated = await self._validate_for_files(connection, catalog, spec, batch_key.scope, new)

        responses: dict[JsonRequest, StoredResponse] = {}
        for together in validated:
            responses |= await self._store_together(connection, spec, batch_key, together)
        keyed = {request.key: response for request, response in responses.items() if request.key and response.valid}
        await idempotency.save_responses(connection, spec.id, batch_key.sender, keyed)
        return {**repeated, **responses}

    async def _validate_for_files(
        self,
        connection: Connection,
        catalog: Catalog,
        spec: Spec,
        scope: RowScope | None,
        requests: Sequence[JsonRequest],
    ) -> list[ValidatedRequests]:
        """Validates together the requests that will share a file."""
        groups: list[Sequence[JsonRequest]] = [[request] for request in requests]
        if requests and _shares_files(spec):
            groups = [requests]
        validated = []
        for group in groups:
            keys = DimensionKeys(scope=scope_check(self._store, catalog, scope, self._find_outside, connection))
            validated.append(await self._validate_with_references(connection, spec, group, keys))
        return validated

    async def _validate_with_references(
        self, connection: Connection, spec: Spec, requests: Sequence[JsonRequest], keys: DimensionKeys
    ) -> ValidatedRequests:
        validated = await self._validate(spec, requests, keys)
        if keys.scope:
            keys.scope.settle()
        if await confirm_assumed_keys(connection, spec, keys):
            return validated
        return await self._validate(spec, requests, keys)

    async def _store_together(
        self, connection: Connection, spec: Spec, batch_key: BatchKey, validated: ValidatedRequests
    ) -> dict[JsonRequest, StoredResponse]:
        """Appends requests to the open file, or to a new one."""
        if not validated.kept:
            return validated.responses

        file = await self._open_file(connection, spec, batch_key)
        stats = None
        if file:
            # The file may have a torn tail. Or it may have been removed by hand, which its load will report.
            with suppress(FileNotFoundError):
                stats = await asyncio.to_thread(self._append, spec, file, validated)
        if file is None or stats is None:
            file = await _new_file(connection, spec, batch_key.sender, batch_key.scope)
            stats = await asyncio.to_thread(self._append, spec, file, validated)

        stored = {request: replace(validated.responses[request], pid=file.pid) for request in validated.kept}
        notes = dict.fromkeys([*file.notes, *(note for response in stored.values() for note in response.notes)])
        await tracker.record_stats(connection, file.pid, spec.version, stats, list(notes)[:_MOST_NOTES])
        return validated.responses | stored

    async def _validate(self, spec: Spec, requests: Sequence[JsonRequest], keys: DimensionKeys) -> ValidatedRequests:
        validate = partial(validate_requests, spec, self._store.settings, requests, keys)
        has_expressions = spec.definition.rules or spec.definition.computed or spec.definition.history
        if has_expressions or keys.scope or validator_of(spec, self._store.settings.max_cell_bytes).may_be_slow:
            return await asyncio.to_thread(validate)
        return await in_thread_if_large(sum(len(request.body) for request in requests), validate)

    async def _open_file(self, connection: Connection, spec: Spec, batch_key: BatchKey) -> File | None:
        if not _shares_files(spec):
            return None
        settings = self._store.settings
        row = await connection.fetchrow(
            SQL["open_file"],
            spec.id,
            batch_key.sender,
            spec.version,
            settings.open_file_bytes,
            settings.open_file_seconds,
            batch_key.scope,
        )
        return row_as(File, row) if row else None

    def _append(self, spec: Spec, file: File, validated: ValidatedRequests) -> FileStats:
        """Durably appends to each of the file's artifacts, and returns the stats to commit."""
        rows_before = file.stats.accepted + file.stats.rejected
        stats = replace(file.stats, requests=file.stats.requests + len(validated.kept))

        def append(artifact: Artifact, piece: bytes) -> None:
            start = stats.size(artifact) - len(piece)
            self._store.folders.append(file.folder_for(artifact), file.name(artifact), start, piece)

        for result in validated.results():
            stats.accepted += result.counts.accepted
            stats.rejected += result.counts.rejected
            for artifact, piece in encode_batch(file.pid, spec.columns, result.renumbered(rows_before), stats).items():
                append(artifact, piece)
        original = b"".join([_as_one_line(request.body) for request in validated.kept])
        stats.grow(Artifact.ORIGINAL, len(original))
        append(Artifact.ORIGINAL, original)
        return stats


def _as_one_line(body: bytes) -> bytes:
    """In JSON a line end can only be white space, so replacing it changes no value."""
    return body.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


def _shares_files(spec: Spec) -> bool:
    """In a dimension with no key the latest *file* decides a join, so there each request must be a file of its own."""
    return spec.kind is not Kind.DIMENSION or bool(spec.definition.key)


def _take_group(queue: list[_Waiting]) -> list[_Waiting]:
    """Takes the requests that fill a group. It stops before a repeated key, which must find the first's response."""
    count = len(queue)
    keys = set()
    size = 0
    for index, (request, _) in enumerate(queue):
        size += len(request.body)
        if index and size > _MAX_GROUP_BYTES:
            count = index
            break
        if request.key is None:
            continue
        if request.key.text in keys:
            count = index
            break
        keys.add(request.key.text)
    group = queue[:count]
    del queue[:count]
    return group


async def _new_file(connection: Connection, spec: Spec, sender: str, scope: RowScope | None) -> File:
    # Where later rows replace earlier ones, only the newest file may grow, whoever sent the others.
    await tracker.close_open_files(connection, [spec.id], None if spec.unique_columns else sender)
    new_file = tracker.NewFile(
        file_name=f"{spec.name}.jsonl",
        spec=spec.reference,
        sender=sender,
        scope=scope,
        status=Status.UPLOADED,
        stats=FileStats(),
        options=ReadOptions(encoding="utf-8", record_path=spec.kind),
    )
    try:
        file = await tracker.add(connection, new_file)
    except asyncpg.ForeignKeyViolationError:  # the spec was deleted while we waited for its lock
        raise NotFound(f"No {spec.kind} found") from None
    if not spec.unique_columns:
        await value_ranges.save(connection, spec, file.pid, None)
    return file
