"""REST sources in a running service."""

import threading
from decimal import Decimal

import pytest

from tests.harness import PATIENCE_SECONDS, eventually, schema, unique
from tests.sources.net.test_auth import Rotating
from tests.sources.pulling import PullingService
from tests.sources.websites import Reply, numbered

IDS = schema(["id"], id="integer")
BY_ID = {"cursor_field": "id", "id_field": "id", "params": {"from": "{cursor}"}}
BY_OFFSET = {"pagination": {"type": "offset", "limit": 3}}


def page_of(ids, asked):
    offset = int(asked.query["offset"])
    return numbered(*[each for each in ids if each >= int(asked.query.get("from", 0))][offset : offset + 3])


def test_nested_values_arrive_exact_and_a_bad_record_blocks_no_other(puller, website):
    site = website(
        lambda asked: (
            b'{"data": [{"id": 9007199254740993, "school": {"code": "00731"}, "tags": [{"a": 1}, {"a": 2}],'
            b' "fees": [{"due": 0.1}, {"due": 12345678901234567890.123456789}]}, 7]}'
        )
    )
    into = puller.register(schema(["id"], id="integer", school_code="string", fees_due="number"))
    run = puller.pull(puller.source("rest", {"url": site.url, "record_path": "data"}, into))

    assert (run["records"], run["errors"]) == (2, 1)
    assert puller.rows(into, "id, school_code, fees_due") == [
        (9007199254740993, "00731", Decimal(due)) for due in ("0.1", "12345678901234567890.123456789")
    ]


def test_a_pull_that_fails_keeps_no_record_and_no_cursor_but_keeps_the_rotated_token(puller, website):
    def answer(asked):
        return Reply(status=500) if is_down and asked.query["offset"] == "3" else page_of(range(1, 9), asked)

    into, is_down = puller.register(IDS), True
    auth = {"type": "oauth2", "token_url": website(Rotating()).url, "client_id": "me"}
    config = {"url": website(answer).url, "auth": auth, "retries": 0, **BY_ID, **BY_OFFSET}
    source = puller.source("rest", config, into, credentials={"refresh_token": "refresh-0"})

    assert "answered 500" in puller.pull(source)["error"]
    is_down = False
    assert [puller.pull(source)["records"] for _ in range(2)] == [8, 0]
    assert puller.rows(into, "id") == [(each,) for each in range(1, 9)]
    assert not any(token in puller.log.read_text() for token in ("refresh-", "access-"))


def test_a_kill_in_the_middle_of_a_pull_loses_and_repeats_nothing(database_url, tmp_path, website):
    def answer(asked):
        if asked.query == {"from": "4", "limit": "3", "offset": "3"}:
            stalled.append(asked)
            killed.wait(PATIENCE_SECONDS)
        return page_of(ids, asked)

    ids, stalled, killed = range(1, 5), [], threading.Event()
    with PullingService(tmp_path / "data", database_url=database_url) as service:
        into = service.register(IDS)
        source = service.source("rest", {"url": website(answer).url, **BY_ID, **BY_OFFSET}, into)
        service.pull(source)
        ids = range(1, 13)
        run_id = service.activate(source)
        eventually(lambda: stalled)
        service.stop(kill=True)
        killed.set()
        service.start()

        assert service.outcome(source, run_id)["records"] == 8
        assert service.pull(source)["records"] == 0
        assert service.rows(into, "id") == [(each,) for each in ids]


def test_a_full_pull_lets_a_source_go_on_with_another_cursor_field(puller, website):
    into, records = puller.register(IDS), [{"id": 1, "at": 7}]
    config = {"url": website(lambda asked: records).url, "cursor_field": "id"}
    puller.pull(source := puller.source("rest", config, into))
    for mode in ("FULL", "INCREMENTAL"):
        puller.call("PUT", f"/data_sources/{source}", {"mode": mode, "source_config": {**config, "cursor_field": "at"}})
        records.append({"id": len(records) + 1, "at": 7})
        assert puller.pull(source)["error"] is None
    assert puller.rows(into, "id") == [(1,), (2,), (3,)]


def test_two_pulls_take_turns_with_one_rotating_refresh_token(puller, website):
    def answer(asked):
        if len(tokens.asked) == 1:
            second_has_asked.wait(1)  # it would, with the same token, if nothing held it back
        else:
            second_has_asked.set()
        return rotating(asked)

    rotating, second_has_asked, tokens = Rotating(), threading.Event(), website(answer)
    auth = {"type": "oauth2", "token_url": tokens.url, "client_id": "me"}
    config = {"url": website(lambda _: numbered(1)).url, "auth": auth}
    first = puller.source("rest", config, puller.register(IDS), credentials={"refresh_token": "refresh-0"})
    shared = puller.call("GET", f"/data_sources/{first}")["data_credentials"]
    second = puller.source("rest", config, puller.register(IDS), data_credentials=shared)
    runs = {source: puller.activate(source) for source in (first, second)}

    assert [puller.fetched(source, run_id)["error"] for source, run_id in runs.items()] == [None, None]
    assert [asked.form["refresh_token"] for asked in tokens.asked] == ["refresh-0", "refresh-1"]


@pytest.mark.parametrize(("cursor_field", "step"), [(None, 0), ("at", 0), ("at", 1)])
def test_a_record_that_changes_is_one_row_in_an_inferred_spec(puller, website, cursor_field, step):
    records = [{"pupil": {"id": each}, "at": 7, "meals": 10} for each in (1, 2)]
    config = {"url": website(lambda _: records).url, "id_field": "pupil.id", "cursor_field": cursor_field}
    source = puller.source("rest", config, into := unique("meals"))
    puller.pull(source)
    for meals in (11, 10):
        records[0] |= {"meals": meals, "at": records[0]["at"] + step}
        assert puller.pull(source)["records"] == 1
        assert puller.rows(into, "pupil_id, meals") == [(1, meals), (2, 10)]


def test_an_id_that_several_rows_share_is_not_made_the_key(puller, website):
    site = website(lambda _: [{"id": 1, "classes": [{"grade": 6}, {"grade": 7}]}])
    puller.pull(puller.source("rest", {"url": site.url, "id_field": "id"}, into := unique("classes")))
    assert puller.rows(into, "id, classes_grade") == [(1, 6), (1, 7)]


@pytest.mark.parametrize("step", [0, 1])
def test_a_record_that_changes_is_not_doubled_in_a_spec_with_no_key(puller, website, step):
    into, records = puller.register(schema(["id"], id="integer", meals="integer")), [{"id": 1, "at": 7, "meals": 10}]
    source = puller.source(
        "rest", {"url": website(lambda _: records).url, "id_field": "id", "cursor_field": "at"}, into
    )
    puller.pull(source)
    records.append({"id": 2, "at": 7, "meals": 20})
    assert puller.pull(source)["records"] == 1
    records[0] |= {"meals": 11, "at": 7 + step}

    assert "Give it a key" in puller.pull(source)["error"]
    assert puller.rows(into, "id, meals") == [(1, 10), (2, 20)]
