"""Checking a validated file against what is stored. An upload and a dry run ask the same questions."""

from cubemill.ingestion.duplicates.detector import check_for_repeats, may_be_duplicated
from cubemill.ingestion.validate.read_again import check_corrections_kept
from cubemill.ingestion.validate.submission import Submission
from cubemill.spec.catalog import Catalog
from cubemill.store.db.connection import Connection
from cubemill.store.files.local import Folders


async def check_against_stored(connection: Connection, folders: Folders, catalog: Catalog, new: Submission) -> None:
    """Raises a `Conflict`, with choices where there are any, if loading the file could count a row twice."""
    if may_be_duplicated(new.spec) and not new.force:
        await check_for_repeats(connection, folders, catalog, new)
    await check_corrections_kept(connection, new)
