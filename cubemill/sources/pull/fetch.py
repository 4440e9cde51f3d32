"""The work of one pull: fetches a source's new files one by one, or its records batch by batch."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from cubemill.core.errors import Conflict, Invalid, NotFound, TooLarge
from cubemill.core.serialization import decode_json, encode_json
from cubemill.core.text import to_storable
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Records, SourceError
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.attempt import Attempt
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.connector_thread import BufferWriter, ConnectorThread
from cubemill.sources.pull.new_files import Listing, fetch_whole, new_files
from cubemill.sources.pull.proof import record_files
from cubemill.sources.pull.proof.files import KnownFiles
from cubemill.sources.pull.proof.records import KnownRecords, resume, supersede_failed
from cubemill.sources.pull.submit import Fetched, Submitter
from cubemill.spec.names import format_list
from cubemill.store.jobs.queue import POLL_SECONDS

_MAX_UNVALIDATED_FILES = 50  # so that a pull of many files leaves room in the queue for uploads

log = logging.getLogger(__name__)


class _StillChanging(Exception):
    """A file has changed or gone since it was listed."""


@dataclass(frozen=True)
class Fetcher:
    """Passes what a connected source has to the submitter."""

    thread: ConnectorThread
    attempt: Attempt
    submitter: Submitter

    async def fetch(self, checkpoint: Checkpoint, of_files: Mapping[str, Checkpoint]) -> None:
        """Fetches and submits what is new, given the checkpoints of the whole source and of its files."""
        source = self.thread.source
        config = self.thread.config
        if not isinstance(source, Files):
            await self._fetch_records(source, checkpoint)
        elif isinstance(config, FilesConfig):
            await self._fetch_files(source, config, checkpoint, of_files)

    async def _fetch_records(self, records: Records, stored: Checkpoint) -> None:
        submitter = self.submitter
        job = self.attempt.job
        definition = self.attempt.source.definition
        spec = await submitter.existing_spec(definition)
        known = await resume(self.attempt, submitter.place, stored, spec, submitter.config_loader.store.folders)
        for batch in count(1):
            await self._wait_for_validation()
            async with submitter.uploads.receiving(submitter.sender) as buffer:
                out = BufferWriter(buffer, self.thread.pull)
                progress = await self.thread.call(partial(records.read, known.checkpoint.cursor, out))
                cursor = await asyncio.to_thread(_as_stored, progress.cursor)
                last_run = known.checkpoint.last_run if progress.has_more else job.now
                checkpoint = Checkpoint(cursor=cursor, last_run=last_run)
                path = f"{definition.target}-{job.id}-{batch}.{progress.extension}"
                is_new = progress.is_new and not known.may_repeat
                fetched = Fetched(
                    buffer, path, checkpoint, definition, is_records=True, is_new=is_new, ids=progress.ids
                )
                await self._submit_unknown(fetched, known)
            if progress.acknowledge and not submitter.refresh_ids:
                try:
                    await self.thread.call(progress.acknowledge)
                except SourceError:
                    log.warning("Source %d could not be told how far it has been read", job.source_id)
            if not progress.has_more:
                break
        if known.failed_pids and submitter.pids:
            async with self.attempt.transaction() as connection:
                await supersede_failed(connection, known, min(submitter.pids))

    async def _submit_unknown(self, fetched: Fetched, known: KnownRecords) -> None:
        """Submits a batch, without the records that were loaded before the cursor went back."""
        submitter = self.submitter
        if not known.loaded or not fetched.buffer.size:
            await submitter.submit_records(fetched, known)
            return
        content = fetched.buffer.temp_file.file
        async with submitter.uploads.receiving(submitter.sender) as buffer:
            await asyncio.to_thread(record_files.copy_unknown, fetched.name, content, known.loaded, buffer)
            await submitter.submit_records(replace(fetched, buffer=buffer), known)

    async def _fetch_files(
        self, files: Files, config: FilesConfig, checkpoint: Checkpoint, of_files: Mapping[str, Checkpoint]
    ) -> None:
        job = self.attempt.job
        definition = self.attempt.source.definition
        place_id = self.submitter.place.id
        list_files = partial(new_files, files, config, self.thread.pull, job.path, definition.for_file)
        listing = await self.thread.call(list_files)
        await self._record_listing(listing, len(listing.growing))
        if job.path and not listing.ready and not listing.growing:
            raise NotFound(f"The source has no file '{job.path}'; give its path as it is in the source's list of files")

        digest_of = partial(self._digest_of, files)
        known = KnownFiles(self.attempt, place_id, of_files, listing, digest_of, starts_over=not checkpoint.last_run)
        changed, errors = await self._fetch_each(files, listing.ready, known)
        await known.record_missing()
        growing = [item.path for item in listing.growing] + changed
        await self._record_listing(listing, len(growing))
        if len(errors) > 1:
            raise SourceError(f"{errors[0]} (and {len(errors) - 1} more files)")
        if errors:
            raise SourceError(errors[0])
        if growing and (self.submitter.refresh_ids or job.path):
            names = to_storable(format_list(growing))
            raise SourceError(f"Nothing was replaced, as these are still being written: {names}")
        if not job.path:
            finished = Checkpoint(last_run=job.now)
            async with self.attempt.transaction() as connection:
                await checkpoints.put(connection, place_id, definition.target, checkpoints.WHOLE_SOURCE, finished)
            self.thread.pull.completed.set()

    async def _record_listing(self, listing: Listing, unsettled: int) -> None:
        async with self.attempt.transaction() as connection:
            await pulls.record_listing(connection, self.attempt.job, len(listing.paths), unsettled)

    async def _fetch_each(self, files: Files, items: list[Item], known: KnownFiles) -> tuple[list[str], list[str]]:
        """Fetches the files in order. Returns the paths of those that changed meanwhile, and the errors of others."""
        changed = []
        errors = []
        for item in items:
            path = to_storable(item.path)
            try:
                await self._fetch_file(files, item, known)
            except _StillChanging:
                changed.append(path)
            except (SourceError, Invalid, Conflict, TooLarge) as error:
                message = to_storable(str(error))
                errors.append(f"{path}: {message}")
                async with self.attempt.transaction() as connection:
                    await pulls.record_skipped_file(connection, self.attempt.job, path, error=message)
                if await self._stops_the_pull(error, path):
                    break
        return changed, errors

    async def _stops_the_pull(self, error: Exception, path: str) -> bool:
        """Whether the files after one that failed are left for a later pull.

        A full refresh needs every file. Otherwise newer files wait for one pull if the source failed to send a file,
        so that a transient error cannot change the order in which they load.
        """
        if self.submitter.refresh_ids:
            return True
        if not isinstance(error, SourceError):
            return False
        async with self.attempt.database.connection() as connection:
            return not await pulls.failed_before(connection, self.attempt.job, path)

    async def _fetch_file(self, files: Files, item: Item, known: KnownFiles) -> None:
        await self._wait_for_validation()
        path = to_storable(item.path)
        definition = self.attempt.source.definition
        checkpoint = Checkpoint(version=item.version and to_storable(item.version))
        async with self._downloaded(files, item) as buffer:
            fetched = Fetched(buffer, path, checkpoint, definition.for_file(path) or definition)
            known.note_fetched(item, fetched.digest)
            await self.submitter.submit_file(fetched, known)

    async def _digest_of(self, files: Files, item: Item) -> bytes:
        try:
            async with self._downloaded(files, item) as buffer:
                return buffer.digest.digest()
        except SourceError as error:
            raise SourceError(f"It may have moved to {item.path}, which cannot be fetched: {error}") from None

    @asynccontextmanager
    async def _downloaded(self, files: Files, item: Item) -> AsyncIterator[UploadBuffer]:
        pull = self.thread.pull
        async with self.submitter.uploads.receiving(self.submitter.sender) as buffer:
            is_whole = await self.thread.call(partial(fetch_whole, files, item, BufferWriter(buffer, pull), pull))
            if not is_whole:
                raise _StillChanging
            yield buffer

    async def _wait_for_validation(self) -> None:
        """Waits while too many of this pull's files have yet to be validated."""
        limit = min(_MAX_UNVALIDATED_FILES, self.thread.pull.settings.max_unchecked_files / 2)
        while True:
            await self.thread.check_stop()
            async with self.attempt.database.connection() as connection:
                if await pulls.count_unvalidated_files(connection, self.attempt.job) < limit:
                    return
            await asyncio.sleep(POLL_SECONDS)


def _as_stored(cursor: object) -> object:
    """The cursor as the database would return it, so that it has one form within a pull and between pulls."""
    return decode_json(encode_json(cursor))
