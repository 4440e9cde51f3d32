"""The views in `events`, `dimensions` and `datasets`, and the comments that descriptions become."""

import asyncio

import pytest

from cubemill.store.db.pool import open_database
from tests.harness import Service, schema, sql, unique
from tests.store.db.test_deployments import name_in
from tests.transformer.schema.test_versions import revise


def columns(service, relation):
    query = """SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
               WHERE attrelid = $1::text::regclass AND attnum > 0 ORDER BY attnum"""
    return service.sql(query, relation)


def names(service, relation):
    return [name for name, _ in columns(service, relation)]


def comments(service, relation):
    """By the column's number, which is 0 for the table or view itself."""
    query = "SELECT objsubid, description FROM pg_description WHERE objoid = $1::text::regclass"
    return dict(service.sql(query, relation))


async def migrate_as(url):
    async with open_database(url):
        pass


def test_each_kind_has_a_view_of_its_declared_columns(service, programme):
    service.load(programme.marks, "school,present\na,1\n")
    dimension = service.register(schema(**{"School %": "number", "order": "date-time"}), "dimension")
    assert service.sql(f"TABLE events.{programme.marks}") == [("a", 1)]
    assert service.sql(f"TABLE datasets.{programme.totals}") == [("north", 1)]
    assert names(service, f"dimensions.{dimension}") == ["school_pct", "order"]


def test_a_view_follows_new_and_widened_fields_with_its_grants_and_the_views_on_it(service):
    event, reader = service.register(schema(grade="integer", n="integer")), unique("reader")
    tops = service.derive(event, group_by=["grade"], measures={"top": {"max": "n"}})
    service.load(event, "grade,n\n1,1\n")
    readable = [f"events.{event}", f"datasets.{tops}", f"{event}_joined", f"{event}_count"]
    for statement in (
        f"CREATE VIEW {event}_joined AS SELECT grade, n, top FROM events.{event} JOIN datasets.{tops} USING (grade)",
        f"CREATE MATERIALIZED VIEW {event}_count AS SELECT count(*) FROM events.{event}",
        f"CREATE ROLE {reader}",
        f"GRANT SELECT ON {', '.join(readable)} TO {reader}",
    ):
        service.sql(statement)
    revise(service, event, schema=schema(note="string", grade="integer", n="integer"))
    assert names(service, f"events.{event}") == ["grade", "n", "note"]
    revise(service, event, schema=schema(note="string", grade="string", n="number"))
    assert service.sql(f"TABLE events.{event}") == [(None, "1", 1)]
    assert service.sql(f"TABLE {event}_joined") == [("1", 1, 1)]
    assert service.sql(f"TABLE {event}_count") == [(1,)]
    granted = "SELECT bool_and(has_table_privilege($1, name, 'SELECT')) FROM unnest($2::text[]) AS name"
    assert service.sql(granted, reader, readable) == [(True,)]


def test_a_view_loses_a_measure_unless_a_users_view_reads_it(service):
    event, reader = service.register(schema(n="integer")), unique("reader")
    measures = {"low": {"min": "n"}, "top": {"max": "n"}, "total": {"sum": "n"}}
    dataset = service.derive(event, measures=measures)
    service.load(event, "n\n1\n2\n")
    service.sql(f"CREATE VIEW {dataset}_top AS SELECT top FROM datasets.{dataset}")
    service.sql(f"CREATE ROLE {reader}")
    service.sql(f"GRANT SELECT (low, total) ON datasets.{dataset} TO {reader}")
    del measures["low"]
    revise(service, dataset, "dataset", measures=measures)
    assert service.sql(f"TABLE datasets.{dataset}") == [(2, 3)]
    assert service.sql(f"SELECT has_column_privilege($1, 'datasets.{dataset}', 'total', 'SELECT')", reader) == [(True,)]
    del measures["top"]
    assert f"{dataset}_top" in revise(service, dataset, "dataset", 409, measures=measures)["message"]
    assert service.sql(f"TABLE {dataset}_top") == [(2,)]


