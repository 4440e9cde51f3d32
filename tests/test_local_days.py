"""A time belongs to its day where it happened: in datasets, queries, files and schedules."""

import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from pydantic import ValidationError

from cubemill.core.settings import Settings
from tests.harness import schema
from tests.transformer import oracle

INDIA = {"timezone": "Asia/Kolkata"}
COUNT = {"n": {"count": "*"}}
BY_DAY = {"group_by": [{"day": "at"}], "measures": COUNT}
MORNING = "at\n2025-04-01T05:00:00+05:30\n"


def days(service, dataset):
    assert service.call("POST", f"/spec/dataset/{dataset}/verify")["ok"]
    return service.rows(dataset, "day::text, n")


def test_a_dataset_has_its_own_zone_or_follows_its_source(service):
    event = service.register(schema(at="date-time"), read=INDIA)
    following = service.derive(event, **BY_DAY)
    own = service.derive(event, **BY_DAY, timezone="UTC")
    indirect = service.derive(service.derive(event, group_by=["at"], measures=COUNT), **BY_DAY)
    service.load(event, "at\n2025-04-01 05:00\n")
    assert days(service, following) == days(service, indirect) == [("2025-04-01", 1)]
    assert days(service, own) == [("2025-03-31", 1)]
    assert service.call("GET", f"/spec/dataset/{following}")["timezone"] == "Asia/Kolkata"

    document = {"schema": schema(at="date-time"), "read": {"timezone": "America/Lima"}}
    service.call("PUT", f"/spec/event/{event}", document)
    service.load(event, "at\n2025-03-31 23:00\n")
    assert days(service, following) == days(service, indirect) == [("2025-03-31", 2)]
    assert days(service, own) == [("2025-03-31", 1), ("2025-04-01", 1)]


def test_grouping_times_with_no_zone_asks_for_one(service):
    event = service.register(schema(at="date-time", on="date"))
    document = {"dataset_name": f"{event}_days", "from": event, **BY_DAY}
    assert "Give the dataset a timezone" in service.call("POST", "/spec/dataset", document, status=400)["message"]
    assert "unknown" in service.call("POST", "/spec/dataset", document | {"timezone": "IST"}, status=400)["message"]
    misplaced = {"schema": schema(at="date-time"), **INDIA}
    assert "under read" in service.call("PUT", f"/spec/event/{event}", misplaced, status=400)["message"]
    service.derive(event, group_by=[{"month": "on"}], measures=COUNT)  # a date has no zone


@pytest.mark.parametrize(
    ("timezone", "day"),
    [
        ("Asia/Kolkata", "2025-04-01"),
        ("CET", "2025-07-01"),  # also the abbreviation for its winter time
        ("America/Santiago", "2024-04-06"),  # its last hour comes twice
        ("America/Santiago", "2024-09-08"),  # it begins at 01:00
    ],
)
def test_a_date_in_a_filter_is_the_whole_local_day(service, timezone, day):
    event = service.register(schema(at="date-time"), read={"timezone": timezone})
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
    marks = [start + timedelta(minutes=30 * step) for step in range(3 * 48)]
    times = [(mark - timedelta(microseconds=early)).isoformat() for mark in marks for early in (0, 1)]
    tests = [(operator, value) for operator in oracle.TESTS for value in (day, f"{day}T12:00:00")]
    tests.append(("in", [day, times[0]]))
    measures = {f"m{index}": {"count": "*", "where": {"at": dict([test])}} for index, test in enumerate(tests)}
    definition = {"group_by": [{"day": "at"}], "measures": measures}
    dataset = service.derive(event, **definition)
    service.send(event, [{"at": time} for time in times])
    service.run(event)

    rows = [{"at": time} for time in times]
    expected = oracle.dataset_of({"from": "e", "timezone": timezone, **definition}, {"e": rows}, {"e": ["at"]})
    assert service.call("POST", "/query", {"name": dataset, "sort": [{"column": "day"}]})["rows"] == expected
    assert service.call("POST", f"/spec/dataset/{dataset}/verify")["ok"]
    for operator, value in tests:
        where = [{"column": "at", "operator": operator, "value": value}]
        found = service.call("POST", "/query", {"name": event, "where": where, "limit": 1000})["rows"]
        wanted = [time for time in times if oracle.holds(time, operator, value, ZoneInfo(timezone))]
        assert len(found) == len(wanted), (operator, value)


