"""Checking that a correction is allowed, and that its rows have not been corrected already."""

from cubemill.core.errors import Conflict
from cubemill.ingestion.validate.submission import Submission
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status


async def check_correction(connection: Connection, new: Submission) -> None:
    originals = await _originals(connection, new)
    if not originals:
        return
    if not all(new.may_change(original) for original in originals):
        raise Conflict("_parent names a file that this token did not send; only its sender or an editor can correct it")
    if new.replacement.removes(originals[0]):
        raise Conflict(
            f"These are the corrected rows of {originals[0]}, so they add to it; send them without replaces",
            pids=[originals[0].pid],
        )
    if new.spec.unique_columns or new.force:
        return
    for original in originals:
        await _check_corrected_once(connection, new, original)
        if original.file_status is not Status.ERROR:  # a correction that failed only passed its original's rows on
            return


async def _originals(connection: Connection, new: Submission) -> list[File]:
    """The file that `new` corrects, then the file that that one corrects, and so on."""
    originals = []
    original = await tracker.original_of(connection, new.spec.id, new.original_pid, before=new.pid)
    while original:
        originals.append(original)
        original = await tracker.original_of(connection, new.spec.id, original.parent, before=original.pid)
    return originals


async def _check_corrected_once(connection: Connection, new: Submission, original: File) -> None:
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
        if not new.replacement.removes(other) and other.file_status is not Status.VALIDATING:
            raise Conflict(
                f"{other} holds corrected rows of {original} already. Send it with replaces={other.pid} to take that "
                "file's place, or with force=true to load both",
                pids=[other.pid],
            )
