"""Checking that the files which an undo would bring back have not been sent again since they were replaced."""

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.ingestion.corrections import ledger
from cubemill.ingestion.duplicates.detector import find_ranges, may_be_duplicated, repeated_files
from cubemill.ingestion.duplicates.matching import FILE
from cubemill.ingestion.duplicates.stored_rows import StoredRows
from cubemill.ingestion.validate.submission import Replacement, Submission
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Spec
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.files.local import Folders
from cubemill.store.tracker import history
from cubemill.store.tracker.model import File


async def check_restored_files(store: Store, catalog: Catalog, undone: File) -> None:
    """Raises a question if undoing this file would bring back rows that a later file holds too."""
    spec = catalog.specs.get(undone.spec_id or 0)
    if spec is None or not may_be_duplicated(spec) or not undone.is_loaded:
        return
    async with store.database.connection() as connection:
        corrections = await history.corrections_of(connection, [undone.pid])
        going = Replacement(frozenset(file.pid for file in (undone, *corrections)))
        for file in await history.restored_by_undoing(connection, undone):
            if file.expired_at or not file.stats.accepted:
                continue
            repeated = await _repeated_by(connection, store.folders, catalog, spec, file, going)
            later = [other for other in repeated if other.updated_at > file.updated_at]
            later += [other for other in await ledger.rivals_of(connection, file) if not going.removes(other)]
            if later:
                raise _question(file, later[0])


async def _repeated_by(
    connection: Connection, folders: Folders, catalog: Catalog, spec: Spec, file: File, going: Replacement
) -> list[File]:
    ranges = await find_ranges(connection, folders, spec, file)
    if not ranges:  # its rows are no longer kept, which the undo will say
        return []
    with StoredRows() as stored:
        await stored.add(connection, folders, spec, [file])
        submission = Submission(
            spec=spec,
            pid=None,
            sender=file.sender,
            sends_only=False,
            timezone="UTC",  # for the wording of a question, which is not used
            digest=file.digest or b"",
            options=file.options,
            force=False,
            replaces=(),
            replacement=going,
            original_pid=file.parent,
            row_count=file.stats.accepted,
            ranges=ranges,
            accepted_rows=lambda: (rows.drop(FILE) for rows in stored.batches()),
        )
        return [other for other, _ in await repeated_files(connection, folders, catalog, submission)]


def _question(restored: File, later: File) -> Conflict:
    name = restored.uploaded_file_name
    return Conflict(
        f"Undoing this file would bring back {name}, whose rows have been sent again since, as file {later.pid}.",
        code=Code.REPEATS_EARLIER_FILE,
        pids=[restored.pid, later.pid],
        choices=[
            Choice("Undo it, and leave out what it replaced", {"skip_restore": "true"}),
            Choice(f"These are different rows: bring back {name} too", {"force": "true"}),
        ],
    )
