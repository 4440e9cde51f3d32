"""GET /ingestion/overview."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.harness import schema

RECORD = schema(["n"], n="integer")


def overview(service, **query):
    return service.call("GET", "/ingestion/overview", **query)


def test_an_empty_service_has_every_day_and_nothing_else(start_service):
    found = overview(start_service(), days=3)
    assert [(day["files"], day["accepted"], day["rejected"]) for day in found["days"]] == [(0, 0, 0)] * 3
    assert found["backlog"] == {"files": 0, "rows": 0, "oldest": None}
    assert found["failures"] == []


def test_loaded_waiting_failed_and_deleted_files_are_each_counted_as_what_they_are(start_service):
    service = start_service()
    name = service.register(RECORD)
    service.load(name, "n\n1\n2\nx\n")
    deleted = service.load(name, "n\n3\nx\n")
    service.call("DELETE", f"/ingestion/files/{deleted['pid']}")
    failed = service.load(name, "n\n4\nx\ny\n", max_invalid=1)
    waiting = [service.upload(name, text)["pid"] for text in ("n\n5\n", "n\n6\n7\n8\n")]
    for pid in waiting:
        service.wait_for(pid, "Uploaded")

    found = overview(service)

    totals = [sum(day[figure] for day in found["days"]) for figure in ("files", "accepted", "rejected")]
    assert totals == [4, 6, 1 + failed["error_data_count"]]
    backlog = found["backlog"]
    assert (backlog["files"], backlog["rows"], backlog["oldest"]["pid"]) == (2, 4, waiting[0])
    assert [(file["pid"], file["error"]) for file in found["failures"]] == [(failed["pid"], failed["error"])]


def test_days_begin_at_midnight_in_the_zone_that_is_asked_for(start_service):
    service, zone = start_service(), ZoneInfo("Asia/Kolkata")
    name = service.register(RECORD)
    midnight = datetime.combine(datetime.now(zone).date() - timedelta(days=3), time(), zone)
    received = {1: midnight - timedelta(seconds=1), 2: midnight, 3: midnight - timedelta(days=60)}
    for rows, moment in received.items():
        pid = service.load(name, "n\n" + "7\n" * rows)["pid"]
        service.sql("UPDATE ingestion.file_tracker SET created_at = $2 WHERE pid = $1", pid, moment)

    def accepted(**query):
        return {day["day"]: day["accepted"] for day in overview(service, **query)["days"] if day["files"]}

    assert accepted(timezone=zone.key) == {str(received[1].date()): 1, str(midnight.date()): 2}
    assert accepted() == {str(midnight.astimezone(UTC).date()): 3}


@pytest.mark.parametrize(("option", "value"), [("days", 0), ("days", 367), ("days", "x"), ("timezone", "Mars/Base")])
def test_a_wrong_period_is_refused_by_name(service, option, value):
    assert option in service.call("GET", "/ingestion/overview", status=400, **{option: value})["message"]


def test_it_needs_a_token(service):
    with service.client(None) as stranger:
        assert stranger.get("/ingestion/overview").status_code == 401
