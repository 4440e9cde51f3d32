"""A pull asks before it loses rows, and can be answered."""

from tests.harness import schema
from tests.sources.pull.test_full_refresh import hold
from tests.sources.pull.test_new_files import csv, fed
from tests.transformer.load.test_questions import answer, counts


def question(puller, name):
    return puller.call("GET", "/ingestion/files", ingestion_name=name, file_status="Error")["files"][0]


def test_a_changed_file_that_is_mostly_rejected_asks(puller, folder):
    name, source = fed(puller, folder, on_change="replace", force=True)
    hold(folder, a=csv("a,1", "b,2", "c,3"))
    puller.pull(source)
    hold(folder, a=csv("a,5", "b,many", "c,many"))
    assert puller.pull(source)["status"] == "ERROR"
    assert puller.rows(name, "marks") == [(1,), (2,), (3,)]
    answer(puller, question(puller, name))
    assert puller.rows(name, "marks") == [(5,)]


def test_a_full_pull_asks_about_each_mostly_rejected_file_and_then_loads_whole(puller, folder):
    name, source = fed(puller, folder, key=["school"], mode="FULL")
    hold(folder, a=csv("a,1", "b,1"), c=csv("c,1", "d,1"), e=csv("e,1"))
    puller.pull(source)
    hold(folder, a=csv("a,2", "b,x", "y,x"), c=csv("c,2", "d,x", "z,x"), e=csv("e,2", "f,2"))
    run_id = puller.pull(source)["run_id"]

    first = question(puller, name)
    assert (first["error_code"], "a.csv" in first["error"]) == ("most_rows_rejected", True)
    answer(puller, first)
    second = question(puller, name)
    assert "c.csv" in second["error"]
    assert puller.rows(name, "school, marks") == [(school, 1) for school in "abcde"]

    answer(puller, second)
    assert puller.rows(name, "school, marks") == [(school, 2) for school in "acef"]
    assert puller.outcome(source, run_id)["error"] is None
    loaded = {file["path"]: counts(puller.entry(file["pid"])) for file in puller.metrics(source, "files")}
    assert loaded == {"a.csv": (0, 1, 0), "c.csv": (0, 1, 0), "e.csv": (1, 1, 0)}


def test_a_full_pull_that_drops_used_schools_asks_and_only_the_latest_can_be_answered(puller, folder):
    schools = puller.register(schema(school="string", district="string"), "dimension", key=["school"])
    source = puller.source("folder", {"path": str(folder)}, schools, "dimension", mode="FULL")
    hold(folder, north="school,district\na,north\n", south="school,district\nb,south\nc,south\n")
    puller.pull(source)
    marks = puller.register(schema(school="string", marks="integer"))
    join = [{"dimension": schools, "using": ["school"]}]
    totals = puller.derive(marks, join=join, group_by=["district"], measures={"total": {"sum": "marks"}})
    puller.load(marks, csv("a,1", "b,2", "b,3", "c,4"))

    hold(folder, north="school,district\na,north\n", south="school,district\nc,south\n")
    assert f"2 past rows would leave {totals}" in puller.pull(source)["error"]
    outdated = question(puller, schools)
    puller.pull(source)
    assert puller.rows(totals, "district, total") == [("north", 1), ("south", 9)]

    options = outdated["choices"][0]["options"]
    refusal = puller.http.post(f"/ingestion/files/{outdated['pid']}/reingest", json=options)
    assert "is not the latest" in refusal.json()["message"]
    answer(puller, question(puller, schools))
    assert puller.rows(totals, "district, total") == [("north", 1), ("south", 4)]


def test_a_full_source_that_is_made_again_can_take_over_the_old_ones_files(puller, folder):
    name, old = fed(puller, folder, mode="FULL")
    hold(folder, a=csv("a,1"), b=csv("b,2", "c,3"))
    puller.pull(old)
    puller.call("PUT", f"/data_sources/{old}/pause")
    puller.call("DELETE", f"/data_sources/{old}")

    hold(folder, a=csv("a,1"), b=csv("b,2", "c,3", "d,4"))
    source = puller.source("folder", {"path": str(folder)}, name, mode="FULL")
    run_id = puller.pull(source)["run_id"]
    for _ in "ab":
        assert puller.rows(name, "marks") == [(1,), (2,), (3,)]
        asked = question(puller, name)
        assert asked["choices"][0]["label"].startswith("Replace")
        puller.call("POST", f"/ingestion/files/{asked['pid']}/reingest", asked["choices"][0]["options"])
        puller.outcome(source, run_id)
    assert puller.rows(name, "marks") == [(1,), (2,), (3,), (4,)]

    hold(folder, e=csv("e,5"))
    puller.pull(source)
    assert puller.rows(name, "marks") == [(5,)]
