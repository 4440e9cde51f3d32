"""Where a source of records goes on from, and which of the records that it then reads have been loaded before.

A cursor goes back when its place starts over, and when a file that it has passed fails. A spec's key then counts each
record once. Without a key, a record is left out only if a kept file of this source has the very same record.
"""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from cubemill.core.errors import Conflict
from cubemill.sources.pull import checkpoints
from cubemill.sources.pull.attempt import Attempt
from cubemill.sources.pull.checkpoints import Checkpoint
from cubemill.sources.pull.proof import record_files
from cubemill.sources.pull.proof.places import Place
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

SQL = named_queries(__file__)


@dataclass
class KnownRecords:
    """What a pull of records starts from."""

    checkpoint: Checkpoint
    failed_pids: list[int] = field(default_factory=list)  # the files whose records are fetched again
    loaded: Counter[bytes] = field(default_factory=Counter)  # by fingerprint, the loaded records that may come again
    may_repeat: bool = False  # others may come again too, so the duplicate detector has to look

    def add(self, folders: Folders, files: Iterable[File], *, must_be_distinct: bool) -> None:
        """Counts the records of these files. Those that repeat each other identify nothing in another place."""
        found: Counter[bytes] = Counter()
        for file in files:
            try:
                with folders.open(file.name(Artifact.ORIGINAL)) as original:
                    found.update(record_files.fingerprints(file.uploaded_file_name, original))
            except FileNotFoundError:
                self.may_repeat = True
        if must_be_distinct and len(found) < found.total():
            self.may_repeat = True
        else:
            self.loaded.update(found)


async def resume(
    attempt: Attempt, place: Place, checkpoint: Checkpoint, spec: Spec | None, folders: Folders
) -> KnownRecords:
    """Goes on from `checkpoint`, or else from before the first file that has failed."""
    known = KnownRecords(checkpoint)
    if spec is None or attempt.source.definition.is_full:
        return known
    async with attempt.transaction() as connection:
        before_failed = await checkpoints.before_failed(connection, place.id, spec.id)
        first_failed = min(before_failed, default=None)
        if first_failed:
            known = KnownRecords(before_failed[first_failed], list(before_failed))
        read_before = 0
        if known.checkpoint.last_run is None:  # the place has not been read to its end since it started over
            read_before = place.started_after
        if spec.unique_columns or not (read_before or first_failed):
            return known
        rows = await connection.fetch(SQL["loaded_outside"], attempt.source.id, spec.id, read_before, first_failed)

    files = tracker.files_of(rows)
    from_elsewhere = [file for file in files if file.position <= place.arrived_after]
    from_here = [file for file in files if file.position > place.arrived_after]
    await asyncio.to_thread(known.add, folders, from_elsewhere, must_be_distinct=True)
    await asyncio.to_thread(known.add, folders, from_here, must_be_distinct=False)
    return known


async def require_still_failed(connection: Connection, known: KnownRecords) -> None:
    """Raises if a file whose records are being fetched again has been re-ingested or deleted meanwhile."""
    for pid in known.failed_pids:
        failed = await tracker.get(connection, pid)
        if failed.file_status is not Status.ERROR:
            raise Conflict(f"{failed} was re-ingested or deleted while its records were fetched again; pull again")


async def supersede_failed(connection: Connection, known: KnownRecords, successor_pid: int) -> None:
    """Records that the failed files' records have all been fetched again. Until then, each pull goes back to them."""
    successor = await tracker.get(connection, successor_pid)
    for pid in known.failed_pids:
        await tracker.supersede(connection, await tracker.get(connection, pid, lock=True), successor)
