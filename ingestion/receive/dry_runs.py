"""A dry run of an upload: it is validated and checked against what is stored, and then discarded."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

from cubemill.core.errors import Conflict, Failure, Invalid, NotFound
from cubemill.ingestion.corrections.prepare import UploadTerms
from cubemill.ingestion.duplicates.detector import copy_error
from cubemill.ingestion.duplicates.value_ranges import RangeFinder
from cubemill.ingestion.output.preview import DryRun, KeyReport, Preview
from cubemill.ingestion.output.writer import FileWriter
from cubemill.ingestion.receive.uploads import Upload, UploadBuffer, earlier_copy, inheritance_of
from cubemill.ingestion.validate.result import FileResult
from cubemill.ingestion.validate.scope import FindOutside, scope_check
from cubemill.ingestion.validate.stored import check_against_stored
from cubemill.ingestion.validate.submission import Replacement, Submission, replacement_at
from cubemill.ingestion.validate.upload import validate_upload
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection

# Tries the load of a valid file, and raises what it would ask or refuse.
ForeseeLoad: TypeAlias = Callable[[Connection, Catalog, Upload, Submission, FileResult], Awaitable[KeyReport | None]]


async def dry_run(
    store: Store,
    catalog: Catalog,
    buffer: UploadBuffer,
    upload: Upload,
    foresee_load: ForeseeLoad,
    find_outside: FindOutside,
    redact: Callable[[Failure], Failure],
) -> DryRun:
    """What would become of the upload, given what is stored now. `redact` hides what the caller may not see."""
    spec = catalog.target_spec(upload.kind, upload.spec_name)
    preview = Preview(numbers_rows=bool(spec.unique_columns))
    ranges = RangeFinder()
    writer = FileWriter(store.folders, pid=0)
    content = buffer.temp_file.file
    try:
        terms = await _terms(store, spec, upload)
        scope = scope_check(store, catalog, upload.scope, find_outside)
        result = await validate_upload(store, spec, upload.file_name, content, terms, [preview, ranges, writer], scope)
        foreseen = await _foresee(store, catalog, buffer, upload, result, ranges, writer, foresee_load)
    finally:
        writer.stop()
        await asyncio.to_thread(writer.discard)
    if isinstance(foreseen, Failure):
        return preview.report(result, redact(foreseen))
    return preview.report(result, None, foreseen)


async def _terms(store: Store, spec: Spec, upload: Upload) -> UploadTerms:
    replacement = Replacement()
    async with store.database.connection() as connection:
        with suppress(Conflict, Invalid, NotFound):  # `_foresee` reports these
            inherited = await inheritance_of(connection, spec, upload)
            replacement = await replacement_at(connection, spec, inherited.positions)
    return UploadTerms(
        upload.sender, upload.sends_only, upload.options, upload.force, upload.confirmed, replacement.replaces
    )


async def _foresee(
    store: Store,
    catalog: Catalog,
    buffer: UploadBuffer,
    upload: Upload,
    result: FileResult,
    ranges: RangeFinder,
    writer: FileWriter,
    foresee_load: ForeseeLoad,
) -> Failure | KeyReport | None:
    """The first thing that the upload would be refused for or asked about, or else what it would do by key."""
    spec = catalog.target_spec(upload.kind, upload.spec_name)
    async with store.database.connection() as connection:
        try:
            inherited = await inheritance_of(connection, spec, upload)
            earlier = await earlier_copy(connection, spec, buffer, upload, inherited)
            if earlier:
                may_name = not upload.sends_only or earlier.sender == upload.sender
                return copy_error(earlier, may_name=may_name, timezone=store.settings.timezone_or_utc).failure
            if result.failure:
                return result.failure
            new = Submission(
                spec=result.schema_change.spec if result.schema_change else spec,
                pid=None,
                sender=upload.sender,
                sends_only=upload.sends_only,
                scope=upload.scope,
                timezone=store.settings.timezone_or_utc,
                digest=buffer.digest.digest(),
                options=upload.options,
                force=upload.force,
                confirmed=upload.confirmed,
                replaces=inherited.replaced_pids,
                replacement=await replacement_at(connection, spec, inherited.positions),
                original_pid=result.original_pid,
                row_count=result.counts.accepted,
                ranges=ranges.ranges,
                accepted_rows=writer.accepted_rows,
            )
            await check_against_stored(connection, store.folders, catalog, new)
            return await foresee_load(connection, catalog, upload, new, result)
        except (Conflict, Invalid, NotFound) as error:
            return error.failure
