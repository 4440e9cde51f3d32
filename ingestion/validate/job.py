"""The background job that validates uploads, and moves each from `Upload_in_progress` to `Uploaded` or `Error`."""

import asyncio
import dataclasses
import logging
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import NoReturn, TypeAlias

from msgspec.structs import replace

from cubemill.core.errors import Code, Conflict, Failure, Invalid, Unavailable, is_transient
from cubemill.ingestion.corrections import ledger
from cubemill.ingestion.corrections.prepare import UploadTerms
from cubemill.ingestion.duplicates import value_ranges
from cubemill.ingestion.duplicates.value_ranges import RangeFinder, Ranges
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.output.writer import FileWriter
from cubemill.ingestion.validate.file import Output
from cubemill.ingestion.validate.result import FileResult
from cubemill.ingestion.validate.scope import FindOutside, scope_check
from cubemill.ingestion.validate.stored import check_against_stored
from cubemill.ingestion.validate.submission import Replacement, Submission, replacement_at
from cubemill.ingestion.validate.turns import Turn, Turns
from cubemill.ingestion.validate.upload import validate_upload
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import changes_since, options_of
from cubemill.spec.model import Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.files import missing
from cubemill.store.files.drafts import Draft
from cubemill.store.jobs.queue import run_queue
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

_MOST_CRASHES = 3
_PROCESS = secrets.token_hex(8)  # tells this process from others in the tracker

log = logging.getLogger(__name__)

# Saves a new version of a spec in the given transaction. It returns False if the spec has changed meanwhile.
ApplySchemaChange: TypeAlias = Callable[[Connection, SchemaChange, File], Awaitable[bool]]
# Validates the file with this pid: `ValidationJob.validate`, in this process or on a cluster.
Validate: TypeAlias = Callable[[Connection, int], Awaitable[None]]


