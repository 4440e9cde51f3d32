"""The guard against counting rows twice: as corrections that came before, or as a copy of an earlier upload."""

from collections.abc import Sequence

from cubemill.core.errors import Conflict
from cubemill.ingestion.validate import overlap
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status


async def check_no_duplicates(
    connection: Connection,
    folders: Folders,
    spec: Spec,
    file: File,
    original_pid: int | None,
    samples: Sequence[overlap.Sample],
) -> None:
    """Raises if the file's rows would be counted twice. Otherwise its first sample is kept, to test later files."""
    original = await tracker.original_of(connection, file, original_pid)
    if original and file.sends_only:
        await _check_own_file(connection, file, original)
    if original and original.position == file.position:
        raise Conflict(
            f"These are the corrected rows of {original}, so they add to it; send them without replaces",
            pids=[original.pid],
        )
    if spec.unique_columns:
        return
    if not file.force:
        await _check_corrected_once(connection, file, original)
    if samples[0].rows < overlap.FEWEST_ROWS:
        return
    if not file.force:
        for sample in samples:
            earlier = await overlap.overlapped(connection, folders, spec, file, sample)
            if earlier:
                raise _second_copy(f"This file repeats the rows of {earlier}", earlier)
    await overlap.remember(connection, file, samples[0])


async def _check_own_file(connection: Connection, file: File, original: File | None) -> None:
    """A token that only sends may correct only the files that it sent."""
    while original and original.sender == file.sender:
        original = await tracker.original_of(connection, original, original.parent)
    if original:
        raise Conflict("_parent names a file that this token did not send; only its sender or an editor can correct it")


async def _check_corrected_once(connection: Connection, file: File, original: File | None) -> None:
    while original:
        if original.file_status is Status.DELETED:
            raise Conflict(
                f"These rows come from {original}, which has been deleted or replaced; force=true would load them",
                pids=[original.pid],
            )
        if original.file_status is Status.ERROR and original.stats.accepted:
            raise Conflict(
                f"These rows come from {original}, which failed, so its {original.stats.accepted:,} valid rows are not "
                "loaded. Correct the whole file and send that; force=true would load these rows alone",
                pids=[original.pid],
            )
        for other in await tracker.corrections_of(connection, original.pid):
            if other.position != file.position and other.file_status is not Status.VALIDATING:
                raise _second_copy(f"{other} holds corrected rows of {original} already", other)
        if original.file_status is not Status.ERROR:
            return
        # A correction that failed only passed its original's rows on.
        original = await tracker.original_of(connection, original, original.parent)


def _second_copy(finding: str, earlier: File) -> Conflict:
    return Conflict(
        f"{finding}. Send it with replaces={earlier.pid} to take that file's place, or with force=true to load both",
        pids=[earlier.pid],
    )
