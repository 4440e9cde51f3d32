"""A dry run of an upload: it is validated and checked against what is stored, and then discarded."""

import asyncio

from cubemill.core.errors import Conflict, Failure, Invalid, NotFound
from cubemill.ingestion.duplicates.detector import copy_error
from cubemill.ingestion.duplicates.value_ranges import RangeFinder
from cubemill.ingestion.output.preview import DryRun, Preview
from cubemill.ingestion.output.writer import FileWriter
from cubemill.ingestion.receive.uploads import Upload, UploadBuffer, earlier_copy, file_to_replace, replacement_by
from cubemill.ingestion.validate.file import validate_file
from cubemill.ingestion.validate.result import FileResult
from cubemill.ingestion.validate.stored import check_against_stored
from cubemill.ingestion.validate.submission import Submission
from cubemill.spec.catalog import Catalog
from cubemill.store.context import Store


async def dry_run(store: Store, catalog: Catalog, buffer: UploadBuffer, upload: Upload) -> DryRun:
    """What would become of the upload, given what is stored now."""
    spec = catalog.target_spec(upload.kind, upload.spec_name)
    preview = Preview()
    ranges = RangeFinder()
    writer = FileWriter(store.folders, pid=0)
    content = buffer.temp_file.file
    try:
        await asyncio.to_thread(content.seek, 0)
        result = await asyncio.to_thread(
            validate_file, upload.file_name, content, spec, upload.options, store.settings, [preview, ranges, writer]
        )
        failure = await _foresee(store, catalog, buffer, upload, result, ranges, writer)
    finally:
        writer.stop()
        await asyncio.to_thread(writer.discard)
    return preview.report(result, failure)


async def _foresee(
    store: Store,
    catalog: Catalog,
    buffer: UploadBuffer,
    upload: Upload,
    result: FileResult,
    ranges: RangeFinder,
    writer: FileWriter,
) -> Failure | None:
    """The first thing that the upload would be refused for, or asked about."""
    spec = catalog.target_spec(upload.kind, upload.spec_name)
    async with store.database.connection() as connection:
        try:
            replaced = await file_to_replace(connection, spec, upload)
            earlier = await earlier_copy(connection, spec, buffer, upload, replaced)
            if earlier:
                return copy_error(earlier, may_name=not upload.sends_only or earlier.sender == upload.sender).failure
            if result.failure:
                return result.failure
            new = Submission(
                spec=result.schema_change.spec if result.schema_change else spec,
                pid=None,
                sender=upload.sender,
                sends_only=upload.sends_only,
                digest=buffer.digest.digest(),
                options=upload.options,
                force=upload.force,
                replaces=[replaced.pid] if replaced else [],
                replacement=replacement_by(upload, replaced),
                original_pid=result.original_pid,
                row_count=result.counts.accepted,
                ranges=ranges.ranges,
                accepted_rows=writer.accepted_rows,
            )
            await check_against_stored(connection, store.folders, catalog, new)
        except (Conflict, Invalid, NotFound) as error:
            return error.failure
    return None
