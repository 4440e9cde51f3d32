"""What every source of files does, shown on a folder."""

import os
from itertools import count
from types import SimpleNamespace

import pytest

from cubemill.core.settings import Settings
from cubemill.sources.connectors.base import FilesConfig, Item, Pull
from cubemill.sources.pull.new_files import is_wanted, new_files
from tests.harness import eventually, schema, unique

MARKS = schema(["school"], school="string", marks="integer")


def csv(*rows):
    return "school,marks\n" + "".join(f"{row}\n" for row in rows)


def fed(puller, folder, *, key=None, config=(), **fields):
    """A new event, and a source that feeds it from the folder."""
    name = puller.register(MARKS, schedule="@arrival", **({"key": key} if key else {}))
    return name, puller.source("folder", {"path": str(folder), **dict(config)}, name, **fields)


def test_only_new_files_are_taken_whatever_their_age(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    (folder / "a.csv").write_text(csv("a,1"))
    for unfinished in ("b.csv.part", "b.tmp", ".b.csv", "notes.docx"):
        (folder / unfinished).write_text(csv("x,9"))
    first = puller.pull(source)
    (folder / "2019").mkdir()
    (folder / "2019/late.csv").write_text(csv("b,2"))
    os.utime(folder / "2019/late.csv", (0, 0))
    os.utime(folder / "a.csv", (5, 5))
    second, third = puller.pull(source), puller.pull(source)

    assert [(run["status"], run["files"]) for run in (first, second, third)] == [("COMPLETE", n) for n in (1, 1, 0)]
    assert puller.rows(name, "school, marks") == [("a", 1), ("b", 2)]
    kept = {path.read_text() for path in puller.data_dir.glob(f"*-files/{name}_*.original.csv")}
    assert kept == {csv("a,1"), csv("b,2")}


@pytest.mark.parametrize(
    ("glob", "taken"),
    [
        ("*.csv", ["a.csv", "x/b.csv", "x/y/c.csv"]),
        ("x/*.csv", ["x/b.csv"]),
        ("x/**/*", ["x/b.csv", "x/y/c.csv", "x/d.json"]),
        ("/*", ["a.csv"]),
    ],
)
def test_a_glob_matches_the_name_or_with_a_slash_the_path(glob, taken):
    paths = ["a.csv", "x/b.csv", "x/y/c.csv", "x/d.json", "x/e.csv.PART"]
    assert [path for path in paths if is_wanted(Item(path, "1"), glob)] == taken


def test_a_glob_takes_an_extension_in_capitals():
    paths = ["X/Day.CSV", "X/Day.Csv", "X/Day.CSV.GZ", "X/day.csv"]
    for glob, taken in {"Day.csv": paths[:2], "X/*.csv.gz": paths[2:3], "*.CSV": paths[:1]}.items():
        assert [path for path in paths if is_wanted(Item(path, "1"), glob)] == taken


@pytest.mark.parametrize(("on_change", "rows"), [("replace", [("a", 2)]), ("append", [("a", 1), ("a", 2)])])
def test_a_changed_file_replaces_or_adds_to_its_rows(puller, folder, on_change, rows):
    name, source = fed(puller, folder, config={"on_change": on_change})
    for marks in (1, 2):
        (folder / "a.csv").write_text(csv(f"a,{marks}"))
        puller.pull(source)
    assert puller.rows(name, "school, marks") == rows


def test_a_change_that_is_undone_before_it_loads_is_undone(puller, folder):
    name = puller.register(MARKS)
    source = puller.source("folder", {"path": str(folder)}, name, on_change="replace")
    for marks in (1, 2, 1):
        (folder / "a.csv").write_text(csv(f"a,{marks}"))
        run_id = puller.activate(source)
        puller.fetched(source, run_id)
    puller.outcome(source, run_id)
    assert puller.rows(name, "marks") == [(1,)]


def test_an_event_with_no_key_needs_on_change(puller, folder):
    _, source = fed(puller, folder)
    assert "on_change must say" in puller.call("PUT", f"/data_sources/{source}/activate", status=400)["message"]


def test_a_bad_file_blocks_nothing_and_keeps_the_rows_it_would_replace(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    (folder / "a.csv").write_text(csv("a,1"))
    puller.pull(source)
    (folder / "a.csv").write_text(csv("a,many"))
    (folder / "b.csv").write_text(csv("b,2"))
    run = puller.pull(source)
    assert run["status"] == "PARTIAL"
    assert run["error"].startswith("a.csv: No row is valid")
    assert puller.rows(name, "marks") == [(1,), (2,)]

    (folder / "a.csv").write_text(csv("a,3"))
    puller.pull(source)
    assert puller.rows(name, "marks") == [(2,), (3,)]


def test_a_copy_is_not_counted_and_does_not_stand_for_its_original(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    for each in ("a.csv", "b.csv"):
        (folder / each).write_text(csv("a,1"))
    puller.pull(source)
    copy, original = puller.metrics(source, "files")
    assert (copy["pid"], copy["duplicate_of"]) == (None, original["pid"])

    (folder / "b.csv").write_text(csv("b,2"))
    puller.pull(source)
    assert puller.rows(name, "school") == [("a",), ("b",)]


def test_a_cumulative_file_whose_old_rows_have_changed_is_not_appended(puller, folder):
    name, source = fed(puller, folder, on_change="append")
    for first, length in ((0, 150), (1, 160)):
        (folder / "a.csv").write_text(csv(*(f"s{n},{n}" for n in range(first, length))))
        run = puller.pull(source)
    assert "already in a.csv" in run["error"]
    assert len(puller.rows(name, "school")) == 150


def test_a_file_is_left_while_it_grows():
    sizes = count()
    growing = SimpleNamespace(
        items=lambda: [Item("whole.csv", "1", may_grow=True), Item("growing.csv", str(next(sizes)), may_grow=True)]
    )
    listing = new_files(growing, FilesConfig(settle_seconds=0.001), Pull(Settings()))
    assert [[item.path for item in each] for each in (listing.ready, listing.growing)] == [
        ["whole.csv"],
        ["growing.csv"],
    ]


def test_a_file_is_left_while_it_is_open_for_writing(puller, folder):
    name, source = fed(puller, folder, on_change="append")
    with (folder / "a.csv").open("w", buffering=1) as file:
        file.write(csv("a,1"))
        run = puller.pull(source)
        file.write("b,2\n")
    assert (run["status"], run["files"], run["unsettled"]) == ("COMPLETE", 0, 1)
    puller.pull(source)
    assert puller.rows(name, "school") == [("a",), ("b",)]


def test_the_older_of_two_files_loads_first(puller, folder):
    name, source = fed(puller, folder, key=["school"])
    for age, each in enumerate(("z.csv", "a.csv")):
        (folder / each).write_text(csv(f"a,{age}"))
        os.utime(folder / each, (age, age))
    puller.pull(source)
    assert puller.rows(name, "marks") == [(1,)]


def test_a_missing_spec_is_inferred_from_the_first_file(puller, folder):
    (folder / "a.csv").write_text(csv("00731,1"))
    source = puller.source("folder", {"path": str(folder)}, name := unique())
    refusal = puller.call("PUT", f"/data_sources/{source}/activate", status=400)["message"]
    assert "will be inferred with no key, so on_change must say" in refusal

    puller.call("PUT", f"/data_sources/{source}", {"on_change": "replace"})
    assert [puller.pull(source)["status"] for _ in range(2)] == ["COMPLETE"] * 2
    assert puller.rows(name, "school, marks") == [("00731", 1)]


def test_an_inferred_spec_gets_no_key_that_nobody_has_reviewed(puller, folder):
    (folder / "a.csv").write_text("date,school_id,batch,present\n2025-04-01,a,1,10\n2025-04-01,b,1,20\n")
    (folder / "b.csv").write_text("date,school_id,batch,present\n2025-04-01,a,2,30\n")
    name = unique()
    puller.pull(puller.source("folder", {"path": str(folder)}, name, on_change="replace"))
    assert puller.rows(name, "present") == [(10,), (20,), (30,)]


def test_a_spec_that_is_made_again_is_filled_again(puller, folder):
    (folder / "a.csv").write_text(csv("a,1"))
    name, source = fed(puller, folder, on_change="replace")
    puller.pull(source)
    puller.call("DELETE", f"/spec/event/{name}", drop_data=True)
    puller.pull(source)
    assert puller.rows(name, "school") == [("a",)]


def test_a_file_fetched_again_replaces_its_rows(puller, folder):
    (folder / "a.csv").write_text("school,marks\na,n/k\nb,2\n")
    name, source = fed(puller, folder, on_change="append")
    assert puller.pull(source)["errors"] == 1
    puller.call("PUT", f"/data_sources/{source}", {"read": {"null_values": ["n/k"]}})

    again = puller.call("POST", f"/data_sources/{source}/file/ingest", {"file": str(folder / "a.csv")})
    puller.wait_for(again["pid"], "Archived")
    assert puller.rows(name, "school, marks") == [("a", None), ("b", 2)]
    refusal = puller.call("POST", f"/data_sources/{source}/file/ingest", {"file": "../a.csv"}, status=400)
    assert "has no file" in refusal["message"]


def test_a_folder_source_stays_below_the_allowed_roots(puller, folder, tmp_path):
    (tmp_path / "private.csv").write_text(csv("a,1"))
    (folder / "out").symlink_to(tmp_path)
    (folder / "linked.csv").symlink_to(tmp_path / "private.csv")
    for path in (tmp_path, folder / "out", folder / "../.."):
        source = puller.source("folder", {"path": str(path)}, unique())
        for method, route in (("PUT", "activate"), ("POST", "probe/tree")):
            refusal = puller.call(method, f"/data_sources/{source}/{route}", status=400)
            assert "CUBEMILL_SOURCE_ALLOWED_PATHS" in refusal["message"]
    assert puller.pull(puller.source("folder", {"path": str(folder)}, unique(), on_change="append"))["listed"] == 0


def test_a_schedule_pulls_until_it_is_paused_and_a_follower_comes_after(puller, folder):
    name, leader = fed(puller, folder, on_change="append", poll_schedule="* * * * * ?")
    _, follower = fed(puller, puller.folder(), on_change="append", after=leader)
    puller.pull(follower)
    puller.pull(leader)
    (folder / "a.csv").write_text(csv("a,1"))
    eventually(lambda: puller.rows(name, "school"))
    assert puller.call("PUT", f"/data_sources/{leader}/pause")["next_runs"] == []

    assert puller.sql("SELECT FROM cubemill.polls WHERE name = $1", str(leader)) == []
    assert "schedule" in {poll["trigger"] for poll in puller.metrics(leader, "files_cron")}
    assert "after" in {poll["trigger"] for poll in puller.metrics(follower, "files_cron")}


def test_an_answered_file_is_still_its_sources(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    by_hand = puller.load(name, csv("a,1", "b,2"))["pid"]
    (folder / "marks.csv").write_text(csv("b,2", "a,1"))
    assert puller.pull(source)["status"] == "ERROR"
    asked = puller.metrics(source, "files")[0]["pid"]
    puller.call("POST", f"/ingestion/files/{asked}/reingest", {"replaces": str(by_hand)})
    puller.run(name)
    (folder / "marks.csv").write_text(csv("c,30"))
    puller.pull(source)
    assert puller.rows(name, "school, marks") == [("c", 30)]
