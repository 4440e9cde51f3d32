"""The tracker's moves, and the folders following them."""

import pytest

from cubemill.core.errors import Code, Conflict, Failure
from cubemill.store.files.local import Folder
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Status


def folder_of(root, name):
    return [path.parent.name for path in root.glob(f"*/{name}")]


async def test_artifacts_follow_the_state_and_each_state_is_kept(connection, folders, file, tmp_path):
    for status, accepted, original in [
        (Status.PROCESSING, "processing-files", "received-files"),
        (Status.LOADED, "archived-files", "archived-files"),
        (Status.DELETED, "deleted-files", "deleted-files"),
    ]:
        await tracker.move(connection, await tracker.get(connection, file.pid), status)
        assert await tracker.pending_moves(connection) == [file.pid]
        await tracker.sync_folders(connection, folders, file.pid)
        assert await tracker.pending_moves(connection) == []
        assert folder_of(tmp_path, file.system_file_name) == [accepted]
        assert folder_of(tmp_path, "*.original.tsv") == [original]
    history = [step.status for step in (await tracker.get(connection, file.pid)).history]
    assert history == ["Uploaded", "Processing", "Ready_to_archive", "Archived", "Deleted"]


async def test_file_cannot_be_archived_without_being_loaded(connection, file):
    with pytest.raises(Conflict, match="cannot become Archived"):
        await tracker.move(connection, file, Status.ARCHIVED)


async def test_only_one_of_two_movers_wins(connection, file):
    await tracker.move(connection, file, Status.DELETED)
    with pytest.raises(Conflict, match="no longer Uploaded"):
        await tracker.move(connection, file, Status.PROCESSING)


async def test_a_failure_is_stored_whole_and_outlives_deletion(connection, file):
    failure = Failure(Code.CONFLICT, "It repeats a.csv", spec_ids=(7,), pids=(3, 2))
    file = await tracker.move(connection, file, Status.PROCESSING)
    assert file.failure is None
    file = await tracker.move(connection, file, Status.ERROR, error=failure)
    await tracker.move(connection, file, Status.DELETED)
    assert (await tracker.get(connection, file.pid)).failure == failure


def test_append_refuses_a_file_with_a_torn_tail_or_cut_short(folders):
    folders.append(Folder.INPUT, "f", 0, b"a\n1\n")
    folders.append(Folder.INPUT, "f", 4, b"2\n")
    for committed in (0, 4, 7):
        with pytest.raises(FileNotFoundError, match="committed length"):
            folders.append(Folder.INPUT, "f", committed, b"3\n")
    with folders.open("f") as content:
        assert content.read() == b"a\n1\n2\n"
