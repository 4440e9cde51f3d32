"""New versions of specs, and what survives them."""

import pytest

from tests.harness import schema, unique


def revise(service, name, kind="event", status=200, **document):
    return service.call("PUT", f"/spec/{kind}/{name}", document, status=status)


def test_only_a_change_makes_a_version_and_it_keeps_its_comment(service):
    event = service.register(schema(n="integer"))
    assert revise(service, event, schema=schema(n="integer"), comment="the same")["version"] == 1
    assert revise(service, event, schema=schema(n="number"), comment="halves")["version"] == 2
    versions = service.call("GET", f"/spec/event/{event}")["versions"]
    assert [(each["version"], each["comment"]) for each in versions] == [(1, None), (2, "halves")]


def test_a_version_keeps_the_key_reading_options_and_schedule_unless_it_states_them(service):
    kept = {"key": ["id"], "read": {"delimiter": ";"}, "schedule": "0 3 * * *"}
    event = service.register(schema(id="integer"), **kept)
    revise(service, event, schema=schema(id="integer", n="integer"))
    assert kept.items() <= service.call("GET", f"/spec/event/{event}").items()
    revise(service, event, schema=schema(id="integer", n="integer"), schedule=None)
    assert service.call("GET", f"/spec/event/{event}")["schedule"] is None


@pytest.mark.parametrize(
    ("fields", "key", "cause"),
    [
        ({"id": "number"}, ["id"], "Removing n"),
        ({"id": "number", "n": "date"}, ["id"], "'n' cannot change from numeric to date"),
        ({"id": "string", "n": "number"}, ["id"], "'id' cannot change from numeric to text"),
    ],
)
def test_a_version_that_would_lose_or_reinterpret_rows_is_refused(service, fields, key, cause):
    event = service.register(schema(id="number", n="number"), key=["id"])
    assert cause in revise(service, event, schema=schema(**fields), key=key, status=409)["message"]
    assert service.call("GET", f"/spec/event/{event}")["version"] == 1


def test_a_version_that_would_break_a_dataset_is_refused(service, programme):
    service.load(programme.marks, "school,present\na,1\n")
    hiding = schema(school="string", present="integer", district="string")
    assert programme.totals in revise(service, programme.marks, schema=hiding, status=409)["message"]
    unsummable = schema(school="string", present="string")
    assert programme.totals in revise(service, programme.marks, schema=unsummable, status=400)["message"]
    assert programme.figures() == {"north": 1}


@pytest.mark.parametrize(("kind", "key"), [("event", []), ("event", ["id"]), ("dimension", [])])
def test_rows_of_two_versions_lie_side_by_side_and_a_waiting_file_still_loads(service, kind, key):
    name = service.register(schema(id="integer", n="integer"), kind, key=key)
    service.load(name, "id,n\n1,1\n", kind)
    service.wait_for(service.upload(name, "id,n\n2,2\n", kind)["pid"], "Uploaded")
    service.send(name, [{"id": 3, "n": 3}], kind)
    revise(service, name, kind, schema=schema(note="string", id="string", n="number"))
    service.send(name, [{"id": "04", "n": 4.5, "note": "new"}], kind)
    service.run(name)
    assert service.rows(name, "n, id, note, _version") == [
        (1, "1", None, 1),
        (2, "2", None, 1),
        (3, "3", None, 1),
        (4.5, "04", "new", 2),
    ]


def test_rows_superseded_before_a_version_are_restored_after_it(service):
    event = service.register(schema(id="integer", n="integer"), key=["id"])
    service.load(event, "id,n\n1,1\n")
    pid = service.load(event, "id,n\n1,2\n")["pid"]
    revise(service, event, schema=schema(id="string", n="number", note="string"))
    service.call("DELETE", f"/ingestion/files/{pid}")
    assert service.rows(event, "id, n, _version") == [("1", 1, 1)]


def test_datasets_follow_a_widened_source(service):
    event = service.register(schema(grade="integer", n="integer"), append_only=True)
    tops = service.derive(event, group_by=["grade"], measures={"top": {"max": "n"}, "kinds": {"count_distinct": "n"}})
    above = service.derive(tops, measures={"top": {"max": "top"}})
    service.load(event, "grade,n\n1,1\n")
    revise(service, event, schema=schema(grade="string", n="number"))
    service.load(event, "grade,n\n1,1.5\n1,1.0\nKG,0.5\n")
    assert service.rows(tops, "grade, top, kinds") == [("1", 1.5, 2), ("KG", 0.5, 1)]
    assert service.rows(above, "top") == [(1.5,)]


def test_a_redefined_dataset_keeps_its_source_and_is_filled_again(service, programme):
    service.load(programme.marks, "school,present\na,1\na,3\n")
    revise(service, programme.totals, "dataset", group_by=["school"], measures={"present": {"avg": "present"}})
    assert service.rows(programme.totals, "school, present") == [("a", 2)]


def test_views_and_grants_survive_widening(service):
    event, reader = service.register(schema(n="integer")), unique("reader")
    tops = service.derive(event, measures={"top": {"max": "n"}})
    service.load(event, "n\n1\n")
    readable = [f"ingestion.{event}", f"ingestion.{tops}", f"{event}_inner", f"{event}_kept", f"{event}_outer"]
    for statement in (
        f"CREATE VIEW {event}_inner AS SELECT n, top FROM ingestion.{event}, ingestion.{tops}",
        f"CREATE MATERIALIZED VIEW {event}_kept AS TABLE {event}_inner",
        f"CREATE UNIQUE INDEX ON {event}_kept (n)",
        f"CREATE VIEW {event}_outer AS TABLE {event}_kept",
        f"CREATE ROLE {reader}",
        f"GRANT SELECT ON {', '.join(readable)} TO {reader}",
    ):
        service.sql(statement)
    revise(service, event, schema=schema(n="number"))
    assert service.sql(f"TABLE {event}_outer") == [(1, 1)]
    service.load(event, "n\n2.5\n")
    service.sql(f"REFRESH MATERIALIZED VIEW CONCURRENTLY {event}_kept")
    assert sorted(service.sql(f"TABLE {event}_outer")) == [(1, 2.5), (2.5, 2.5)]
    granted = "SELECT bool_and(has_table_privilege($1, name, 'SELECT')) FROM unnest($2::text[]) AS name"
    assert service.sql(granted, reader, readable) == [(True,)]


def test_a_view_of_every_column_survives_redefinition_unless_it_loses_a_measure(service, programme):
    view, present = f"{programme.totals}_view", programme.definition["measures"]
    service.load(programme.marks, "school,present\na,1\n")
    service.sql(f"CREATE VIEW {view} AS SELECT * FROM ingestion.{programme.totals}")

    def redefine(measures, status=200):
        return revise(service, programme.totals, "dataset", status, **programme.definition | {"measures": measures})

    for measures in ({"n": {"count": "*"}} | present, present):
        redefine(measures)
        assert service.sql(f"SELECT district, present FROM {view}") == [("north", 1)]
    assert view in redefine({"n": {"count": "*"}}, 409)["message"]
    service.load(programme.marks, "school,present\na,2\n")
    assert service.sql(f"SELECT district, present FROM {view}") == [("north", 3)]