class ValidationJob:
    def __init__(
        self, store: Store, catalogs: CatalogCache, apply_schema_change: ApplySchemaChange, find_outside: FindOutside
    ) -> None:
        self._store = store
        self._catalogs = catalogs
        self._apply_schema_change = apply_schema_change
        self._find_outside = find_outside
        self._after_crash = asyncio.Lock()
        self._turns = Turns(store.wakeup)

    async def work(self, validate: Validate) -> NoReturn:
        """Calls `validate` for each upload that waits, until it is cancelled."""
        store = self._store
        guarded = partial(self._validate_with_crash_guard, validate)
        await run_queue(
            store.database,
            store.wakeup,
            Lock.VALIDATION,
            self._turns.next_files,
            guarded,
            self._slot,
            store.settings.drain_seconds,
            fail=_fail,
        )

    @asynccontextmanager
    async def _slot(self, pid: int) -> AsyncIterator[None]:
        async with self._store.database.connection() as connection:
            file = await tracker.get(connection, pid)
        limiter = self._store.limits.for_validation(file.uploaded_file_name, file.stats.original_size)
        async with limiter.slot(file.sender):
            yield

    async def _validate_with_crash_guard(self, validate: Validate, connection: Connection, pid: int) -> None:
        """A file may kill the process by using up its memory, and must not do so again at every start.

        Files that were being validated at a crash are retried one at a time, so that only its cause is blamed again.
        """
        crash_count = await tracker.crash_count(connection, pid, _PROCESS)
        if crash_count >= _MOST_CRASHES:
            message = (
                f"The service died {crash_count} times while validating this file, perhaps for want of memory. "
                "Split the file or send it as CSV, or give the service more memory and read it again"
            )
            await _fail(connection, pid, Failure(Code.INTERNAL, message))
        elif crash_count:
            async with self._after_crash:
                await validate(connection, pid)
        else:
            await validate(connection, pid)

    async def validate(self, connection: Connection, pid: int) -> None:
        """Makes one attempt at a file. Of two attempts at the same file, only the later one can commit."""
        before = await tracker.get(connection, pid)
        if before.file_status is not Status.VALIDATING:
            return
        with self._turns.attempt(before):
            catalog = await self._catalogs.current(connection)
            spec = catalog.specs.get(before.spec_id or 0)
            if spec is None:
                return
            turn = await self._turns.turn_of(connection, spec, before)
            if turn:
                await self._attempt(connection, catalog, spec, before, turn)

    async def _attempt(self, connection: Connection, catalog: Catalog, spec: Spec, before: File, turn: Turn) -> None:
        pid = before.pid
        await asyncio.to_thread(missing.require_original, self._store.folders, before)
        file = await tracker.begin_validation(connection, pid, _PROCESS)
        if file is None:
            return
        is_committed = False
        try:
            await self._discard_superseded(before, file)
            file = await _follow_field_changes(connection, spec, file)
            with self._store.drafts.writing(file, spec.version) as draft:
                is_committed = await self._validate_and_commit(connection, catalog, spec, draft, turn)
        except Exception as error:
            if is_transient(error):
                raise
            log.exception("File %s could not be validated", pid)
            message = f"Validation failed ({type(error).__name__}); see the service's log"
            await _fail(connection, pid, Failure(Code.INTERNAL, message))
        finally:
            if not is_committed:
                await self._end_without_result(file)

    async def _end_without_result(self, file: File) -> None:
        with suppress(Exception):
            async with self._store.database.connection() as connection:  # the attempt's own may be what failed
                await tracker.end_validation(connection, file.pid, _PROCESS)
                await self._discard_superseded(file, await tracker.get(connection, file.pid))

    async def _discard_superseded(self, earlier: File, later: File) -> None:
        """Removes what an earlier attempt wrote. Each attempt has its own names for the file's artifacts."""
        for artifact in Artifact:
            if earlier.name(artifact) != later.name(artifact):
                await asyncio.to_thread(self._store.folders.remove, earlier.name(artifact))

    async def _validate_and_commit(
        self, connection: Connection, catalog: Catalog, spec: Spec, draft: Draft, turn: Turn
    ) -> bool:
        """Returns whether the tracker has this attempt's result."""
        file = draft.file
        replacement = await replacement_at(connection, spec, file.positions, file)
        writer = FileWriter(self._store.folders, file.pid, draft)
        ranges = RangeFinder()
        outputs: list[Output] = [writer] if spec.unique_columns else [writer, ranges]
        try:
            result = await self._validate_original(catalog, spec, file, replacement, outputs, turn)
            if result.failure:
                draft.abandon()
            draft.finish()
            await asyncio.to_thread(writer.make_durable)
            if file.attempt_count > 1:
                await tracker.reset_crash_count(connection, file.pid)
            await turn()
            if result.failure is None:
                try:
                    timezone = self._store.settings.timezone_or_utc
                    new = _submission(spec, file, replacement, result, ranges.ranges, writer, timezone)
                    await check_against_stored(connection, self._store.folders, catalog, new)
                    return await self._commit_accepted(connection, spec, file, writer, result, new.ranges)
                except (Conflict, Invalid) as error:
                    result = dataclasses.replace(result, failure=error.failure)
            async with connection.transaction():
                is_latest = await self._is_latest_attempt(connection, spec, file)
                if is_latest:
                    await _commit(connection, spec, file, writer, result)
            return is_latest
        finally:
            writer.stop()
            if writer.has_temp_files:
                await asyncio.to_thread(writer.discard)

    async def _is_latest_attempt(self, connection: Connection, spec: Spec, file: File) -> bool:
        """Whether the file still waits for this attempt's result. Locks the file's row.

        If the spec's fields or key have changed meanwhile, it waits for another attempt.
        """
        await locks.take(connection, Lock.INTAKE, [spec.id])
        current = await tracker.get(connection, file.pid, lock=True)
        if current.file_status is not Status.VALIDATING or current.system_file_name != file.system_file_name:
            return False
        catalog = await self._catalogs.current(connection)
        return catalog.specs[spec.id].definition.changes == spec.definition.changes

    async def _validate_original(
        self, catalog: Catalog, spec: Spec, file: File, replacement: Replacement, outputs: list[Output], turn: Turn
    ) -> FileResult:
        name = file.name(Artifact.ORIGINAL)
        terms = UploadTerms(
            file.sender, file.sends_only, file.options, file.force, file.confirmed, replacement.replaces
        )
        with ExitStack() as stack:
            try:
                content = await asyncio.to_thread(stack.enter_context, self._store.folders.open(name))
            except FileNotFoundError as error:
                raise Unavailable(str(error)) from None
            if os.fstat(content.fileno()).st_size != file.stats.original_size:
                return FileResult(
                    failure=Failure(Code.INVALID, f"{name} has been changed since it came; send the file again")
                )
            scope = scope_check(self._store, catalog, file.scope, self._find_outside)
            file_name = file.uploaded_file_name
            return await validate_upload(self._store, spec, file_name, content, terms, outputs, scope, turn)

    async def _commit_accepted(
        self, connection: Connection, spec: Spec, file: File, writer: FileWriter, result: FileResult, ranges: Ranges
    ) -> bool:
        """Commits a valid file together with any version of the spec that it brings. If it raises, neither is."""
        async with connection.transaction():
            change = result.schema_change
            if change:
                is_applied = await self._apply_schema_change(connection, change, file)
                if not is_applied:
                    return False  # the file still waits, and will be validated against the newer spec
                spec = change.spec
                result = dataclasses.replace(result, notes=[*result.notes, *change.notes("gained")])
            if not await self._is_latest_attempt(connection, spec, file):
                raise Conflict("The file was deleted meanwhile")
            if not spec.unique_columns:
                await value_ranges.save(connection, spec, file.pid, ranges)
            await _commit(connection, spec, file, writer, result)
        return True


