"""Narrowing a field's type, and changing the key, of a spec that holds data."""

from datetime import date
from decimal import Decimal

import pytest

from tests.harness import schema, unique
from tests.transformer.schema.test_field_changes import reingest, rejected_rows, revise, waiting

VISITS = schema(school="string", day="integer", n="integer")


@pytest.mark.parametrize(
    ("old", "new", "read", "cells", "values"),
    [
        ("string", "date", {}, ["03/02/2024", "25/02/2024"], [date(2024, 2, 3), date(2024, 2, 25)]),
        ("string", "date", {"date_format": "%m/%d/%Y"}, ["03/02/2024"] * 2, [date(2024, 3, 2)] * 2),
        ("string", "number", {"decimal": ",", "null_values": ["NA"]}, ['"1.234,5"', "NA"], [Decimal("1234.5"), None]),
        ("string", "boolean", {"map": {"v": {"haan": True}}}, ["haan", "no"], [True, False]),
        ("number", "integer", {}, ["12.0", "7"], [12, 7]),
        ("date-time", "date", {"timezone": "Asia/Kolkata"}, ["2024-01-31T18:30:00Z"] * 2, [date(2024, 2, 1)] * 2),
        ({}, "integer", {}, ["5", "6"], [5, 6]),
    ],
)
def test_stored_replaced_and_waiting_values_are_converted_alike(service, old, new, read, cells, values):
    event = service.register(schema(id="integer", v=old), key=["id"])
    service.load(event, f"id,v\n1,{cells[0]}\n2,{cells[1]}\n")
    replacing = service.load(event, f"id,v\n1,{cells[1]}\n")["pid"]
    waiting(service, event, f"id,v\n3,{cells[0]}\n")
    view = unique("view")
    service.sql(f"CREATE VIEW {view} AS SELECT id, v FROM events.{event}")

    revise(service, event, schema=schema(id="integer", v=new), read=read)
    service.run(event)
    service.call("DELETE", f"/ingestion/files/{replacing}")
    assert service.sql(f"SELECT * FROM {view} ORDER BY id") == [(1, values[0]), (2, values[1]), (3, values[0])]


@pytest.mark.parametrize(
    ("old", "new", "stored", "later", "cause"),
    [
        ("string", "date", "soon", "2024-01-01", "such as 'soon'"),
        ("string", "date", "03/02/2024", "04/02/2024", "date_format"),
        ("string", "integer", "1", "two", "A waiting file"),
        ("number", "integer", "1.5", "2", "'1.5'"),
        ("date-time", "date", "2024-01-01T09:30:00Z", "2024-01-01T00:00:00Z", "09:30"),
    ],
)
def test_a_value_that_would_be_lost_or_guessed_at_stops_the_change(service, old, new, stored, later, cause):
    event = service.register(schema(v=old))
    service.load(event, f"v\n{stored}\n")
    waiting(service, event, f"v\n{later}\n")
    assert cause in revise(service, event, schema=schema(v=new), status=409)["message"]
    assert service.call("GET", f"/spec/event/{event}")["version"] == 1


def test_an_undo_is_refused_if_the_file_that_it_would_bring_back_no_longer_fits(service):
    event = service.register(schema(v="string"))
    first = service.load(event, "v\nmany\n")["pid"]
    second = service.load(event, "v\n5\n", replaces=first)["pid"]
    revise(service, event, schema=schema(v="integer"))
    assert "'many'" in service.call("DELETE", f"/ingestion/files/{second}", status=409)["message"]
    assert service.rows(event, "v") == [(5,)]


def test_rejected_rows_and_re_ingested_files_are_read_under_the_narrower_type(service):
    event = service.register(schema(day="string", n="integer"))
    pid = service.load(event, "day,n\n25/02/2024,1\n03/02/2024,x\n")["pid"]
    again = service.load(event, "day,n\n04/03/2024,3\n")["pid"]
    revise(service, event, schema=schema(day="date", n="integer"))
    expected = [(1, date(2024, 2, 25)), (3, date(2024, 3, 4))]
    correction = service.load(event, rejected_rows(service, pid).replace(",x,", ",2,"))
    assert correction["error_code"] == "ambiguous_date"
    assert reingest(service, event, again)["error_code"] == "ambiguous_date"
    assert service.rows(event, "n, day") == expected
    assert reingest(service, event, correction["pid"], date_format="%d/%m/%Y")["error"] is None
    assert service.rows(event, "n, day")[1] == (2, date(2024, 2, 3))