def test_a_view_goes_with_its_spec_unless_a_users_view_reads_it(service):
    event = service.register(schema(n="integer"))
    service.sql(f"CREATE VIEW {event}_mine AS TABLE events.{event}")
    assert f"{event}_mine" in service.call("DELETE", f"/spec/event/{event}", status=409)["message"]
    service.sql(f"DROP VIEW {event}_mine")
    service.call("DELETE", f"/spec/event/{event}")
    assert service.sql("SELECT to_regclass($1)", f"events.{event}") == [(None,)]


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_what_cubemill_did_not_make_is_never_touched(service, kind):
    service.register(schema(n="integer"))  # so that the schema exists
    name = unique()
    service.sql(f"CREATE {kind} events.{name} AS SELECT 7 AS n")
    described = schema(n="integer") | {"description": "Ours"}
    [note] = service.call("POST", "/spec/event", {"event_name": name, "schema": described})["notes"]
    assert f"events.{name} exists and Cubemill did not make it" in note
    assert revise(service, name, schema=schema(n="number", m="integer"), description="Still ours")["notes"] == [note]
    service.call("DELETE", f"/spec/event/{name}")
    assert service.sql(f"TABLE events.{name}") == [(7,)]
    assert comments(service, f"events.{name}") == {}


def test_a_view_that_a_user_has_replaced_is_hers(service):
    event = service.register(schema(n="integer"))
    service.sql(f"CREATE OR REPLACE VIEW events.{event} AS SELECT n FROM ingestion.{event} WHERE n > 0")
    revise(service, event, schema=schema(n="integer", m="integer"))
    assert names(service, f"events.{event}") == ["n"]


def test_descriptions_become_comments_as_they_are_written(service):
    text = "Pupils' %s $1 \\'; DROP TABLE x; -- उपस्थिति"
    record = schema(a={"type": "integer", "description": text}, b={"$ref": "#/$defs/code"}, c="string")
    record |= {"description": "A\0 day", "$defs": {"code": {"type": "string", "description": "A code"}}}
    event = service.register(record)
    dataset = service.derive(event, measures={"n": {"count": "*"}}, description=text)
    for relation in (f"ingestion.{event}", f"events.{event}"):
        assert comments(service, relation) == {0: "A day", 1: text, 2: "A code"}
    assert comments(service, f"datasets.{dataset}") == comments(service, f"ingestion.{dataset}") == {0: text}

    service.sql(f"COMMENT ON COLUMN ingestion.{event}.c IS 'Mine'")
    revise(service, event, schema=schema(a={"type": "number", "description": text}, b="string", c="string"))
    assert comments(service, f"events.{event}") == {1: text}
    assert comments(service, f"ingestion.{event}") == {1: text, 3: "Mine"}


def test_view_types_change_the_view_alone(service):
    record = schema(week="integer", name="string")
    event = service.register(record, view_types={"week": "integer"})
    assert columns(service, f"events.{event}")[0] == ("week", "integer")
    assert columns(service, f"ingestion.{event}")[0] == ("week", "bigint")
    refusal = revise(service, event, schema=record, view_types={"name": "integer"}, status=400)
    assert "no integer or number column" in refusal["message"]
    assert "round" in revise(service, event, schema=schema(week="number", name="string"), status=400)["message"]
    revise(service, event, schema=record, view_types={})
    assert columns(service, f"events.{event}")[0] == ("week", "bigint")


def test_a_role_that_may_not_create_schemas_runs_cubemill_and_gets_its_views_later(database_url, tmp_path):
    role, database = unique("role"), name_in(database_url)
    sql(database_url, f"CREATE ROLE {role}")
    sql(database_url, f"GRANT CREATE ON DATABASE {database} TO {role}")
    asyncio.run(migrate_as(f"{database_url}&role={role}"))
    sql(database_url, f"REVOKE CREATE ON DATABASE {database} FROM {role}")
    sql(database_url, "CREATE SCHEMA dimensions")  # another program's, closed to the role
    with Service(tmp_path, database_url=f"{database_url}&role={role}") as service:
        for kind in ("event", "dimension"):
            reply = service.call("POST", f"/spec/{kind}", {f"{kind}_name": kind, "schema": schema(n="integer")})
            assert f"may not create the view {kind}s.{kind}" in reply["notes"][0]
        revise(service, "event", schema=schema(n="number"))
        service.call("DELETE", "/spec/dimension/dimension")
        service.load("event", "n\n1.5\n")
    sql(database_url, f"GRANT CREATE ON DATABASE {database} TO {role}")
    with Service(tmp_path, database_url=f"{database_url}&role={role}") as service:
        assert service.sql("TABLE events.event") == [(1.5,)]