def test_the_setting_is_the_default_everywhere_and_a_dataset_keeps_the_one_that_it_had(start_service):
    service = start_service(**INDIA)
    event = service.register(schema(at="date-time"), schedule="0 19 * * *")
    dataset = service.derive(event, **BY_DAY)
    first = service.load(event, "at\n2025-04-01 05:00\n")
    assert service.rows(event, "at") == [(datetime(2025, 3, 31, 23, 30, tzinfo=UTC),)]
    assert service.call("POST", "/query", {"name": event, "where": [{"column": "at", "value": "2025-04-01"}]})["rows"]

    service.call("POST", "/spec/schedule", {"pipeline_name": f"{dataset}_pipeline", "scheduled_at": "0 7 * * *"})
    assert [each["timezone"] for each in service.call("GET", "/spec/schedule")["schedules"]] == ["Asia/Kolkata"] * 2
    assert service.call("POST", "/data_sources", {"name": "portal"})["timezone"] == "Asia/Kolkata"

    service.sql("UPDATE ingestion.file_tracker SET created_at = '2025-01-02 20:00Z' WHERE pid = $1", first["pid"])
    assert "sent on 3 January" in service.load(event, MORNING)["error"]
    service.stop()

    service = start_service(timezone="America/Lima")
    service.call("PUT", f"/spec/dataset/{dataset}", {**BY_DAY, "where": {"at": {"!=": None}}})
    service.load(event, "at\n2025-04-01T06:00:00+05:30\n")
    assert days(service, dataset) == [("2025-04-01", 2)]


def test_an_unknown_zone_is_no_setting():
    with pytest.raises(ValidationError, match="use a name such as Asia/Kolkata"):
        Settings(timezone="India")


def test_times_that_no_export_could_hold_are_rejected(service):
    event = service.register(schema(at="date-time"), read=INDIA)
    datasets = [service.derive(event, **BY_DAY, timezone=zone) for zone in ("Asia/Kolkata", "America/Lima")]
    outside = ["0001-01-01T00:00:00+05:30", "0001-01-01T05:29:59+05:30", "9999-12-31T23:00:00-01:00"]
    inside = ["0001-01-01T00:00:00Z", "0001-01-01T05:30:00+05:30", "9999-12-31T23:59:59.999999Z"]
    reply = service.send(event, [{"at": time} for time in outside + inside] + [{}])
    assert ["years 1 to 9999" in error["message"] for error in reply["errors"]] == [True] * 3
    entry = service.load(event, "\n".join(["at", *outside, "0001-01-01 00:00", *inside]), force=True)
    assert (entry["processed_data_count"], entry["error_data_count"]) == (3, 4)

    for dataset in datasets:
        assert days(service, dataset) == [("0001-01-01", 4), ("9999-12-31", 2), (None, 1)]
    for name, row_count in ((event, 7), *((dataset, 3) for dataset in datasets)):
        export = service.http.post("/query?format=parquet", json={"name": name})
        assert pl.read_parquet(io.BytesIO(export.content)).height == row_count


def test_such_times_that_an_earlier_version_stored_are_exported(service):
    event = service.register(schema(at="date-time"))
    service.sql(f"INSERT INTO ingestion.{event} VALUES ('0001-01-01 00:00+05:30', 0, 1), ('9999-12-31 23:00-01', 0, 1)")
    body = {"name": event, "sort": [{"column": "at"}]}
    text = service.http.post("/query?format=csv", json=body).text
    assert text.split()[1:] == ["0000-12-31T18:30:00+00:00", "+10000-01-01T00:00:00+00:00"]
    export = service.http.post("/query?format=parquet", json=body)
    assert pl.read_parquet(io.BytesIO(export.content))["at"].dt.year().to_list() == [0, 10000]
