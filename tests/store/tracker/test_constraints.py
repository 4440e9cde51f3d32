"""The tracker's table refuses impossible states, and only its repository writes it."""

import re
from pathlib import Path

import asyncpg
import pytest

from cubemill.store.tracker.model import Status

ROOT = Path(__file__).parents[3]
ERROR = "error = 'why', error_code = 'invalid'"


@pytest.mark.parametrize(
    ("constraint", "change"),
    [
        ("known_status", "file_status = 'Done', open = false"),
        ("known_type", "ingestion_type = 'table'"),
        ("open_only_while_uploaded", "file_status = 'Processing'"),
        ("held_only_while_processing", "held = true"),
        ("filed_while_being_written", "filed = false"),
        ("filed_while_being_written", "filed = false, open = false, file_status = 'Upload_in_progress'"),
        ("failed_file_has_an_error", "file_status = 'Error', open = false"),
        ("error_only_if_failed_or_deleted", ERROR),
        ("error_has_a_code", "file_status = 'Error', open = false, error = 'why'"),
        ("expired_only_if_finished", "expired_at = now()"),
        ("staged_only_in_a_snapshot", "staged = true"),
        ("snapshot_has_a_source", "snapshot = 1"),
        ("refers_only_to_earlier_files", "position = pid + 1"),
        ("refers_only_to_earlier_files", "replaces = pid"),
        ("refers_only_to_earlier_files", "parent = pid"),
    ],
)
async def test_an_impossible_state_is_refused(connection, file, constraint, change):
    with pytest.raises(asyncpg.CheckViolationError) as refusal:
        await connection.execute(f"UPDATE ingestion.file_tracker SET {change}")
    assert refusal.value.constraint_name == constraint


async def test_the_table_knows_every_status(connection, file):
    for status in Status:
        error = ERROR if status is Status.ERROR else "error = NULL, error_code = NULL"
        change = f"UPDATE ingestion.file_tracker SET file_status = $1, open = false, {error} RETURNING file_status"
        assert await connection.fetchval(change, status) == status


def test_only_the_repository_writes_the_table():
    writes = re.compile(r"\b(UPDATE|INTO|DELETE\s+FROM|TRUNCATE|COPY)\s+((ONLY|TABLE)\s+)*\S*file_tracker", re.I)
    sources = [
        path
        for package in ("cubemill", "spec", "ingestion", "transformer")
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".sql") and path.parent.name != "migrations"
    ]
    writers = {path.relative_to(ROOT).as_posix() for path in sources if writes.search(path.read_text())}
    assert writers == {"cubemill/store/tracker/repository.sql"}