def test_narrowing_a_key_may_not_merge_rows_unasked(service):
    event = service.register(schema(id="string", n="integer"), key=["id"])
    service.load(event, "id,n\n07,1\n7,2\n")
    record = schema(id="integer", n="integer")
    assert "2 rows have id 7" in revise(service, event, schema=record, status=409)["message"]
    revise(service, event, schema=record, deduplicate=True)
    assert service.rows(event, "id, n") == [(7, 2)]


def test_a_new_key_needs_unique_rows_or_leave_to_keep_the_earlier_ones_aside(service):
    event = service.register(VISITS, append_only=False)
    totals = service.derive(event, measures={"total": {"sum": "n"}})
    service.load(event, "school,day,n\na,1,1\na,1,2\nb,1,10\n")
    later = service.load(event, "school,day,n\na,1,4\n", force=True)["pid"]

    message = revise(service, event, schema=VISITS, key=["school", "day"], status=409)["message"]
    assert "3 rows have school a, day 1" in message
    assert service.rows(totals, "total") == [(17,)]
    [note] = revise(service, event, schema=VISITS, key=["school", "day"], deduplicate=True)["notes"]
    assert note.endswith(": 2.")
    assert service.rows(totals, "total") == [(14,)]

    service.call("DELETE", f"/ingestion/files/{later}")
    service.load(event, "school,day,n\nb,1,20\n")
    assert service.rows(event, "school, n") == [("a", 2), ("b", 20)]
    assert service.rows(totals, "total") == [(22,)]


def test_a_wider_key_asks_before_it_brings_back_the_rows_that_the_narrow_one_replaced(service):
    event = service.register(VISITS, key=["school"])
    service.load(event, "school,day,n\na,1,1\na,2,2\na,2,3\n")
    service.load(event, "school,day,n\na,3,4\n")
    wider = {"schema": VISITS, "key": ["school", "day"]}
    asked = revise(service, event, **wider, status=409)
    files = {"visits": {"event_name": event, **wider}}
    tried = service.call("POST", "/apply", {"files": files, "dry_run": True}, status=409)
    assert "(2) would count again" in asked["message"]
    assert (tried["choices"], service.rows(event, "day, n")) == (asked["choices"], [(3, 4)])

    service.call("POST", "/apply", {"files": files, "dry_run": True, "restore_replaced": True})
    [note] = revise(service, event, **wider, **asked["choices"][0]["options"])["notes"]
    assert "count again" in note
    assert service.rows(event, "day, n") == [(1, 1), (2, 3), (3, 4)]


def test_a_key_that_both_merges_and_brings_back_rows_asks_about_each(service):
    event = service.register(VISITS, key=["school"])
    service.load(event, "school,day,n\na,1,1\na,2,2\nb,2,4\n")
    options = {}
    for _ in range(2):
        options = revise(service, event, schema=VISITS, key=["day"], status=409, **options)["choices"][0]["options"]
    revise(service, event, schema=VISITS, key=["day"], **options)
    assert service.rows(event, "day, n") == [(1, 1), (2, 4)]


@pytest.mark.parametrize(("stored", "later", "cause"), [("a,,1", "b,1,1", "no value"), ("a,1,1", "b,,1", "waiting")])
def test_a_field_that_some_row_lacks_cannot_join_the_key(service, stored, later, cause):
    event = service.register(VISITS)
    service.load(event, f"school,day,n\n{stored}\n")
    waiting(service, event, f"school,day,n\n{later}\n")
    assert cause in revise(service, event, schema=VISITS, key=["day"], status=409)["message"]


def test_a_key_is_removed_only_if_no_replaced_row_would_count_unasked(service):
    rows = "school,day,n\n" + "".join(f"s{number},1,1\n" for number in range(10))
    event = service.register(VISITS, key=["school"])
    service.load(event, rows)
    revise(service, event, schema=VISITS, key=[])
    assert service.load(event, rows + "\n")["error_code"] == "repeats_earlier_file"

    revise(service, event, schema=VISITS, key=["school"])
    service.load(event, "school,day,n\ns1,1,2\n")
    assert "append_only" in revise(service, event, schema=VISITS, key=[], status=409)["message"]
    revise(service, event, schema=VISITS, key=[], append_only=True)
    assert service.sql(f"SELECT count(*) FROM ingestion.{event}") == [(11,)]


def test_a_dimension_with_no_key_holds_each_row_once_after_a_drop(service):
    dimension = service.register(VISITS, "dimension")
    service.load(dimension, "school,day,n\na,1,1\na,1,2\n", "dimension")
    revise(service, dimension, "dimension", schema=schema(school="string", day="integer"), dropped=["n"])
    assert service.rows(dimension, "school, day") == [("a", 1)]
