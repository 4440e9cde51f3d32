"""A large file is copied while it is validated, and counts only once it is durable, tracked and valid."""

from contextlib import contextmanager
from datetime import date

import pytest

from tests.faults.rig import Rig, assert_in_order, misplaced
from tests.harness import eventually, schema

MARKS = schema(["id", "day"], id="integer", day="date", score="integer")
COUNT = 70_000  # rows enough for a draft to be offered
EARLY_COMMIT = "commit transformer.runs._try"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("overlapped")) as running:
        yield running


def marks(*last_rows, count=COUNT, day="2025-03-04"):
    return "\n".join(["id,day,score", *(f"{number},{day},1" for number in range(count)), *last_rows])


def totals(rig, name):
    return rig.sql(f"SELECT count(*), sum(score) FROM ingestion.{name}")


@contextmanager
def copying(rig, name, content, **fields):
    """Keeps the upload's validation from ending until the block does. Its load has begun by then."""
    with rig.sabotaged("hold", "after validate"):
        pid = rig.upload(name, content, **fields)["pid"]
        eventually(lambda: rig.sql("SELECT FROM pg_stat_activity WHERE xact_start IS NOT NULL AND query ~ '^COPY'"))
        assert rig.entry(pid)["file_status"] == "Upload_in_progress"
        yield pid


@pytest.mark.parametrize("key", [[], ["id"]])
def test_the_load_commits_after_the_accepted_file_is_synced_and_tracked(rig, key):
    name = rig.register(MARKS, key=key, schedule="@arrival")
    by_day = rig.derive(name, group_by=["day"], measures={"score": {"sum": "score"}})
    mark = len(rig.steps())
    with copying(rig, name, marks("x,2025-03-04,1")) as pid:
        assert totals(rig, name) == [(0, None)]
    entry = rig.wait_for(pid, "Archived")

    assert (entry["processed_data_count"], entry["error_data_count"]) == (COUNT, 1)
    assert totals(rig, name) == [(COUNT, COUNT)]
    assert rig.rows(by_day, "day, score") == [(date(2025, 3, 4), COUNT)]
    steps = rig.steps()[mark:]
    assert_in_order(steps, "after fsync input-files$", "after commit ingestion.validate.job", f"before {EARLY_COMMIT}")


def test_a_late_row_that_changes_how_dates_are_read_changes_them_all(rig):
    name = rig.register(MARKS, schedule="@arrival")
    pid = rig.upload(name, marks("-1,03/13/2025,1", count=5 * COUNT, day="03/04/2025"))["pid"]
    rig.wait_for(pid, "Archived")
    days = rig.sql(f"SELECT day, count(*) FROM ingestion.{name} GROUP BY 1 ORDER BY 1")
    assert days == [(date(2025, 3, 4), 5 * COUNT), (date(2025, 3, 13), 1)]


def test_a_file_that_is_asked_about_loads_nothing(rig):
    name = rig.register(MARKS, schedule="@arrival")
    rig.wait_for(rig.upload(name, marks())["pid"], "Archived")
    with copying(rig, name, marks("-1,2025-03-04,1")) as pid:
        pass
    assert rig.wait_for(pid, "Error")["error_code"] == "repeats_earlier_file"
    assert totals(rig, name) == [(COUNT, COUNT)]


def test_a_key_in_the_last_row_still_supersedes_the_first(rig):
    name = rig.register(MARKS, key=["id"], schedule="@arrival")
    with copying(rig, name, marks("0,2025-03-04,5")) as pid:
        pass
    entry = rig.wait_for(pid, "Archived")
    assert (entry["new_row_count"], entry["repeated_key_count"]) == (COUNT, 1)
    assert totals(rig, name) == [(COUNT, COUNT + 4)]


@pytest.mark.parametrize("key", [[], ["id"]])
def test_a_replacement_takes_out_the_old_rows(rig, key):
    name = rig.register(MARKS, key=key, schedule="@arrival")
    old = rig.wait_for(rig.upload(name, marks("-1,2025-03-04,9", count=3))["pid"], "Archived")
    with copying(rig, name, marks(), replaces=old["pid"]) as pid:
        assert totals(rig, name) == [(4, 12)]
    rig.wait_for(pid, "Archived")
    assert totals(rig, name) == [(COUNT, COUNT)]


@pytest.mark.parametrize(
    "step", ["before rename .* input-files/", "after commit ingestion.validate.job", f"after {EARLY_COMMIT}"]
)
def test_a_kill_during_the_load_loses_and_doubles_nothing(tmp_path, database_url, step):
    with Rig(tmp_path, database_url=database_url) as rig:
        name = rig.register(MARKS, schedule="@arrival")
        by_day = rig.derive(name, group_by=["day"], measures={"score": {"sum": "score"}})
        with copying(rig, name, marks()) as pid, rig.sabotaged("kill", step):
            rig.await_death()
        rig.start()
        rig.wait_for(pid, "Archived")
        assert totals(rig, name) == [(COUNT, COUNT)]
        assert rig.rows(by_day, "score") == [(COUNT,)]
        assert misplaced(rig) == set()
