"""Records sent as JSON."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.harness import schema

COUNTS = schema(["n"], n="integer")


def test_valid_records_are_kept_and_the_others_accounted_for(service):
    name = service.register(COUNTS)
    service.send(name, [{"n": 1}])
    reply = service.send(name.upper(), [{"n": 2, "extra": 0}, {"n": "x"}, None, [], {}])
    assert reply["message"] == "Event added successfully"
    assert (reply["valid_record_count"], reply["invalid_record_count"]) == (1, 4)
    assert "extra" in reply["notes"][0]
    assert f"{name}_pipeline" in reply["next"]
    service.run(name)
    (entry,) = service.call("GET", reply["status_url"])["response"]
    assert [entry[f"{each}_data_count"] for each in ("total", "processed", "error")] == [6, 2, 4]
    assert [(each["row"], each["value"]) for each in service.errors(reply["pid"])] == [
        (3, "x"),
        (4, "null"),
        (5, "[]"),
        (6, None),
    ]
    assert service.rows(name, "n") == [(1,), (2,)]


def test_request_with_no_valid_record_is_refused_with_its_first_hundred_faults(service):
    name = service.register(COUNTS)
    reply = service.send(name, [{}] * 150, status=400)
    assert (reply["valid_record_count"], reply["invalid_record_count"], len(reply["errors"])) == (0, 150, 100)
    assert service.call("GET", "/ingestion/files", ingestion_name=name)["files"] == []


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("event", {"event": [{}]}, "Event name is missing"),
        ("dimension", {"dimension_name": ""}, "Dimension name is missing"),
        ("dataset", {}, "Dataset name is missing"),
        ("event", {"event_name": "absent", "event": [{}]}, "No event found"),
        ("dimension", {"dimension_name": "absent", "dimension": [{}]}, "No dimension found"),
        ("dataset", {"dataset_name": "absent", "dataset": [{}]}, "No dataset found"),
    ],
)
def test_cqubes_messages_are_kept(service, kind, body, message):
    assert service.call("POST", f"/ingestion/{kind}", body, status=400) == {"message": message}


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("event", {"event": []}, "Event array is required and cannot be empty"),
        ("dimension", {}, "Dimension array is required and cannot be empty"),
        ("dataset", {}, "dataset object is required"),
        ("dataset", {"dataset": 5}, "dataset object is required"),
        ("dataset", {"dataset": {"items": []}}, "Items array is required and cannot be empty"),
    ],
)
def test_missing_records_are_reported_only_for_a_spec_that_exists(service, kind, body, message):
    def refusal(name):
        return service.call("POST", f"/ingestion/{kind}", {f"{kind}_name": name, **body}, status=400)

    assert refusal(service.register(schema(a="string"), kind)) == {"message": message}
    assert refusal("absent") == {"message": f"No {kind} found"}


def test_dataset_takes_items_or_a_bare_list(service):
    name = service.register(COUNTS, "dataset", group_by=["n"])
    assert service.send(name, {"items": [{"n": 1}, {}]}, "dataset")["errors"][0]["instancePath"] == "/dataset/items/1"
    assert service.send(name, [{"n": 1}, {"n": 2}], "dataset")["message"] == "Dataset added successfully"
    service.run(name)
    assert service.rows(name, "n") == [(1,), (2,)]


TEXTS = ["00731", None, "", " ", "\\.", "\\N", "NULL", 'St. Mary\'s, "A"', "a\r\nb\r", "\ufeffक😀", "\n\\.\n", "=1"]
NUMBERS = [Decimal("0.1"), 10**30 + 1, Decimal("1E+40"), Decimal("-1.0000000000000000000001E-30"), None]


@pytest.mark.parametrize(
    ("field", "sent", "stored"),
    [
        ({"type": ["string", "null"]}, TEXTS, TEXTS),
        ({"type": ["number", "null"]}, NUMBERS, NUMBERS),
        ("integer", [2**53 + 1, -(2**63), 2**63 - 1], [2**53 + 1, -(2**63), 2**63 - 1]),
        ("integer", [Decimal("9007199254740993.0"), Decimal("1E+2"), 1], [2**53 + 1, 100, 1]),
        ("integer", [1, Decimal("12.0")], [1, 12]),
        ({"type": ["boolean", "null"]}, [True, None, False], [True, None, False]),
        ("date", ["0999-02-28"], [date(999, 2, 28)]),
        ("date-time", ["2024-03-07t05:30:00.000001+05:30"], [datetime(2024, 3, 7, 0, 0, 0, 1, UTC)]),
        ({}, [{"a": [Decimal("0.10")]}, "", None], ['{"a": [0.10]}', '""', None]),
    ],
)
@pytest.mark.parametrize("others", [{}, {"other": "string"}], ids=["alone", "beside another"])
def test_values_arrive_exact(service, field, sent, stored, others):
    name = service.register(schema(a=field, **others))
    service.send(name, [{"a": value} for value in sent])
    service.run(name)
    assert [value for (value,) in service.sql(f"SELECT a FROM ingestion.{name} ORDER BY ctid")] == stored


def test_requests_at_once_share_a_file_and_each_gets_its_own_answer(service):
    name = service.register(COUNTS)
    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda n: service.send(name, [{"n": n}] + [{}] * (n % 3)), range(120)))
    assert [reply["invalid_record_count"] for reply in replies] == [n % 3 for n in range(120)]
    assert service.run(name)["files"] == 1
    assert service.rows(name, "n") == [(n,) for n in range(120)]
    assert len({each["row"] for each in service.errors(replies[0]["pid"])}) == 120


def test_runs_among_requests_lose_and_repeat_nothing(service):
    name = service.register(COUNTS, schedule="@arrival")
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: service.send(name, [{"n": n}]) if n % 10 else service.run(name), range(200)))
    service.run(name)
    assert service.rows(name, "n") == [(n,) for n in range(200) if n % 10]


def test_later_row_wins_across_requests_and_uploads(service):
    name = service.register(schema(id="integer", v="string"), key=["id"])
    first = service.send(name, [{"id": n, "v": "first"} for n in (1, 2, 3)])["pid"]
    service.upload(name, "id,v\n2,upload\n3,upload\n")
    last = service.send(name, [{"id": 3, "v": "early"}, {"id": 3, "v": "last"}, {"v": "no key"}])
    assert (last["pid"] != first, last["invalid_record_count"]) == (True, 1)
    service.run(name)
    assert service.rows(name, "id, v") == [(1, "first"), (2, "upload"), (3, "last")]


def test_repeats_of_a_key_get_the_first_reply_and_load_once(service):
    name, other, key = service.register(COUNTS), service.register(COUNTS), {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: service.send(name, [{"n": 1}, {}], headers=key), range(16)))
    service.run(name)
    assert replies == [service.send(name, [{"n": 1}, {}], headers=key)] * 16
    assert "another body" in service.send(name, [{"n": 2}], headers=key, status=400)["message"]
    assert service.send(other, [{"n": 2}], headers=key)["valid_record_count"] == 1
    service.run(name)
    assert service.rows(name, "n") == [(1,)]


def test_torn_tail_is_cut_off(service):
    name = service.register(COUNTS)
    for n in (1, 2):
        pid = service.send(name, [{"n": n}])["pid"]
        with (service.data_dir / "input-files" / service.entry(pid)["system_file_name"]).open("a") as landed:
            landed.write("666\n66")
    service.run(name)
    assert service.rows(name, "n") == [(1,), (2,)]
    assert (service.data_dir / "archived-files" / service.entry(pid)["system_file_name"]).read_text() == "n\n2\n"


def test_open_file_removed_by_hand_fails_alone(service):
    name = service.register(COUNTS)
    lost = service.send(name, [{"n": 1}])["pid"]
    (service.data_dir / "input-files" / service.entry(lost)["system_file_name"]).unlink()
    service.send(name, [{"n": 2}])
    assert service.run(name)["status"] == "failed"
    assert service.rows(name, "n") == [(2,)]
    again = service.call("POST", f"/ingestion/files/{lost}/reingest")["pid"]
    service.run(name)
    assert service.entry(again)["error"] is None
    assert service.rows(name, "n") == [(1,), (2,)]
