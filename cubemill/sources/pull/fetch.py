"""The work of one pull: fetches a source's new files one by one, or its records batch by batch."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial
from itertools import count

from cubemill.core.errors import Conflict, Invalid, NotFound, TooLarge
from cubemill.core.serialization import decode_json, encode_json
from cubemill.sources.connectors.base import Files, FilesConfig, Item, Records, SourceError
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull import queue as pulls
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.connector_thread import BufferWriter, ConnectorThread
from cubemill.sources.pull.new_files import fetch_whole, new_files, to_storable
from cubemill.sources.pull.submit import Fetched, Submitter
from cubemill.spec.names import format_list
from cubemill.store.jobs.queue import POLL_SECONDS

_MAX_UNVALIDATED_FILES = 50  # so that a pull of many files leaves room in the queue for uploads

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetcher:
    """Passes what a connected source has to the submitter."""

    thread: ConnectorThread
    submitter: Submitter

    async def fetch(self, checkpoint: Checkpoint) -> None:
        """Fetches and submits what is new. `checkpoint` is that of the whole source as the pull begins."""
        source = self.thread.source
        config = self.thread.config
        if not isinstance(source, Files):
            await self._fetch_records(source, checkpoint)
        elif isinstance(config, FilesConfig):
            await self._fetch_files(source, config)

    async def _fetch_records(self, records: Records, checkpoint: Checkpoint) -> None:
        submitter = self.submitter
        for batch in count(1):
            await self._wait_for_validation()
            async with submitter.uploads.receiving(submitter.sender) as buffer:
                out = BufferWriter(buffer, self.thread.pull)
                progress = await self.thread.call(partial(records.read, checkpoint.cursor, out))
                cursor = await asyncio.to_thread(_as_stored, progress.cursor)
                last_run = checkpoint.last_run if progress.has_more else submitter.job.now
                checkpoint = Checkpoint(cursor=cursor, last_run=last_run)
                path = f"{submitter.source.definition.target}-{submitter.job.id}-{batch}.jsonl"
                fetched = Fetched(buffer, path, checkpoint, is_records=True, is_new=progress.is_new, ids=progress.ids)
                await submitter.submit(fetched)
            if progress.acknowledge and not submitter.refresh_id:
                try:
                    await self.thread.call(progress.acknowledge)
                except SourceError:
                    log.warning("Source %d could not be told how far it has been read", submitter.source.id)
            if not progress.has_more:
                return

    async def _fetch_files(self, files: Files, config: FilesConfig) -> None:
        connection = self.submitter.connection
        job = self.submitter.job
        listing = await self.thread.call(partial(new_files, files, config, self.thread.pull, job.path))
        await pulls.record_listing(connection, job, listing.listed, len(listing.growing))
        if job.path and not listing.ready and not listing.growing:
            raise NotFound(f"The source has no file '{job.path}'; give its path as probe/tree shows it")

        changed, errors = await self._fetch_each(files, listing.ready)
        growing = [item.path for item in listing.growing] + changed
        await pulls.record_listing(connection, job, listing.listed, len(growing))
        if len(errors) > 1:
            raise SourceError(f"{errors[0]} (and {len(errors) - 1} more files)")
        if errors:
            raise SourceError(errors[0])
        if growing and (self.submitter.refresh_id or job.path):
            names = to_storable(format_list(growing))
            raise SourceError(f"Nothing was replaced, as these are still being written: {names}")
        if not job.path:
            checkpoint = Checkpoint(last_run=job.now)
            await checkpoints.put(connection, self.submitter.source, checkpoints.WHOLE_SOURCE, checkpoint)

    async def _fetch_each(self, files: Files, items: list[Item]) -> tuple[list[str], list[str]]:
        """Fetches the files in order. Returns the paths of those that changed meanwhile, and the errors of others."""
        changed = []
        errors = []
        for item in items:
            path = to_storable(item.path)
            try:
                is_whole = await self._fetch_file(files, item)
            except (SourceError, Invalid, Conflict, TooLarge) as error:
                message = to_storable(str(error))
                errors.append(f"{path}: {message}")
                await pulls.record_skipped_file(self.submitter.connection, self.submitter.job, path, error=message)
                if await self._stops_the_pull(error, path):
                    break
            else:
                if not is_whole:
                    changed.append(path)
        return changed, errors

    async def _stops_the_pull(self, error: Exception, path: str) -> bool:
        """Whether the files after one that failed are left for a later pull.

        A full refresh needs every file. Otherwise newer files wait for one pull if the source failed to send a file,
        so that a transient error cannot change the order in which they load.
        """
        submitter = self.submitter
        if submitter.refresh_id:
            return True
        if not isinstance(error, SourceError):
            return False
        return not await pulls.failed_before(submitter.connection, submitter.job, path)

    async def _fetch_file(self, files: Files, item: Item) -> bool:
        """Fetches and submits one file. Returns False, and submits nothing, if it has changed since it was listed."""
        await self._wait_for_validation()
        pull = self.thread.pull
        async with self.submitter.uploads.receiving(self.submitter.sender) as buffer:
            is_whole = await self.thread.call(partial(fetch_whole, files, item, BufferWriter(buffer, pull), pull))
            if is_whole:
                checkpoint = Checkpoint(version=item.version and to_storable(item.version))
                await self.submitter.submit(Fetched(buffer, to_storable(item.path), checkpoint))
        return is_whole

    async def _wait_for_validation(self) -> None:
        """Waits while too many of this pull's files have yet to be validated."""
        limit = min(_MAX_UNVALIDATED_FILES, self.thread.pull.settings.max_unchecked_files / 2)
        while True:
            await self.thread.check_stop()
            if await pulls.count_unvalidated_files(self.submitter.connection, self.submitter.job) < limit:
                return
            await asyncio.sleep(POLL_SECONDS)


def _as_stored(cursor: object) -> object:
    """The cursor as the database would return it, so that it has one form within a pull and between pulls."""
    return decode_json(encode_json(cursor))
