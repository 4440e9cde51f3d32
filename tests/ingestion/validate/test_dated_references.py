"""A `references` rule on a dimension with history."""

import pytest

from tests.harness import schema, unique

SCHOOL = schema(school="string", since="date", until="date")
VISIT = schema(school="string", day="date")
# School a was shut for July, b opened in July, and c has always been there.
SCHOOLS = "school,since,until\na,,2025-07-01\na,2025-08-01,\nb,2025-07-01,\nb,2025-07-20,\nc,,\n"
KNOWN = [
    ("a", "2025-06-30"),
    ("a", "2025-08-01"),
    ("b", "2025-07-01"),
    ("b", "2025-07-25"),
    ("b", None),
    ("c", "1999-01-01"),
]
UNKNOWN = [("a", "2025-07-01"), ("a", "2025-07-31"), ("b", "2025-06-30"), ("z", "2025-07-01"), ("z", None)]
CONTENT = "school,day\n" + "".join(f"{school},{day or ''}\n" for school, day in UNKNOWN + KNOWN)


@pytest.fixture(scope="module")
def school(service):
    name = service.register(SCHOOL, "dimension", key="school", history={"from": "since", "to": "until"})
    service.load(name, SCHOOLS, "dimension")
    return name


def test_the_key_must_hold_on_the_rows_date_on_every_way_in(service, school):
    event = service.register(VISIT, rules=[{"references": school}])
    assert service.upload(event, CONTENT, path="/ingestion/validate")["error_data_count"] == len(UNKNOWN)
    errors = service.errors(service.load(event, CONTENT)["pid"])
    assert [error["row"] - 2 for error in errors] == list(range(len(UNKNOWN)))
    assert (errors[0]["value"], errors[0]["message"]) == (
        "a, 2025-07-01",
        f"must be in the dimension '{school}' on its day",
    )

    records = [{"school": code, "day": day} if day else {"school": code} for code, day in UNKNOWN + KNOWN]
    paths = [error["instancePath"] for error in service.send(event, records)["errors"]]
    assert paths == [f"/event/{index}" for index in range(len(UNKNOWN))]


@pytest.mark.parametrize(("given", "count"), [({}, 5), ({"as_of": "latest"}, 2)])
def test_a_new_rule_counts_the_stored_rows_as_it_would_reject_them(service, school, given, count):
    event = service.register(VISIT)
    service.load(event, CONTENT)
    document = {"schema": VISIT, "rules": [{"references": school, **given}]}
    [note] = service.call("PUT", f"/spec/event/{event}", document)["notes"]
    assert f": {count}. They are kept" in note
    assert service.upload(event, CONTENT, path="/ingestion/validate", force=True)["error_data_count"] == count


def test_a_time_counts_as_its_local_day(service, school):
    record = schema(school="string", at="date-time")
    event = service.register(record, rules=[{"references": school}], read={"timezone": "Asia/Kolkata"})
    records = [{"school": "b", "at": at} for at in ("2025-06-30T18:29:00Z", "2025-06-30T18:30:00Z")]
    assert [error["instancePath"] for error in service.send(event, records)["errors"]] == ["/event/0"]


def test_of_several_dates_the_rule_names_one_which_follows_a_rename(service, school):
    record = schema(school="string", day="date", paid="date")
    document = {"event_name": unique(), "schema": record, "rules": [{"references": school}]}
    assert "as_of" in service.call("POST", "/spec/event", document, status=400)["message"]
    for rule in ({"references": school, "as_of": "school"}, {"check": "true", "as_of": "day"}):
        service.call("POST", "/spec/event", document | {"rules": [rule]}, status=400)

    event = service.register(record, rules=[{"references": school, "as_of": "day"}])
    path = f"/spec/event/{event}"
    service.call("PUT", path, {"schema": schema(school="string", paid="date"), "dropped": ["day"]}, status=409)
    service.call("PUT", path, {"schema": schema(school="string", on="date", paid="date"), "renamed": {"day": "on"}})
    assert service.load(event, CONTENT)["error_data_count"] == len(UNKNOWN)
