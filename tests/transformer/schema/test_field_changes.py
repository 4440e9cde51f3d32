"""Renaming and dropping the fields of a spec that holds data."""

import csv
import io
from datetime import date

import pytest

from tests.harness import schema, unique
from tests.transformer.cqube_format import add_pipeline, register_dataset

MEALS = schema(["school"], school="string", served="integer", cooked="integer")
RENAMED = schema(["school"], school="string", meals="integer", cooked="integer")
SWAP = {"served": "cooked", "cooked": "served"}


def revise(service, name, kind="event", **document):
    options = {
        option: document.pop(option) for option in ("status", "deduplicate", "restore_replaced") if option in document
    }
    return service.call("PUT", f"/spec/{kind}/{name}", document, **options)


def waiting(service, name, content, **fields):
    return service.wait_for(service.upload(name, content, **fields)["pid"], "Uploaded")["pid"]


def reingest(service, name, pid, **options):
    pid = service.call("POST", f"/ingestion/files/{pid}/reingest", options)["pid"]
    service.run(name)
    return service.entry(pid)


def rejected_rows(service, pid):
    return service.http.get(f"/ingestion/files/{pid}/errors.csv").content.decode("utf-8-sig")


def test_a_renamed_field_keeps_its_values_and_takes_either_name_on_every_way_in(service):
    event = service.register(MEALS, key=["school"], evolve=True)
    service.load(event, "school,served\na,1\n")
    replacing = service.load(event, "school,served\na,2\n")["pid"]
    waiting(service, event, "school,served\nb,3\n")
    service.send(event, [{"school": "c", "served": 4}])

    assert revise(service, event, schema=RENAMED, renamed={"served": "meals"})["changed"]
    assert not revise(service, event, schema=RENAMED, renamed={"served": "meals"})["changed"]
    service.load(event, "School,Served\nd,5\n")
    service.load(event, "school,meals\ne,6\n")
    service.load(event, '[{"school": "f", "served": 7}]', file_name="f.json")
    service.load(event, "school\ng\n", values={"served": 8})
    records = [{"school": "h", "served": 9}, {"school": "i", "served": 1, "meals": 2}]
    assert service.send(event, records)["invalid_record_count"] == 1
    assert "disagree" in service.load(event, "school,served,meals\nj,1,2\n")["error"]
    service.call("DELETE", f"/ingestion/files/{replacing}")

    assert service.rows(event, "school, meals") == list(zip("abcdefgh", [1, 3, 4, 5, 6, 7, 8, 9], strict=True))
    entry = service.call("GET", f"/spec/event/{event}")
    assert (entry["version"], entry["renamed"]) == (2, {"served": "meals"})


@pytest.mark.parametrize("stated", [{}, {"renamed": {"Meals Served": "meals_served"}}])
def test_a_field_that_is_only_spelt_anew_still_takes_its_old_key(service, stated):
    event = service.register(schema(**{"Meals Served": "integer"}), rules=[{"check": '"Meals Served" > 0'}])
    counts = service.derive(event, group_by=["Meals Served"], measures={"n": {"count": "*"}})
    assert revise(service, event, schema=schema(meals_served="integer"), **stated)["changed"]
    assert not revise(service, event, schema=schema(meals_served="integer"), **stated)["changed"]
    service.send(event, [{"Meals Served": 1}, {"meals_served": 1}, {"Meals Served": 0}])
    service.run(event)
    assert service.rows(counts, "meals_served, n") == [(1, 2)]


def test_rules_computed_fields_and_read_options_follow_a_rename(service):
    event = service.register(
        MEALS,
        rules=[{"check": "served <= 100 and school <> 'served'"}],
        computed={"cooked": "served + 1"},
        read={"columns": {"Plates": "served"}, "map": {"served": {"none": 0}}},
    )
    record = schema(school="string", end="integer", made="integer")
    assert revise(service, event, schema=record, renamed={"served": "end", "cooked": "made"})["notes"] == []
    entry = service.call("GET", f"/spec/event/{event}")
    assert entry["rules"] == [{"check": "\"end\" <= 100 and school <> 'served'"}]
    assert service.load(event, "school,Plates\na,none\nb,101\n")["error_data_count"] == 1
    assert service.rows(event, 'school, "end", made') == [("a", 0, 1)]


