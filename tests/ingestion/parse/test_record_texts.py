"""Text in a JSON file is read as a cell is. In a JSON request it is not."""

import json

import pytest

from tests.harness import schema
from tests.ingestion.validated import refusal, validated

FEES = schema(day="date", fee="number", seats="integer", paid="boolean", code="string")
RECORDS = [
    {"day": "04/05/2024", "fee": "Rs. 1,200.25", "seats": "४०", "paid": "Y", "code": " 007 "},
    {"day": "19/05/2024", "fee": 1.125, "seats": "", "paid": False, "code": "85%"},
    {"day": 45619, "fee": "2.125", "seats": 3},
    {"day": "2024-05-20", "fee": "free"},
]


@pytest.mark.parametrize(
    ("file_name", "text"), [("a.json", json.dumps(RECORDS)), ("a.jsonl", "\n".join(map(json.dumps, RECORDS)))]
)
def test_a_json_file_gets_the_reading_of_cells(file_name, text):
    result = validated(FEES, text, file_name=file_name)
    assert result.rows == [
        ("2024-05-04", "1200.25", 40, True, " 007 "),
        ("2024-05-19", "1.125", None, False, "85%"),
        ("2024-11-23", "2.125", 3, None, None),
    ]
    assert [(error["row"], error["value"]) for error in result.errors] == [(4, "free")]


def test_a_json_file_asks_as_a_csv_file_does():
    assert "could be 4 May 2024 or 5 April 2024" in refusal(FEES, '[{"day": "04/05/2024"}]', file_name="a.json")


def test_stored_requests_stay_strictly_typed(service):
    name = service.register(schema(["id"], id="integer", seats="integer"), key=["id"])
    records = [{"id": 1, "seats": 5}, {"id": 2, "seats": "6"}]
    pid = service.call("POST", "/ingestion/event", {"event_name": name, "event": records})["pid"]
    service.run(name)
    for _ in range(2):
        pid = service.call("POST", f"/ingestion/files/{pid}/reingest", {"all_requests": True, "force": True})["pid"]
        service.run(name)
        assert service.entry(pid)["file_status"] == "Archived"
        assert service.rows(name, "id, seats") == [(1, 5)]
