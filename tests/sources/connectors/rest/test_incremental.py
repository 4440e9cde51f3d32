"""Incremental REST: each record once."""

import pytest

from cubemill.core.errors import Invalid
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.connectors.rest import incremental
from tests.sources.websites import Api


def at(time, *ids):
    return [{"id": each, "at": f"2024-03-07T{time}:00Z"} for each in ids]


@pytest.fixture
def records():
    return []


@pytest.fixture
def site(website, records):
    """It gives only what is later than `since`."""
    return website(lambda asked: [each for each in records if str(each["at"]) > asked.query.get("since", "")])


@pytest.mark.parametrize("id_field", ["id", None])
@pytest.mark.parametrize(("look_back", "since"), [("10m", "09:50"), (None, "09:00")])
def test_records_that_share_the_cursor_or_come_late_load_once(site, records, id_field, look_back, since):
    api = Api(site.url, params={"since": "{cursor}"}, cursor_field="at", id_field=id_field, look_back=look_back)
    records += at("08:00", 1) + at("10:00", 2, 3)
    assert api.ids() == [1, 2, 3]
    records += at("10:00", 4) + at("09:55", 5)
    assert api.ids() == [4, 5]
    assert api.ids() == []
    assert [asked.query for asked in site.asked] == [{}, *[{"since": f"2024-03-07T{since}:00Z"}] * 2]


def test_a_record_comes_again_when_its_cursor_moves(site, records):
    api = Api(site.url, cursor_field="at", id_field="id")
    records += at("10:00", 1, 2)
    api.pull()
    records[:1] = at("10:05", 1)
    assert api.pull() == at("10:05", 1)


def test_without_ids_records_that_are_alike_all_count(site, records):
    api = Api(site.url, cursor_field="at")
    records += at("10:00", 1, 1)
    assert api.ids() == [1, 1]
    records += at("10:00", 1)
    assert (api.ids(), api.ids()) == ([1], [])


def test_a_record_dated_in_the_future_or_not_at_all_hides_no_other(site, records):
    api = Api(site.url, cursor_field="at", id_field="id")
    records += [{"id": 1, "at": "9999-12-31T00:00:00Z"}, {"id": 2, "at": None}]
    assert api.ids() == [1, 2]
    records += [{"id": 3, "at": "2999-01-01T00:00:00Z"}, {"id": 4, "at": None}]
    assert api.ids() == [3, 4]


def test_a_wider_look_back_repeats_nothing(site, records):
    api = Api(site.url, cursor_field="at", id_field="id", look_back="1m")
    records += at("08:00", 1) + at("10:00", 2)
    api.pull()
    api.config["look_back"] = "1d"
    assert (api.ids(), api.ids()) == ([], [])


@pytest.mark.parametrize(
    ("values", "look_back", "sent"),
    [
        (["9", "10"], None, "10"),
        ([2**100, 2**100 + 7], 5, str(2**100 + 2)),
        (["2024-03-06", "2024-03-07"], "2d", "2024-03-05"),
        (["2024-03-07 09:00", "2024-03-07 10:00"], 60, "2024-03-07T09:59:00"),
        (["2024-03-07T12:00:00+05:30", "2024-03-07T10:00:00Z"], 0, "2024-03-07T10:00:00Z"),
    ],
)
def test_cursors_are_ordered_by_value_and_sent_in_their_own_kind(website, values, look_back, sent):
    site = website(lambda asked: [{"at": value} for value in values])
    api = Api(site.url, headers={"Since": "{cursor}"}, cursor_field="at", look_back=look_back, timezone="Asia/Kolkata")
    assert (len(api.pull()), api.pull()) == (2, [])
    assert [asked.headers["Since"] for asked in site.asked] == [None, sent]


def test_a_record_that_shifts_onto_the_next_page_loads_once_and_only_the_window_is_kept(website, monkeypatch):
    def answer(asked):
        first = 1000 - 99 * (int(asked.query["page"]) - 1)
        return [{"id": each} for each in range(first, max(first - 100, 0), -1)]

    monkeypatch.setattr(incremental, "_RECENT_RECORDS", 150)
    api = Api(website(answer).url, cursor_field="id", id_field="id", look_back=2, pagination={"type": "page"})
    assert api.ids() == list(range(1000, 0, -1))
    assert api.cursor["memory"]["marks"].keys() == {"998", "999", "1000"}


def test_ids_alone_tell_what_is_new(site, records):
    api = Api(site.url, id_field="id")
    records += at("10:00", 1)
    api.pull()
    records += at("01:00", 2)
    assert api.ids() == [2]


@pytest.mark.parametrize(("field", "cause"), [("at", "ISO dates or times.*'07/03/2024'"), ("ta", "No record has")])
def test_a_cursor_that_cannot_be_ordered_is_an_error(site, records, field, cause):
    records.append({"at": "07/03/2024"})
    with pytest.raises(SourceError, match=cause):
        Api(site.url, cursor_field=field).pull()


def test_another_cursor_field_is_refused(site):
    (api := Api(site.url, cursor_field="at")).pull()
    api.config["cursor_field"] = "id"
    with pytest.raises(Invalid, match="has changed"):
        api.pull()


def test_a_cursor_that_was_stored_without_contents_keeps_its_place(site, records):
    api = Api(site.url, cursor_field="at", id_field="id")
    records += at("10:00", 1)
    api.pull()
    del api.cursor["memory"]["contents"]
    assert api.ids() == []
    records[0]["meals"] = 5
    assert api.ids() == [1]