def test_datasets_and_views_follow_a_rename(service):
    record = schema(school="string", served={"type": "integer", "description": "Plates"})
    event = service.register(record, append_only=True)
    first = service.derive(event, group_by=["school"], where={"served": {">": 0}}, measures={"n": {"sum": "served"}})
    second = service.derive(first, group_by=["school"], measures={"most": {"max": "n"}})
    recipe = register_dataset(service, {"school": "string", "n": "number"}, ["school"], "sum", "served")
    add_pipeline(service, event, recipe)
    service.load(event, "school,served\na,1\na,-5\n")
    view, role = unique("view"), unique("role")
    service.sql(f"CREATE VIEW {view} AS SELECT * FROM events.{event} JOIN datasets.{second} USING (school)")
    service.sql(f"CREATE ROLE {role}")
    service.sql(f"GRANT SELECT (served) ON ingestion.{event}, events.{event} TO {role}")

    record = schema(code="string", meals=record["properties"]["served"])
    revise(service, event, schema=record, renamed={"school": "code", "served": "meals"})
    service.load(event, "code,meals\na,2\n")

    assert service.rows(second, "code, most") == [("a", 3)]
    assert service.rows(recipe, "code, n") == [("a", -2)]
    assert service.sql(f"SELECT served, most FROM {view} ORDER BY 1") == [(-5, 3), (1, 3), (2, 3)]
    for relation in (f"ingestion.{event}", f"events.{event}"):
        assert service.sql(f"SELECT has_column_privilege('{role}', '{relation}', 'meals', 'SELECT')") == [(True,)]
        assert service.sql(f"SELECT col_description('{relation}'::regclass, 2)") == [("Plates",)]


def test_joins_history_and_expressions_over_several_sources_follow_a_rename(service):
    record = schema(school="string", district="string", since="date")
    schools = service.register(record, "dimension", key=["school"], history={"from": "since"})
    service.load(schools, "school,district,since\na,north,\na,south,2024-02-01\n", "dimension")
    meals, pupils = (service.register(schema(school="string", day="date", n="integer")) for _ in range(2))
    report = service.derive(
        [meals, pupils],
        join=[{"dimension": schools, "using": "school", "as_of": "day"}],
        where="district <> 'district'",
        group_by=[f"{schools}.district", {"name": "loud", "value": "upper(district)"}],
        measures={
            "served": {"sum": f"2 * {meals}.n"},
            "typical": {"percentile": [f"{pupils}.n", 0.5], "where": f"{pupils}.n > 0"},
            "rows": {"count": f"{meals}.*"},
            "label": {"formula": "district || '!'"},
        },
    )
    service.load(meals, "school,day,n\na,2024-01-01,1\n")
    service.load(pupils, "school,day,n\na,2024-03-01,7\n")

    record = schema(**{"code": "string", "Home District": "string", "opened": "date"})
    renamed = {"school": "code", "district": "Home District", "since": "opened"}
    revise(service, schools, "dimension", schema=record, renamed=renamed)
    revise(service, meals, schema=schema(school="string", day="date", plates="integer"), renamed={"n": "plates"})
    one_sided = {"schema": schema(school="string", on="date", n="integer"), "renamed": {"day": "on"}}
    assert "one cubemill apply" in revise(service, pupils, **one_sided, status=409)["message"]

    service.load(meals, "school,day,plates\na,2024-03-01,3\n")
    service.load(schools, "code,district,opened\na,east,2024-02-15\n", "dimension")
    assert service.rows(report, "home_district, loud, served, typical, label") == [
        ("east", "EAST", 6, 7, "east!"),
        ("north", "NORTH", 2, None, "north!"),
    ]
    assert service.call("POST", f"/spec/dataset/{report}/verify")["ok"]


def test_references_and_expect_follow_a_rename_on_either_side(service):
    schools = service.register(schema(school="string", block="string"), "dimension", key=["school"])
    service.load(schools, "school,block\na,north\nb,south\n", "dimension")
    expect = {"from": schools, "date": "day", "since": "2024-01-01", "until": "2024-01-01"}
    event = service.register(schema(school="string", day="date"), rules=[{"references": schools}], expect=expect)
    view = unique("view")
    service.sql(f"CREATE VIEW {view} AS SELECT block, reported FROM ingestion.{event}_coverage")

    record = schema(code="string", area="string")
    revise(service, schools, "dimension", schema=record, renamed={"school": "code", "block": "area"})
    revise(service, event, schema=schema(udise="string", on="date"), renamed={"school": "udise", "day": "on"})
    revise(service, schools, "dimension", schema=record, key=["area"])

    assert service.load(event, "udise,on\na,2024-01-01\nz,2024-01-01\n")["error_data_count"] == 1
    assert service.send(event, [{"udise": "a", "on": "2024-01-02"}, {"udise": "north"}])["invalid_record_count"] == 1
    assert service.rows(f"{event}_coverage", "code, area, reported") == [("a", "north", True), ("b", "south", False)]
    assert service.sql(f"SELECT * FROM {view} ORDER BY 1") == [("north", True), ("south", False)]


