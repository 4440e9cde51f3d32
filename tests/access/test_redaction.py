"""An error is hidden from a caller when it concerns a hidden dataset, and only then."""

import pytest

from tests.access.callers import MARKS, TOTALS
from tests.harness import schema, unique

NEUTRAL = "A dataset that this token cannot see depends on this spec and does not allow it; ask an admin"


@pytest.fixture
def editor(caller):
    return caller("editor", projects=[unique("project")])


def test_a_column_that_shares_its_name_with_a_hidden_dataset_keeps_its_error(service, caller):
    column, sender = unique("present"), caller("ingest")
    name = service.register(schema(["school"], school="string", **{column: "integer"}))
    totals = {"from": name, "group_by": ["school"], "measures": {"total": {"sum": column}}}
    service.call("POST", "/spec/dataset", {"dataset_name": column, **totals})
    pid = sender.upload(name, f"school,{column}\na,many\n")["pid"]
    error = sender.wait_for(pid, "Error")["error"]
    assert f"row 2, {column}: many must be integer" in error
    assert error == service.entry(pid)["error"]


def test_a_cell_that_looks_like_a_file_keeps_its_error(service, caller):
    name, sender = service.register(MARKS), caller("ingest")
    pid = sender.upload(name, "school,marks\na,see (pid 0)\n")["pid"]
    assert "see (pid 0) must be integer" in sender.wait_for(pid, "Error")["error"]


def test_a_load_that_fails_in_a_hidden_dataset_does_not_name_it(service, editor):
    name = editor.register(MARKS)
    dataset = service.derive(name, **TOTALS)
    service.sql(f"ALTER TABLE ingestion.{dataset} ADD CHECK (total < 100)")
    pid = editor.send(name, [{"school": "a", "marks": 100}])["pid"]
    editor.http.post("/ingestion/pipeline", json={"pipeline_name": f"{name}_pipeline"})
    assert editor.wait_for(pid, "Error")["error"] == NEUTRAL
    assert dataset in service.entry(pid)["error"]
    (run,) = editor.call("GET", "/ingestion/runs")["runs"]
    assert run["errors"] == [NEUTRAL]
    assert dataset not in str(run)
    assert dataset in service.call("GET", f"/ingestion/runs/{run['run_id']}")["errors"][0]

    editor.wait_for(editor.upload(name, "school,marks\nb,200\n", file_name="b.csv")["pid"], "Uploaded")
    move = {"ingestion_type": "event", "ingestion_name": name, "file_name": "b.csv", "status": "Archived"}
    assert editor.call("PUT", "/ingestion/file-status", move, status=400)["message"] == NEUTRAL


def test_a_load_that_fails_in_the_callers_own_table_says_why(service, editor):
    name = editor.register(MARKS)
    service.derive(name, **TOTALS)
    service.sql(f"ALTER TABLE ingestion.{name} ADD CHECK (marks < 100)")
    pid = editor.send(name, [{"school": "a", "marks": 100}])["pid"]
    editor.http.post("/ingestion/pipeline", json={"pipeline_name": f"{name}_pipeline"})
    assert "violates check constraint" in editor.wait_for(pid, "Error")["error"]


def test_a_new_column_that_a_hidden_dataset_refuses_does_not_name_it(service, caller):
    name, sender = service.register(MARKS, evolve=True), caller("ingest")
    schools = service.register(schema(["school"], school="string", zone="string"), kind="dimension", key=["school"])
    dataset = service.derive(name, **TOTALS | {"group_by": ["zone"]}, join=[{"dimension": schools, "using": "school"}])
    pid = sender.upload(name, "school,marks,zone\na,1,east\n")["pid"]
    assert sender.wait_for(pid, "Error")["error"] == NEUTRAL
    assert dataset in service.entry(pid)["error"]


def test_a_change_that_leaves_a_hidden_dataset_underivable_does_not_name_it(service, editor):
    totals = editor.derive(editor.register(MARKS), **TOTALS)
    dataset = service.derive(totals, group_by=["school"], measures={"most": {"max": "total"}})
    path, renamed = f"/spec/dataset/{totals}", TOTALS | {"measures": {"other": {"sum": "marks"}}}
    assert editor.call("PUT", path, renamed, status=409)["message"] == NEUTRAL
    assert dataset in service.call("PUT", path, renamed, status=400)["message"]


def test_a_change_that_a_hidden_dataset_cannot_follow_does_not_name_it(service, editor):
    name = editor.register(MARKS)
    totals = editor.derive(name, **TOTALS)
    dataset = service.derive(totals, group_by=["school"], measures={"most": {"max": "total"}})
    service.sql(f"CREATE VIEW public.{dataset}_view AS SELECT most % 2 AS odd FROM ingestion.{dataset}")
    path, as_text = f"/spec/dataset/{totals}", TOTALS | {"measures": {"total": {"max": "school"}}}
    assert editor.call("PUT", path, as_text, status=409)["message"] == NEUTRAL
    assert dataset in service.call("PUT", path, as_text, status=409)["message"]
