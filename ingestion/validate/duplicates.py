"""The guard against counting rows twice: as mended rows that came before, or as a copy of an earlier upload."""

from collections.abc import Sequence

from cubemill.ingestion.validate import overlap
from cubemill.spec.model import Spec
from cubemill.store.db.pool import Connection
from cubemill.store.files.local import Folders
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status


async def counted_twice(
    connection: Connection,
    folders: Folders,
    spec: Spec,
    file: File,
    parent: int | None,
    samples: Sequence[overlap.Sample],
) -> str | None:
    """Why these rows would be counted twice, if they would. Otherwise the first sample is kept to test later files."""
    if file.sends_only and await _mends_for_another(connection, file, parent):
        return "_parent names a file that this token did not send; only its sender or an editor can mend its rows"
    guarded = not spec.unique_columns and not file.force
    if reason := await _mended_twice(connection, file, parent, guarded=guarded):
        return reason
    if not spec.unique_columns and samples[0].rows >= overlap.FEWEST_ROWS:
        for sample in samples if guarded else ():
            if earlier := await overlap.overlapped(connection, folders, spec, file, sample):
                return _second_copy(f"This file repeats the rows of {earlier}", earlier)
        await overlap.remember(connection, file, samples[0])
    return None


async def _mends_for_another(connection: Connection, file: File, parent: int | None) -> bool:
    """A mended file stops its parent being replaced, or mended again: too much power for a token that only sends."""
    source = await tracker.original_of(connection, file, parent)
    while source and source.sender == file.sender:
        source = await tracker.original_of(connection, source, source.parent)
    return source is not None


async def _mended_twice(connection: Connection, file: File, parent: int | None, *, guarded: bool) -> str | None:
    source = await tracker.original_of(connection, file, parent)
    if source and source.position == file.position:
        return f"These are the mended rows of {source}, so they add to it; send them without replaces"
    while source and guarded:
        if source.file_status is Status.DELETED:
            return f"These rows come from {source}, which has been deleted or replaced; force=true would load them"
        if source.file_status is Status.ERROR and source.stats.accepted:
            return (
                f"These rows come from {source}, which failed, so its {source.stats.accepted:,} valid rows are not "
                "loaded. Mend the whole file and send that; force=true would load these rows alone"
            )
        for copy in await tracker.corrections_of(connection, source.pid):
            if copy.position != file.position and copy.file_status is not Status.VALIDATING:
                return _second_copy(f"{copy} holds mended rows of {source} already", copy)
        if source.file_status is not Status.ERROR:
            break
        source = await tracker.original_of(connection, source, source.parent)  # a failed mend only passed the rows on
    return None


def _second_copy(finding: str, earlier: File) -> str:
    return f"{finding}. Send it with replaces={earlier.pid} to take that file's place, or with force=true to load both"
