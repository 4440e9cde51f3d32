"""A tracked file with its artifacts on disk."""

import pytest

from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, FileStats, Status


@pytest.fixture
async def connection(database):
    async with database.connection() as connection:
        yield connection


@pytest.fixture
async def file(connection, folders):
    spec_id = await connection.fetchval("INSERT INTO cubemill.specs VALUES (DEFAULT, 't', 1, '{}') RETURNING id")
    new_file = tracker.NewFile(
        file_name="Marks.TSV",
        spec=tracker.SpecReference(spec_id, 1, "event", "t", "t"),
        sender="admin",
        status=Status.UPLOADED,
        stats=FileStats(accepted=1, original_size=4, accepted_size=4),
    )
    file = await tracker.add(connection, new_file)
    for artifact in (Artifact.ORIGINAL, Artifact.ACCEPTED):
        folders.append(file.folder_for(artifact), file.name(artifact), 0, b"a\n1\n")
    return file
