import json
from decimal import Decimal

import pytest

from tests.harness import schema, unique

RECORD = schema(["id"], id="string", grade={"type": "integer", "maximum": 12}, share="number", day="date")


def validate(service, name, content, **fields):
    return service.upload(name, content, path="/ingestion/validate", **fields)


def test_dry_run_tells_what_a_load_then_does(service):
    name = service.register(RECORD)
    content = "id,grade,share,extra\n007,1,0.10000000000000000001,x\n,2,,\n" + "a,13,,\n" * 150
    preview = validate(service, name, content)

    assert not service.call("GET", "/ingestion/files", ingestion_name=name)["files"]
    assert preview["rows"] == [{"id": "007", "grade": 1, "share": Decimal("0.10000000000000000001")}]
    assert [(each["column"], each["keyword"], each["count"]) for each in preview["faults"]] == [
        ("grade", "maximum", 150),
        ("id", "required", 1),
    ]
    assert preview["faults"][0]["examples"] == [{"row": row, "value": "13"} for row in range(4, 9)]
    assert len(preview["rejected"]) == 100
    assert preview["rejected"][1] == {
        "row": 4,
        "cells": {"id": "a", "grade": "13", "share": None},
        "surplus": None,
        "faults": [{"column": "grade", "value": "13", "keyword": "maximum", "message": "must be <= 12"}],
    }

    entry = service.load(name, content)
    for part in ("total_data_count", "processed_data_count", "error_data_count", "error", "notes"):
        assert preview[part] == entry[part]
    assert service.call("GET", f"/ingestion/files/{entry['pid']}/faults")["faults"] == preview["faults"]


@pytest.mark.parametrize(
    ("content", "field", "readings"),
    [
        (
            "id;day\na;01/02/2023\n",
            "day",
            {"01/02/2023 is 1 February 2023": "2023-02-01", "01/02/2023 is 2 January 2023": "2023-01-02"},
        ),
        ("id;share\na;1,234\n", "share", {"1,234 is 1234": "1234", "1,234 is 1.234": "1.234"}),
    ],
)
def test_each_choice_settles_an_ambiguity(service, content, field, readings):
    name = service.register(RECORD)
    preview = validate(service, name, content)
    assert preview["error"]
    assert {choice["label"] for choice in preview["choices"]} == readings.keys()
    for choice in preview["choices"]:
        settled = validate(service, name, content, **choice["options"])
        assert (settled["error"], str(settled["rows"][0][field])) == (None, readings[choice["label"]])


def test_failing_file_is_an_answer_but_an_unknown_spec_is_not(service):
    assert "lacks id" in validate(service, service.register(RECORD), "grade\n1\n")["error"]
    validate(service, "no_such_event", "id\na\n", status=404)


def test_a_spec_is_tried_on_a_file_without_being_registered(service):
    school = service.register(schema(["id"], id="string"), "dimension", key=["id"])
    service.load(school, "id\na\nb\n", "dimension")
    spec = {"event_name": unique(), "schema": RECORD, "key": ["id"], "rules": [{"references": school}]}
    tried = validate(service, "", "id,grade\na,1\nb,13\na,2\nz,3\n", spec=spec)

    assert [row["row"] for row in tried["rejected"]] == [3, 5]
    assert tried["repeated_keys"] == [{"key": {"id": "a"}, "rows": [2, 4]}]
    assert (tried["new_row_count"], tried["repeated_key_count"]) == (1, 1)
    service.call("GET", f"/spec/event/{spec['event_name']}", status=404)

    taken = validate(service, "", "id\na\n", spec=spec | {"event_name": school}, status=400)
    assert "already taken" in taken["message"]


def test_a_sender_may_not_try_a_spec_of_its_own(service):
    token = service.call("POST", "/tokens", {"name": unique(), "role": "ingest"})["token"]
    spec = json.dumps({"event_name": unique(), "schema": RECORD})
    with service.client(token) as sender:
        reply = sender.post("/ingestion/validate", data={"spec": spec}, files={"file": ("a.csv", b"id\na\n")})
    assert reply.status_code == 403
