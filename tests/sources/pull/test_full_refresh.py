"""A FULL pull replaces all that its source loaded, together or not at all."""

import pytest

from tests.harness import eventually
from tests.sources.pull.test_new_files import MARKS, csv, fed


def hold(folder, **files):
    """Leaves just these files in the folder."""
    for path in folder.iterdir():
        path.unlink()
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)


@pytest.fixture
def loaded(puller, folder):
    """An event and its FULL source, which has loaded the schools a and b."""
    name, source = fed(puller, folder, mode="FULL")
    hold(folder, a=csv("a,1"), b=csv("b,2"))
    assert puller.pull(source)["status"] == "COMPLETE"
    return name, source


@pytest.mark.parametrize("key", [None, ["school"]])
def test_many_files_replace_the_last_pull_in_one_transaction(puller, folder, key):
    name, source = fed(puller, folder, key=key, mode="FULL")
    totals = puller.derive(name, group_by=["school"], measures={"total": {"sum": "marks"}})
    same = csv(*(f"same{n},1" for n in range(120)))
    hold(folder, same=same, gone=csv("gone,1"), changed=csv("changed,1"))
    puller.pull(source)
    puller.load(name, csv("uploaded,7"))
    hold(folder, same=same, copy=same, changed=csv("changed,2"), **{f"new{n}": csv(f"new{n},3") for n in range(5)})
    puller.pull(source)

    wanted = [("changed", 2), ("uploaded", 7), *((f"new{n}", 3) for n in range(5))]
    wanted += [(f"same{n}", 1) for n in range(120)]
    assert sorted(puller.rows(name, "school, marks")) == sorted(puller.rows(totals, "school, total")) == sorted(wanted)
    assert len(puller.sql(f"SELECT DISTINCT xmin::text FROM ingestion.{name} WHERE school <> 'uploaded'")) == 1


@pytest.mark.parametrize("bad", ["school,marks\nd,many\n", "school,marks\n", "", "<html>Sign in</html>"])
def test_one_bad_file_means_that_nothing_is_replaced(puller, folder, loaded, bad):
    name, source = loaded
    hold(folder, c=csv("c,3"), d=bad, e=csv("e,5"))
    run = puller.pull(source)
    assert (run["status"], run["error"][:6]) == ("ERROR", "d.csv:")
    assert puller.rows(name, "school") == [("a",), ("b",)]

    (failed,) = [each["pid"] for each in puller.metrics(source, "files") if each["path"] == "d.csv"]
    puller.upload(name, csv("d,4"), replaces=failed, status=400)
    puller.call("PUT", f"/data_sources/{source}", {"mode": "INCREMENTAL", "on_change": "append"}, status=409)


def test_an_error_in_the_load_of_the_last_file_undoes_the_first(puller, folder, loaded):
    name, source = loaded
    puller.sql(f"ALTER TABLE ingestion.{name} ADD CHECK (school <> 'd')")
    hold(folder, c=csv("c,3"), d=csv("d,4"))
    assert puller.pull(source)["status"] == "ERROR"
    assert puller.rows(name, "school") == [("a",), ("b",)]


def test_a_pull_that_is_cut_short_replaces_nothing(puller, folder, loaded):
    name, source = loaded
    hold(folder, c=csv("c,3"), d=csv("d,4"))
    with (folder / "d.csv").open("a"):
        assert "still being written: d.csv" in puller.pull(source)["error"]
    assert puller.rows(name, "school") == [("a",), ("b",)]
    puller.pull(source)
    assert puller.rows(name, "school") == [("c",), ("d",)]


def test_one_file_fetched_again_after_a_failed_pull_replaces_the_one_that_loaded(puller, folder, loaded):
    name, source = loaded
    hold(folder, a=csv("a,5"), b=csv("b,many"))
    puller.pull(source)
    puller.wait_for(puller.call("POST", f"/data_sources/{source}/file/ingest", {"file": "a.csv"})["pid"], "Archived")
    assert puller.rows(name, "school, marks") == [("a", 5), ("b", 2)]


@pytest.mark.parametrize("files", [{}, {"a": csv()}])
def test_an_empty_pull_replaces_nothing_unless_that_is_allowed(puller, folder, loaded, files):
    name, source = loaded
    hold(folder, **files)
    assert puller.pull(source)["status"] == "ERROR"
    assert len(puller.rows(name, "school")) == 2

    puller.call("PUT", f"/data_sources/{source}", {"allow_empty": True})
    assert puller.pull(source)["status"] == "COMPLETE"
    assert puller.rows(name, "school") == []


def test_a_file_that_was_replaced_by_hand_is_still_the_sources(puller, folder, loaded):
    name, source = loaded
    puller.load(name, csv("by hand,1"), replaces=puller.metrics(source, "files")[0]["pid"])
    puller.pull(source)
    assert puller.rows(name, "school") == [("a",), ("b",)]


def test_rows_that_were_uploaded_before_are_not_counted_again(puller, folder):
    name, source = fed(puller, folder, mode="FULL")
    puller.load(name, csv("a,1"))
    hold(folder, a=csv("a,1"))
    assert "already in data.csv" in puller.pull(source)["error"]
    assert puller.rows(name, "school") == [("a",)]


def test_a_pull_may_repeat_the_last_but_neither_itself_nor_an_upload(puller, folder):
    def schools(prefix, count):
        return csv(*(f"{prefix}{n},{n}" for n in range(count)))

    name, source = fed(puller, folder, mode="FULL")
    puller.load(name, schools("uploaded", 150))
    for count in (150, 160):
        hold(folder, a=schools("pulled", count))
        assert puller.pull(source)["status"] == "COMPLETE"
    for prefix, original in (("uploaded", "data.csv"), ("pulled", "a.csv")):
        hold(folder, a=schools("pulled", 160), b=schools(prefix, 170))
        assert f"already in {original}" in puller.pull(source)["error"]
    assert len(puller.rows(name, "school")) == 150 + 160


def test_pulls_that_wait_for_one_run_leave_the_last(puller, folder):
    name = puller.register(MARKS)
    source = puller.source("folder", {"path": str(folder)}, name, mode="FULL")
    for marks in (1, 2):
        hold(folder, a=csv(f"a,{marks}"), b=csv("b,0"))
        puller.fetched(source, puller.activate(source))
    assert puller.run(name)["status"] == "completed"
    eventually(lambda: puller.metrics(source, "files_stats")["COMPLETE"] == 2)
    assert puller.rows(name, "school, marks") == [("a", 2), ("b", 0)]


def test_the_last_pull_comes_back_when_every_file_of_this_one_is_undone(puller, folder, loaded):
    name, source = loaded
    hold(folder, c=csv("c,3"), d=csv("d,4"))
    puller.pull(source)
    second, first = puller.call("GET", "/ingestion/files", ingestion_name=name, file_status="Archived")["files"]
    puller.call("DELETE", f"/ingestion/files/{first['pid']}")
    assert len(puller.rows(name, "school")) == 1
    puller.call("DELETE", f"/ingestion/files/{second['pid']}")
    assert puller.rows(name, "school") == [("a",), ("b",)]


def test_a_keyed_spec_takes_over_a_hundred_files_and_the_last_row_wins(puller, folder):
    name, source = fed(puller, folder, key=["school"], mode="FULL")
    hold(folder, **{f"{n:03}": csv(f"s{n:03},{n}", f"all,{n}") for n in range(101)})
    assert puller.pull(source)["status"] == "COMPLETE"
    assert puller.rows(name, "school, marks") == [("all", 100), *((f"s{n:03}", n) for n in range(101))]
