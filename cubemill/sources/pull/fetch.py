"""One pull's work: going through a source's new files, or reading its records batch by batch."""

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
from cubemill.sources.pull.connector_thread import Out, Session
from cubemill.sources.pull.new_files import fetch_whole, new_files, storable
from cubemill.sources.pull.submit import Fetched, Submitter
from cubemill.spec.names import format_list
from cubemill.store.jobs.queue import POLL_SECONDS

_MOST_UNCHECKED = 50  # so that a pull of many files leaves room in the line for uploads

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetcher:
    session: Session
    submitter: Submitter

    async def fetch(self, whole: Checkpoint) -> None:
        """`whole` is the source's mark as the pull begins."""
        source, config = self.session.source, self.session.config
        if not isinstance(source, Files):
            await self._records(source, whole)
        elif isinstance(config, FilesConfig):
            await self._files(source, config)

    async def _records(self, records: Records, mark: Checkpoint) -> None:
        submitter = self.submitter
        for batch in count(1):
            await self._wait_for_room()
            async with submitter.uploads.receiving() as buffer:
                progress = await self.session.call(partial(records.read, mark.cursor, Out(buffer, self.session.pull)))
                cursor = await asyncio.to_thread(_as_stored, progress.cursor)
                mark = Checkpoint(cursor=cursor, last_run=mark.last_run if progress.has_more else submitter.job.now)
                path = f"{submitter.source.definition.target}-{submitter.job.id}-{batch}.jsonl"
                await submitter.land(Fetched(buffer, path, mark, of_records=True, is_new=progress.is_new))
            if progress.acknowledge and not submitter.snapshot:
                try:
                    await self.session.call(progress.acknowledge)
                except SourceError:
                    log.warning("Source %d could not be told how far it has been read", submitter.source.id)
            if not progress.has_more:
                return

    async def _files(self, files: Files, config: FilesConfig) -> None:
        connection, job = self.submitter.connection, self.submitter.job
        listing = await self.session.call(partial(new_files, files, config, self.session.pull, job.path))
        unsettled, faults = [item.path for item in listing.unsettled], []
        await pulls.note_listing(connection, job, listing.listed, len(unsettled))
        if job.path and not listing.ready and not unsettled:
            raise NotFound(f"The source has no file '{job.path}'; give its path as probe/tree shows it")
        for item in listing.ready:
            path = storable(item.path)
            try:
                if not await self._file(files, item):
                    unsettled.append(path)
            except (SourceError, Invalid, Conflict, TooLarge) as error:
                faults.append(f"{path}: {storable(str(error))}")
                await pulls.note_miss(connection, job, path, error=storable(str(error)))
                if self.submitter.snapshot or await self._holds_up_the_rest(error, path):
                    break
        await pulls.note_listing(connection, job, listing.listed, len(unsettled))
        if faults:
            raise SourceError(faults[0] + (f" (and {len(faults) - 1} more files)" if faults[1:] else ""))
        if unsettled and (self.submitter.snapshot or job.path):
            raise SourceError(
                f"Nothing was replaced, as these are still being written: {storable(format_list(unsettled))}"
            )
        if not job.path:
            await checkpoints.put(connection, self.submitter.source, checkpoints.WHOLE, Checkpoint(last_run=job.now))

    async def _holds_up_the_rest(self, error: Exception, path: str) -> bool:
        """Newer files wait one pull for a file that failed to come, so that a hiccup cannot change their order."""
        submitter = self.submitter
        return isinstance(error, SourceError) and not await pulls.failed_before(
            submitter.connection, submitter.job, path
        )

    async def _file(self, files: Files, item: Item) -> bool:
        """Says whether it came whole."""
        await self._wait_for_room()
        pull = self.session.pull
        async with self.submitter.uploads.receiving() as buffer:
            if is_whole := await self.session.call(partial(fetch_whole, files, item, Out(buffer, pull), pull)):
                mark = Checkpoint(version=item.version and storable(item.version))
                await self.submitter.land(Fetched(buffer, storable(item.path), mark))
        return is_whole

    async def _wait_for_room(self) -> None:
        most = min(_MOST_UNCHECKED, self.session.pull.settings.max_unchecked_files / 2)
        while True:
            await self.session.keep_watch()
            if await pulls.unchecked_files(self.submitter.connection, self.submitter.job) < most:
                return
            await asyncio.sleep(POLL_SECONDS)


def _as_stored(cursor: object) -> object:
    """A connector gets back the same form within a pull as from the pull before."""
    return decode_json(encode_json(cursor))
