"""Asking before a file that is read again takes out the corrections of rows which it still rejects."""

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.ingestion.validate.submission import Submission
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Status


async def check_corrections_kept(connection: Connection, new: Submission) -> None:
    if Code.DROPS_CORRECTIONS in new.confirmed:
        return
    # A failed reading is not among the files replaced, but its corrections are.
    going = [await tracker.get(connection, pid) for pid in new.replacement.pids]
    for pid in sorted({*new.replaces, *(file.parent for file in going if file.parent)}):
        earlier = await tracker.get(connection, pid)
        still_has_rejects = new.is_pulled and new.rejected_count > 0  # as when a source's file has grown
        if earlier.digest == new.digest:
            still_has_rejects = new.row_count < earlier.stats.accepted + earlier.stats.rejected
        if not still_has_rejects:
            continue
        corrections = await history.corrections_of(connection, [pid])
        corrected = sum(file.stats.accepted for file in corrections if file.file_status is not Status.ERROR)
        if corrected:
            confirmed = ",".join([*new.confirmed, Code.DROPS_CORRECTIONS])
            raise Conflict(
                f"Reading {earlier.uploaded_file_name} again would take out its corrections, {corrected:,} in all, "
                "although some of its rows are still rejected.",
                code=Code.DROPS_CORRECTIONS,
                pids=[pid],
                choices=[Choice("Read it again; I will correct those rows again", {"confirm": confirmed})],
            )