def test_after_a_swap_earlier_files_keep_their_meaning_and_new_ones_have_the_new(service):
    event = service.register(MEALS)
    totals = service.derive(event, measures={"total": {"sum": "served"}})
    loaded = service.load(event, "school,served,cooked\na,1,10\nb,x,20\n")["pid"]
    again = service.load(event, "school,served,cooked\nc,3,30\n")["pid"]
    waiting(service, event, "school,served,cooked\nd,4,40\n")

    revise(service, event, schema=MEALS, renamed=SWAP)
    assert not revise(service, event, schema=MEALS, renamed=SWAP)["changed"]
    service.load(event, "school,cooked,served\ne,5,50\n")
    assert service.load(event, rejected_rows(service, loaded).replace(",x,", ",2,"))["error"] is None
    assert reingest(service, event, again)["error"] is None

    expected = [(school, number, 10 * number) for number, school in enumerate("abcde", start=1)]
    assert service.rows(event, "school, cooked, served") == expected
    assert service.sql(f"SELECT school, cooked, served FROM events.{event} ORDER BY 1") == expected
    assert service.rows(totals, "total") == [(15,)]


def test_a_file_is_followed_through_a_chain_of_names_when_it_comes_back(service):
    event = service.register(schema(a="integer", b="integer"))
    first = service.load(event, "a,b\n1,2\n")["pid"]
    second = service.load(event, "a,b\n3,4\n", replaces=first)["pid"]
    revise(service, event, schema=schema(b="integer", c="integer"), renamed={"a": "b", "b": "c"})
    revise(service, event, schema=schema(b="integer", d="integer"), renamed={"c": "d"})
    revise(service, event, schema=schema(b="integer", d="integer", a="integer"))
    assert service.rows(event, "a, b, d") == [(None, 3, 4)]
    service.call("DELETE", f"/ingestion/files/{second}")
    assert service.rows(event, "a, b, d") == [(None, 1, 2)]


def test_a_rename_that_was_made_before_is_made_again_if_nothing_else_can_be_meant(service):
    event = service.register(schema(a="integer", b="integer"))
    service.load(event, "a,b\n1,2\n")
    revise(service, event, schema=schema(c="integer", a="integer"), renamed={"a": "c", "b": "a"})
    revise(service, event, schema=schema(d="integer", c="integer"), renamed={"a": "c", "c": "d"})
    assert service.rows(event, "d, c") == [(1, 2)]


def test_rejected_rows_from_before_a_rename_are_corrected_once(service):
    event = service.register(MEALS)
    pid = service.load(event, "school,served\n007,x\n008,y\n", map={"served": {"none": 0}})["pid"]
    download = rejected_rows(service, pid)
    service.load(event, download.replace(",x,", ",1,"))
    record = schema(code="string", meals="integer")
    revise(service, event, schema=record, renamed={"school": "code", "served": "meals"}, dropped=["cooked"])

    saved_by_a_spreadsheet = download.replace(",x,", ",1,").replace(",y,", ",none,").replace(",00", ",")
    assert service.load(event, saved_by_a_spreadsheet)["error"] is None
    assert service.rows(event, "code, meals") == [("007", 1), ("008", 0)]
    assert list(csv.DictReader(io.StringIO(rejected_rows(service, pid)))) == []


@pytest.mark.parametrize("renamed", [{"served": "meals"}, SWAP])
def test_rows_that_are_sent_again_under_new_names_are_still_asked_about(service, renamed):
    event = service.register(MEALS)
    rows = "".join(f"s{number},{number},{900 + number}\n" for number in range(10))
    service.load(event, "school,served,cooked\n" + rows)
    header = [renamed.get(field, field) for field in ("school", "served", "cooked")]
    revise(service, event, schema=RENAMED if "meals" in header else MEALS, renamed=renamed)
    assert service.load(event, ",".join(header) + "\n" + rows)["error_code"] == "repeats_earlier_file"


