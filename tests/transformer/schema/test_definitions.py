"""Definitions that are refused, and specs that are deleted."""

import pytest

from tests.harness import schema, unique
from tests.transformer.cqube_format import add_pipeline, register_dataset

COUNT = {"n": {"count": "*"}}


@pytest.fixture(scope="module")
def specs(service):
    fields = schema(school="string", grade="integer", date="date", at="date-time", open="boolean")
    return {
        "event": service.register(fields),
        "dimension": service.register(schema(school="string", grade="string", district="string"), "dimension"),
    }


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ({"from": "nowhere"}, "'nowhere', but there is no such"),
        ({"from": None}, "needs 'from'"),
        ({"having": {}}, "Unknown key having"),
        ({"group_by": ["district"]}, "no column 'district'"),
        ({"group_by": ["school", "School"]}, "would both be the column 'school'"),
        ({"group_by": [{"month": "school"}]}, "needs a date or a time"),
        ({"group_by": [{"decade": "date"}]}, "not decade"),
        ({"measures": {}}, "at least one measure"),
        ({"measures": {f"n{n}": {"avg": "grade"} for n in range(600)}}, "at most 150 measures"),
        ({"measures": {"n": {"sum": "school"}}}, "sum of 'school', which is text"),
        ({"measures": {"n": {"sum": ""}}}, "no column ''"),
        ({"measures": {"n": {"max": "open"}}}, "max of 'open', which is boolean"),
        ({"measures": {"n": {"mode": "grade"}}}, "has mode"),
        ({"measures": {"_rows": {"count": "*"}}}, "reserved"),
        ({"measures": {"p": {"percent": ["p", "p"]}}}, "percent of 'p'"),
        ({"measures": {"n": {"count": "*", "where": {"age": 1}}}}, "no column 'age'"),
        ({"where": {"grade": {"~": 1}}}, "'~' on grade is unknown"),
        ({"where": {"grade": {}}}, "no test"),
        ({"where": {"grade": {"in": 1}}}, "a list of values"),
        ({"where": {"grade": {"<": None}}}, "cannot take null"),
        ({"where": {"grade": "six"}}, "column 'grade' with 'six'"),
        ({"where": {"date": "2023-02-30"}}, "column 'date' with '2023-02-30'"),
        ({"where": {"at": "0001-01-01T00:00+05:00"}}, "column 'at'"),
        ({"where": {"school": {">=": 6}}}, "10 comes before 9"),
        ({"where": {"school": "a\0"}}, "column 'school'"),
        ({"join": [{"dimension": "event", "using": "school"}]}, "only a dimension can be joined"),
        ({"join": [{"dimension": "dimension", "using": []}]}, "columns to join on"),
        ({"join": [{"dimension": "dimension", "using": "date"}]}, "no column 'date' to join on"),
        ({"join": [{"dimension": "dimension", "using": "grade"}]}, "bigint here but text"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(service, specs, definition, cause):
    name = unique()
    joins = [{**join, "dimension": specs[join["dimension"]]} for join in definition.get("join", ())]
    document = {"dataset_name": name, "from": specs["event"], "measures": COUNT, **definition, "join": joins}
    assert cause in service.call("POST", "/spec/dataset", document, status=400)["message"]
    service.call("GET", f"/spec/dataset/{name}", status=404)


@pytest.mark.parametrize(
    ("function", "column", "extras", "cause"),
    [
        (["sum"], ["age"], {}, "no column 'age'"),
        (["sum"], ["school"], {}, "which is text"),
        (["mode"], ["grade"], {}, "'mode' is unknown"),
        (["sum"], [], {}, "columns to aggregate are none"),
        (["sum"], ["grade"], {"table": "ingestion.nowhere"}, "'nowhere', but there is no such"),
        (["sum"], ["grade"], {"filters": {"properties": {"filter_col": "age", "filter": "1"}}}, "no column 'age'"),
    ],
)
def test_a_bad_cqube_definition_is_refused_with_its_pipeline(service, specs, function, column, extras, cause):
    dataset = register_dataset(service, {"school": "string", "n": "integer"}, ["school"], function, column, **extras)
    assert cause in add_pipeline(service, specs["event"], dataset, status=400)


def test_a_cycle_is_refused(service, specs):
    first = service.derive(specs["event"], measures=COUNT)
    second = service.derive(first, measures=COUNT)
    reply = service.call("PUT", f"/spec/dataset/{first}", {"from": second, "measures": COUNT}, status=400)
    assert f"cycle: {first} from {second} from {first}" in reply["message"]
    assert service.call("GET", f"/spec/dataset/{first}")["from"] == specs["event"]


def test_a_derived_dataset_cannot_be_sent_rows(service, specs):
    derived = service.derive(specs["event"], measures=COUNT)
    assert "never both" in service.send(derived, [{"n": 1}], "dataset", status=400)["message"]
    assert "never both" in service.upload(derived, "n\n1\n", "dataset", status=400)["message"]


@pytest.mark.parametrize("loaded", [False, True])
def test_a_dataset_that_holds_sent_rows_cannot_be_given_a_source(service, specs, loaded):
    sent = register_dataset(service, {"school": "string", "n": "integer"}, ["school"], ["sum"], ["grade"])
    pid = service.send(sent, [{"school": "a", "n": 1}], "dataset")["pid"]
    if loaded:
        service.run(sent)
    assert "never both" in add_pipeline(service, specs["event"], sent, status=400)
    derivation = {"from": specs["event"], "measures": COUNT}
    assert "never both" in service.call("PUT", f"/spec/dataset/{sent}", derivation, status=400)["message"]
    assert "ready-made" in service.call("POST", f"/spec/dataset/{sent}/verify", status=400)["message"]
    service.call("DELETE", f"/ingestion/files/{pid}")
    add_pipeline(service, specs["event"], sent)


def test_a_spec_goes_only_once_nothing_needs_it_and_its_data_is_given_up(service, programme):
    pid = service.load(programme.marks, "school,present\na,1\n")["pid"]
    named = {"dataset": programme.totals, "event": programme.marks, "dimension": programme.schools}
    for kind in ("event", "dimension"):
        reply = service.call("DELETE", f"/spec/{kind}/{named[kind]}", status=409, drop_data=True)
        assert programme.totals in reply["message"]
    for kind, name in named.items():
        assert "drop_data=true" in service.call("DELETE", f"/spec/{kind}/{name}", status=409)["message"]
        service.call("DELETE", f"/spec/{kind}/{name}", drop_data=True)
        assert service.sql("SELECT to_regclass($1)", f"ingestion.{name}") == [(None,)]
    assert service.entry(pid)["file_status"] == "Deleted"
    service.call("POST", "/spec/event", {"event_name": programme.marks, "schema": schema(other="string")})
    assert service.run(programme.marks)["files"] == 0


def test_a_waiting_file_or_a_view_keeps_a_spec_from_being_deleted(service):
    waited_for, viewed = (service.register(schema(n="integer")) for _ in range(2))
    service.send(waited_for, [{"n": 1}])
    service.call("DELETE", f"/spec/event/{waited_for}", status=409)
    service.sql(f"CREATE VIEW {viewed}_view AS TABLE ingestion.{viewed}")
    assert f"{viewed}_view" in service.call("DELETE", f"/spec/event/{viewed}", status=409)["message"]