def _submission(
    spec: Spec,
    file: File,
    replacement: Replacement,
    result: FileResult,
    ranges: Ranges,
    writer: FileWriter,
    timezone: str,
) -> Submission:
    return Submission(
        spec=result.schema_change.spec if result.schema_change else spec,
        pid=file.pid,
        is_reopened=file.has_been(Status.DELETED),
        sender=file.sender,
        sends_only=file.sends_only,
        scope=file.scope,
        timezone=timezone,
        digest=file.digest or b"",
        options=file.options,
        force=file.force,
        confirmed=file.confirmed,
        replaces=[pid for pid in file.replaced_pids if pid in replacement.pids],
        replacement=replacement,
        original_pid=result.original_pid,
        row_count=result.counts.accepted,
        rejected_count=result.counts.rejected,
        is_pulled=file.pull_id is not None,
        ranges=ranges,
        accepted_rows=writer.accepted_rows,
    )


async def _follow_field_changes(connection: Connection, spec: Spec, file: File) -> File:
    """If fields have been renamed since the file was sent, its options must go on meaning what they did."""
    if not changes_since(spec.definition, file.version):
        return file
    return await tracker.set_options(connection, file, spec.version, options_of(file, spec.definition))


async def _commit(connection: Connection, spec: Spec, file: File, writer: FileWriter, result: FileResult) -> None:
    """Records the result in the tracker and moves the artifacts into place. A failed file keeps only its rejects."""
    original = await tracker.original_of(connection, spec.id, result.original_pid, before=file.pid)
    if original:
        await tracker.set_original(connection, file, original)
    if original and result.ledger_rows is not None:
        await ledger.save(connection, file.pid, result.ledger_rows)
    if result.counts.rejected and result.resolved_options:
        await tracker.set_resolved_options(connection, file, result.resolved_options)
    stats = replace(
        writer.stats,
        original_size=file.stats.original_size,
        accepted=result.counts.accepted,
        rejected=result.counts.rejected,
        passed_over=result.passed_over,
    )
    status = Status.UPLOADED
    if result.failure:
        stats = replace(stats, accepted_size=0)
        status = Status.ERROR
    file = await tracker.record_stats(connection, file.pid, spec.version, stats, result.notes)
    file = await tracker.move(connection, file, status, error=result.failure)
    await asyncio.to_thread(writer.commit, file)


async def _fail(connection: Connection, pid: int, failure: Failure) -> None:
    file = await tracker.get(connection, pid)
    if file.file_status is Status.VALIDATING:
        with suppress(Conflict):
            await tracker.move(connection, file, Status.ERROR, error=failure)
