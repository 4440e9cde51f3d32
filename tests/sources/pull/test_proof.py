"""A pull removes or skips rows only on proof, and a checkpoint holds only for the place that it was taken in."""

import io
import os
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from cubemill.core.settings import Settings
from cubemill.sources.connectors.base import FilesConfig, Item, Pull
from cubemill.sources.pull.new_files import new_files
from cubemill.sources.pull.proof import record_files
from tests.harness import schema
from tests.sources.pull.test_full_refresh import hold
from tests.sources.pull.test_new_files import MARKS, csv, fed
from tests.sources.pull.test_questions import question
from tests.sources.websites import Written
from tests.transformer.load.test_questions import answer

NUMBERED = schema(["id"], id="integer", serial="integer", marks="integer")


def schools(count):
    return csv(*(f"s{n},{n}" for n in range(count)))


def marks(puller, name):
    return [value for (value,) in puller.rows(name, "marks")]


def edit(puller, source, **changes):
    config = puller.call("GET", f"/data_sources/{source}")["source_config"]
    puller.call("PUT", f"/data_sources/{source}", {"source_config": config | changes})


def reset(puller, source):
    puller.call("POST", f"/data_sources/{source}/reset")


def records(*ids):
    return [{"id": each, "serial": each + 100, "marks": each} for each in ids]


def test_a_full_pull_asks_before_it_loses_over_a_fifth_and_more_than_ten_rows(puller, folder):
    name, source = fed(puller, folder, mode="FULL")
    for count in (100, 80):
        hold(folder, a=schools(count))
        assert puller.pull(source)["status"] == "COMPLETE"
    hold(folder, a=schools(12))
    assert "has 12 rows where it had 80, so 68 would be removed" in puller.pull(source)["error"]
    assert len(marks(puller, name)) == 80

    asked = question(puller, name)
    assert asked["error_code"] == "source_shrinks"
    answer(puller, asked)
    assert len(marks(puller, name)) == 12
    hold(folder, a=schools(2))
    assert puller.pull(source)["status"] == "COMPLETE"


@pytest.mark.parametrize("setting", ["allow_shrink", "allow_empty"])
def test_a_source_may_be_allowed_to_shrink(puller, folder, setting):
    name, source = fed(puller, folder, mode="FULL", **{setting: True})
    for count in (100, 1):
        hold(folder, a=schools(count))
        puller.pull(source)
    assert marks(puller, name) == [0]


@pytest.mark.parametrize(("archived_at", "key", "force"), [(1, None, False), (3, None, True), (3, ["school"], False)])
def test_a_file_moved_to_an_archive_keeps_its_rows_when_its_name_is_used_again(puller, folder, archived_at, key, force):
    name, source = fed(puller, folder, key=key, on_change="replace", force=force)
    today = folder / "today.csv"
    archived = folder / "archive/today.csv"
    today.write_text(csv("a,1"))
    puller.pull(source)
    archived.parent.mkdir()
    today.rename(archived)
    today.write_text(csv("b,2"))
    os.utime(today, (2, 2))
    os.utime(archived, (archived_at, archived_at))
    assert puller.pull(source)["files"] == 1
    assert marks(puller, name) == [1, 2]

    archived.write_text(csv("a,3"))
    today.write_text(csv("b,4"))
    puller.pull(source)
    assert marks(puller, name) == [3, 4]


