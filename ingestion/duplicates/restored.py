"""Checking that the files which an undo or a re-ingest would bring back have not been sent again since they went."""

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
from cubemill.store.tracker.model import File, Status


async def check_restored_files(store: Store, catalog: Catalog, undone: File) -> None:
    """Raises a question if undoing this file would bring back rows that a later file holds too."""
    spec = catalog.specs.get(undone.spec_id or 0)
    if spec is None or not may_be_duplicated(spec) or not undone.is_loaded:
        return
    async with store.database.connection() as connection:
        corrections = await history.corrections_of(connection, [undone.pid])
        going = Replacement(frozenset(file.pid for file in (undone, *corrections)))
        for file in await history.restored_by_undoing(connection, undone):
            later = await _sent_again_as(connection, store.folders, catalog, spec, file, going)
            if later:
                raise _question(file, later)


async def check_undone_file(store: Store, catalog: Catalog, file: File) -> None:
    """Raises a question if loading an undone file again would bring back rows that a later file holds too.

    This covers what validation will not compare: the file's corrections, and a file that was sent with `force`.
    """
    spec = catalog.specs.get(file.spec_id or 0)
    is_undone = file.file_status is Status.DELETED and file.has_been(Status.UPLOADED) and not file.replaced_by
    if spec is None or not may_be_duplicated(spec) or not is_undone:
        return
    async with store.database.connection() as connection:
        corrections = await history.restored_with(connection, [file])
        if not file.force and not corrections:
            return
        for each in (file, *corrections):
            later = await _sent_again_as(connection, store.folders, catalog, spec, each, Replacement())
            if later and each is file and not file.force:
                return  # its validation will ask
            if later:
                label = "These are different rows: load it all the same"
                if not file.force:
                    label = "Load it without its corrections"
                raise Conflict(
                    f"This would bring back {each}, whose rows have been sent again since, as file {later.pid}.",
                    code=Code.REPEATS_EARLIER_FILE,
                    pids=[each.pid, later.pid],
                    choices=[Choice(label, {"force": "true"})],
                )


async def _sent_again_as(
    connection: Connection, folders: Folders, catalog: Catalog, spec: Spec, file: File, going: Replacement
) -> File | None:
    """A file that holds the rows of this deleted one, and came after it went."""
    if file.expired_at or not file.stats.accepted:
        return None
    repeated = await _repeated_by(connection, folders, catalog, spec, file, going)
    later = [other for other in repeated if other.updated_at > file.updated_at]
    later += [other for other in await ledger.conflicting_corrections(connection, file) if not going.removes(other)]
    return next(iter(later), None)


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
            scope=file.scope,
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
        return [repeat.file for repeat in await repeated_files(connection, folders, catalog, submission)]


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