def test_a_dropped_field_goes_from_every_row_and_does_not_come_back(service):
    event = service.register(MEALS, key=["school"], evolve=True)
    service.load(event, "school,served,cooked\na,1,10\n")
    replacing = service.load(event, "school,served,cooked\na,2,20\n")["pid"]
    waiting(service, event, "school,served,cooked\nb,3,30\n")
    record = schema(school="string", served="integer")
    assert "dropped: [cooked]" in revise(service, event, schema=record, status=409)["message"]

    revise(service, event, schema=record, dropped=["cooked"])
    assert not revise(service, event, schema=record, dropped=["cooked"])["changed"]
    assert service.load(event, "school,served,cooked\nc,4,40\n")["version"] == 2
    revise(service, event, schema=MEALS)
    service.call("DELETE", f"/ingestion/files/{replacing}")
    assert service.rows(event, "school, served, cooked") == [("a", 1, None), ("b", 3, None), ("c", 4, None)]


def test_a_waiting_file_that_has_only_dropped_columns_keeps_its_rows(service):
    event = service.register(schema(a="integer", b="integer"))
    waiting(service, event, "b\n1\n2\n")
    revise(service, event, schema=schema(a="integer"), dropped=["b"])
    service.run(event)
    assert service.rows(event, "a") == [(None,), (None,)]


@pytest.mark.parametrize("user", ["key", "rule", "computed", "dataset", "expect", "table's view", "view's view"])
def test_a_field_that_is_used_cannot_be_dropped(service, user):
    schools = service.register(schema(school="string"), "dimension", key=["school"])
    options = {
        "key": {"key": ["day"]},
        "rule": {"rules": [{"check": "day <= current_date"}]},
        "computed": {"computed": {"n": "extract(day from day)"}},
        "expect": {"expect": {"from": schools}},
    }
    event = service.register(schema(school="string", day="date", n="integer"), **options.get(user, {}))
    service.load(event, "school,day\na,2024-01-01\n")
    name = user
    if user == "dataset":
        name = service.derive(event, measures={"last": {"max": "day"}})
    elif "view" in user:
        name = unique("view")
        service.sql(f"CREATE VIEW {name} AS SELECT day FROM {'ingestion' if 'table' in user else 'events'}.{event}")
    reply = revise(service, event, schema=schema(school="string", n="integer"), dropped=["day"], status=409)
    assert name in reply["message"]
    assert service.rows(event, "day") == [(date(2024, 1, 1),)]


@pytest.mark.parametrize(
    ("document", "status", "cause"),
    [
        ({"schema": RENAMED, "renamed": {"served": "mealz"}}, 400, "did you mean 'meals'"),
        ({"schema": RENAMED, "renamed": {"servd": "meals"}}, 409, "renamed: {served: meals}"),
        ({"schema": MEALS, "renamed": {"served": "cooked"}}, 409, "would both be called 'cooked'"),
        ({"schema": MEALS, "dropped": ["cooked"]}, 400, "the schema still has it"),
        ({"schema": MEALS, "dropped": ["coked"]}, 400, "did you mean 'cooked'"),
        ({"schema": RENAMED, "renamed": {"served": "meals"}, "dropped": ["served"]}, 400, "both renamed and dropped"),
    ],
)
def test_a_mistaken_change_is_refused_with_its_cause(service, document, status, cause):
    event = service.register(MEALS)
    assert cause in revise(service, event, **document, status=status)["message"]


def test_a_rename_that_would_make_a_dataset_read_another_column_is_refused(service, programme):
    record = schema(school="string", district="integer")
    reply = revise(service, programme.marks, schema=record, renamed={"present": "district"}, status=409)
    assert programme.totals in reply["message"]


@pytest.mark.parametrize(
    ("versions", "fields"),
    [
        ([({"a": "b"}, "b z"), ({"b": "c"}, "c z")], "c, z"),
        ([({"a": "b"}, "b z"), ({"a": "b", "b": "c"}, "c z")], "c, z"),
        ([({"a": "b"}, "b z"), ({"b": "c", "z": "a"}, "c a")], "c, a"),
        ([({"a": "b"}, "b z"), ({"b": "c", "z": "b"}, "c b")], "c, b"),
    ],
)
def test_rejected_rows_downloaded_before_a_chain_of_renames_fill_the_same_fields(service, versions, fields):
    event = service.register(schema(a="string", z="string", n="integer"))
    pid = service.load(event, "a,z,n\n001,p,1\n002,q,x\n003,r,y\n")["pid"]
    downloaded = rejected_rows(service, pid).replace("002,q,x", "2,q,2")  # a spreadsheet has dropped the zeros
    for renamed, names in versions:
        revise(service, event, schema=schema(**dict.fromkeys(names.split(), "string"), n="integer"), renamed=renamed)
    correction = service.load(event, downloaded)
    service.load(event, rejected_rows(service, correction["pid"]).replace(",y,", ",3,"))
    assert service.rows(event, f"{fields}, n") == [("001", "p", 1), ("002", "q", 2), ("003", "r", 3)]