def test_a_move_is_remembered_after_the_archive_is_emptied(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    for files in ({"today": csv("a,1")}, {"archived": csv("a,1")}, {"today": csv("b,2")}):
        hold(folder, **files)
        puller.pull(source)
    assert marks(puller, name) == [1, 2]


def test_a_file_that_is_renamed_and_then_corrected_is_replaced(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    for files in ({"draft": csv("a,1")}, {"final": csv("a,1")}, {"final": csv("b,2")}):
        hold(folder, **files)
        assert puller.pull(source)["status"] == "COMPLETE"
    assert marks(puller, name) == [2]


@pytest.mark.parametrize("changed", [["a,1", "b,2", "c,3", "d,4"], ["a,1", "b,2", "c,5"]])
def test_a_file_that_is_renamed_and_changed_at_once_asks_and_the_answer_frees_its_old_name(puller, folder, changed):
    name, source = fed(puller, folder, on_change="replace")
    hold(folder, today=csv("a,1", "b,2", "c,3"))
    puller.pull(source)
    hold(folder, archived=csv(*changed))
    assert "already in today.csv" in puller.pull(source)["error"]
    assert marks(puller, name) == [1, 2, 3]

    asked = question(puller, name)
    answer(puller, asked | {"choices": asked["choices"][:1]})
    expected = [int(row[2:]) for row in changed]
    assert marks(puller, name) == expected

    hold(folder, today=csv("e,6"))
    puller.pull(source)
    assert marks(puller, name) == [*expected, 6]


def test_old_bytes_that_come_back_as_a_later_file_are_no_move(puller, folder):
    name, source = fed(puller, folder, key=["school"])
    for files in ({"monday": csv("a,1")}, {"tuesday": csv("a,2")}, {"wednesday": csv("a,1")}):
        hold(folder, **files)
        puller.pull(source)
    assert marks(puller, name) == [1]


@pytest.mark.parametrize("force", [False, True])
def test_a_file_that_grows_adds_only_its_new_rows(puller, folder, force):
    name, source = fed(puller, folder, on_change="append", force=force)
    for count in (2, 30, 31):
        hold(folder, a=schools(count))
        assert puller.pull(source)["status"] == "COMPLETE"
    assert marks(puller, name) == list(range(31))


def test_a_file_that_grows_asks_before_it_drops_corrections(puller, folder):
    name, source = fed(puller, folder, on_change="append")
    hold(folder, a=csv("a,1", "b,many"))
    puller.pull(source)
    rejects = puller.http.get(f"/ingestion/files/{puller.metrics(source, 'files')[0]['pid']}/errors.csv").text
    puller.load(name, rejects.replace("many", "2"))
    hold(folder, a=csv("a,1", "b,many", "c,3"))
    puller.pull(source)
    assert question(puller, name)["error_code"] == "drops_corrections"
    assert marks(puller, name) == [1, 2]


def test_another_folders_file_of_the_same_name_replaces_nothing(puller, folder):
    name, source = fed(puller, folder, on_change="replace", force=True)
    hold(folder, marks=csv("a,1"), shared=csv("s,5"))
    puller.pull(source)
    other = puller.folder()
    shutil.copy(folder / "shared.csv", other)
    (other / "marks.csv").write_text(csv("b,2"))
    edit(puller, source, path=str(other))
    puller.pull(source)
    assert marks(puller, name) == [1, 2, 5]

    hold(folder, marks=csv("a,3"), shared=csv("s,5"))
    edit(puller, source, path=str(folder))
    puller.pull(source)
    assert marks(puller, name) == [2, 3, 5]


def test_a_reset_brings_back_an_undone_file_and_doubles_no_other(puller, folder):
    name, source = fed(puller, folder, on_change="append", force=True)
    hold(folder, a=csv("a,1"), b=csv("b,2"))
    puller.pull(source)
    puller.call("DELETE", f"/ingestion/files/{puller.metrics(source, 'files')[0]['pid']}")
    assert puller.pull(source)["files"] == 0
    reset(puller, source)
    assert puller.pull(source)["files"] == 1
    assert marks(puller, name) == [1, 2]


def test_a_cursor_holds_only_for_its_url_and_its_field(puller, website):
    held = {"/north": records(7, 8), "/south": records(1, 2)}
    site = website(lambda asked: held[asked.path])
    name = puller.register(NUMBERED)
    source = puller.source("rest", {"url": f"{site.url}/north", "cursor_field": "id"}, name)
    puller.pull(source)
    edit(puller, source, url=f"{site.url}/south")
    puller.pull(source)
    assert marks(puller, name) == [1, 2, 7, 8]

    held["/south"] += records(3)
    edit(puller, source, cursor_field="serial")
    assert puller.pull(source)["records"] == 1
    held["/south"] += records(0)
    edit(puller, source, retries=1)
    assert puller.pull(source)["records"] == 0
    reset(puller, source)
    assert puller.pull(source)["records"] == 1
    assert marks(puller, name) == [0, 1, 2, 3, 7, 8]


def test_rows_that_nothing_identifies_are_not_taken_for_another_urls(puller, website):
    held = {"/north": [{"school": "x", "marks": 1}] * 2, "/south": [{"school": "x", "marks": 1}] * 3}
    site = website(lambda asked: held[asked.path])
    name = puller.register(MARKS, append_only=True)
    source = puller.source("rest", {"url": f"{site.url}/north"}, name)
    puller.pull(source)
    edit(puller, source, url=f"{site.url}/south")
    puller.pull(source)
    reset(puller, source)
    puller.pull(source)
    assert len(marks(puller, name)) == 5


def test_known_rows_are_left_out_of_a_databases_file():
    def file(*values):
        return io.BytesIO("\n".join(["school:text,rate:number", *values, ""]).encode())

    known = Counter(record_files.fingerprints("old.dbcsv", file("a,1", '"a",1', "c,", ",2")))
    rest, nothing = Written(), Written()
    record_files.copy_unknown("new.dbcsv", file("a,1", '"",2', "a,1", "a,1"), known, rest)
    record_files.copy_unknown("new.dbcsv", file("c,"), known, nothing)
    assert (bytes(rest), nothing.size) == (file('"",2', "a,1").read(), 0)


def test_a_source_that_is_made_again_asks_about_a_changed_file(puller, folder):
    name, source = fed(puller, folder, on_change="replace")
    hold(folder, a=schools(5), same=csv("x,99"))
    puller.pull(source)
    puller.call("PUT", f"/data_sources/{source}/pause")
    puller.call("DELETE", f"/data_sources/{source}")

    hold(folder, a=schools(6), same=csv("x,99"))
    puller.pull(puller.source("folder", {"path": str(folder)}, name, on_change="replace"))
    asked = question(puller, name)
    assert (asked["error_code"], len(marks(puller, name))) == ("repeats_earlier_file", 6)
    puller.call("POST", f"/ingestion/files/{asked['pid']}/reingest", asked["choices"][0]["options"])
    puller.run(name)
    assert marks(puller, name) == [*range(6), 99]


def test_records_that_all_fail_are_fetched_again(puller, website):
    held = records(1)
    name = puller.register(NUMBERED)
    source = puller.source("rest", {"url": website(lambda _: held).url, "cursor_field": "id"}, name)
    puller.pull(source)
    held += [{"id": each, "marks": "unmarked"} for each in (2, 3)]
    assert [puller.pull(source)["status"] for _ in range(2)] == ["ERROR", "ERROR"]
    held[1:] = records(2, 3)
    assert [puller.pull(source)["records"] for _ in range(2)] == [2, 0]
    assert marks(puller, name) == [1, 2, 3]
    assert puller.call("GET", f"/data_sources/{source}", expand=1)["failed_files"] == 0


def test_failed_records_that_have_been_reingested_are_not_fetched_again(puller, website):
    held = records(1)
    name = puller.register(NUMBERED)
    source = puller.source("rest", {"url": website(lambda _: held).url, "cursor_field": "id"}, name)
    puller.pull(source)
    held.append({"id": 2, "marks": "n/k"})
    puller.pull(source)
    puller.call("POST", f"/ingestion/files/{question(puller, name)['pid']}/reingest", {"null_values": "n/k"})
    puller.run(name)
    assert puller.pull(source)["files"] == 0
    assert puller.rows(name, "id") == [(1,), (2,)]


@pytest.mark.parametrize("glob", [None, "*"])
def test_work_folders_and_markers_are_not_files(glob):
    sizes = {
        "out/_SUCCESS": 12,
        "out/_temporary/0/part-0.csv": 9,
        "out/.spark-staging-1f/part-0.csv": 9,
        "empty.csv/": 0,
        "export.csv": 0,
        "export.csv/part-0.csv": 9,
    }
    bucket = SimpleNamespace(items=lambda: [Item(path, "1", size) for path, size in sizes.items()])
    listing = new_files(bucket, FilesConfig(glob=glob), Pull(Settings()))
    assert [item.path for item in listing.ready] == ["export.csv/part-0.csv"]
