"""A small file is read while the one before it is validated, and is still compared with that one."""

from contextlib import contextmanager

import pytest

from tests.faults.rig import Rig, misplaced
from tests.harness import eventually, schema

MARKS = schema(["id"], id="integer", score="integer")
ROWS = [f"{number},{number * 7}" for number in range(1, 31)]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("ahead")) as running:
        yield running


def marks(rows):
    return "\n".join(["id,score", *rows])


@contextmanager
def overtaking(rig, name, first, second):
    """Uploads two files. The first stays unvalidated until the block ends, and the second has been begun by then."""
    with rig.sabotaged("hold", f"after validate {name}"):
        pids = [rig.upload(name, first, file_name=f"{name}.csv")["pid"], rig.upload(name, second)["pid"]]
        eventually(lambda: rig.sql("SELECT FROM ingestion.file_tracker WHERE pid = $1 AND checks > 0", pids[1]))
        yield pids


def test_a_file_that_repeats_the_one_before_it_is_asked_about(rig):
    name = rig.register(MARKS)
    mark = len(rig.steps())
    with overtaking(rig, name, marks(ROWS), marks(reversed(ROWS))) as (first, second):
        eventually(lambda: "after validate data.csv" in rig.steps()[mark:])
    assert rig.wait_for(second, "Uploaded", "Error")["error_code"] == "repeats_earlier_file"
    assert rig.entry(first)["file_status"] == "Uploaded"


def test_a_row_that_two_files_correct_at_once_loads_once(rig):
    name = rig.register(MARKS)
    original = rig.load(name, marks(["1,1", "2,oops"]))["pid"]
    rejects = rig.http.get(f"/ingestion/files/{original}/errors.csv").text
    with overtaking(rig, name, rejects.replace("2,oops", "2,20"), rejects.replace("2,oops", "2,21")) as (_, second):
        pass
    assert rig.wait_for(second, "Uploaded", "Error")["file_status"] == "Error"
    rig.run(name)
    assert rig.rows(name, "id, score") == [(1, 1), (2, 20)]


def test_a_file_that_waits_for_a_slow_one_gives_up_its_slot(rig):
    name, other = rig.register(MARKS, key=["id"]), rig.register(MARKS)
    with overtaking(rig, name, marks(["1,1"]), marks(["1,2"])) as (_, second):
        assert rig.load(other, marks(ROWS))["file_status"] == "Archived"
        assert rig.entry(second)["file_status"] == "Upload_in_progress"
    rig.wait_for(second, "Uploaded")
    rig.run(name)
    assert rig.rows(name, "id, score") == [(1, 2)]


def test_a_kill_with_two_files_under_way_loses_neither(tmp_path, database_url):
    with Rig(tmp_path, database_url=database_url) as rig:
        name = rig.register(MARKS, key=["id"], schedule="@arrival")
        with overtaking(rig, name, marks(["1,1", "2,1"]), marks(["2,2"])) as (_, second):
            rig.stop(kill=True)
        rig.start()
        rig.wait_for(second, "Archived")
        assert rig.rows(name, "id, score") == [(1, 1), (2, 2)]
        eventually(lambda: not misplaced(rig))
