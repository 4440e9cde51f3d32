"""The REST connector's requests, pages and records."""

import re
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest

from cubemill.core.serialization import decode_json
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.http.placeholders import Placeholders
from tests.sources.websites import Api, Reply, numbered, pull_with

EIGHT = list(range(1, 9))
UNEVEN = [numbered(1, 2, 3), numbered(4, 5), numbered(6, 7, 8), []]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("{today} {now}", "2024-03-31 2024-03-31T09:30:00Z"),
        ("{today-1d:%d/%m/%Y} {today-1mo} {today+1y:%Y}", "30/03/2024 2024-02-29 2025"),
        ("{now-90m:%H:%M} {last_run:unix} {last_run+1s:unix_ms}", "08:00 1711843200 1711843201000"),
        ("{ school { name } } {other}", "{ school { name } } {other}"),
    ],
)
def test_placeholders_take_an_offset_and_a_format(stated, expected):
    now, last_run = datetime(2024, 3, 31, 9, 30, tzinfo=UTC), datetime(2024, 3, 31, tzinfo=UTC)
    assert Placeholders(now, last_run).fill(stated) == expected


def test_placeholders_work_in_every_part_and_one_period_begins_where_the_last_ended(website):
    site = website(lambda asked: [])
    parts = {"headers": {"X-From": "{last_run}"}, "params": {"to": "{now}"}, "body": {"at": ["{now}", Decimal("0.10")]}}
    api = Api(f"{site.url}/{{last_run:%Y/%m}}?at={{now}}", method="POST", timezone="Asia/Kolkata", **parts)
    api.pull(), api.pull()

    first, second = site.asked
    now = first.query["to"]
    assert now.endswith("+05:30") and first.query["at"] == now
    assert (first.path, first.headers["X-From"]) == ("/1970/01", "1970-01-01T05:30:00+05:30")
    assert (first.body.decode(), second.headers["X-From"]) == (f'{{"at":["{now}",0.10]}}', now)


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ({"url": "file:///etc/passwd"}, "must begin with https://"),
        ({"params": {"day": "{today-1day}"}}, "one of s, m, h, d, w, mo, y"),
        ({"params": {"day": "{today:YYYY}"}}, "like %d/%m/%Y"),
        ({"params": {"since": "{cursor}"}}, "need a cursor_field"),
        ({"cursor_field": "at", "look_back": "soon"}, "such as 90s"),
        ({"body": {}}, "needs the method POST"),
        ({"pagination": {"type": "page", "in": "body"}}, "needs the method POST"),
    ],
)
def test_a_wrong_config_is_told_what_to_change(resolver, config, advice):
    with pytest.raises(msgspec.ValidationError, match=re.escape(advice)):
        Api(**{"url": "http://127.0.0.1", **config}).pull()


def test_short_pages_do_not_end_paging_by_number(website):
    site = website(lambda asked: [*UNEVEN, []][int(asked.query["page"]) - 1])
    assert Api(f"{site.url}?state=29", pagination={"type": "page", "size": 3}).ids() == EIGHT
    assert site.asked[-1].query == {"state": "29", "size": "3", "page": "5"}


@pytest.mark.parametrize(("advance", "offsets"), [("received", [0, 3, 5, 8, 11]), ("limit", [0, 3, 6, 9, 12])])
def test_short_pages_do_not_end_paging_by_offset(website, advance, offsets):
    site = website(lambda asked: [*UNEVEN, []][offsets.index(int(asked.query["offset"]))])
    assert Api(site.url, pagination={"type": "offset", "limit": 3, "advance": advance}).ids() == EIGHT


@pytest.mark.parametrize("link", ['<?p={}>; rel="next"', '</>; rel=first, </a;b?p={}>; title="x, y"; rel="last NEXT"'])
def test_links_are_followed_past_an_empty_page_with_the_key_that_they_leave_out(website, link):
    def answer(asked):
        number = int(asked.query.get("p", 0))
        return Reply([*UNEVEN, numbered(9)][number], headers={"Link": link.format(number + 1)} if number < 4 else {})

    site, config = website(answer), {"params": {"key": "k3y", "first": "only"}, "pagination": {"type": "link_header"}}
    assert Api(site.url, pull_with({"key": "k3y"}), **config).ids() == [*EIGHT, 9]
    assert site.asked[-1].query == {"p": "4", "key": "k3y"}


@pytest.mark.parametrize(
    ("part", "param", "sent"),
    [
        ("query", "after", lambda asked: asked.query.get("after")),
        ("header", "X-After", lambda asked: asked.headers["X-After"]),
        ("body", "variables.after", lambda asked: decode_json(asked.body)["variables"].get("after")),
    ],
)
def test_a_cursor_is_read_from_the_body_and_sent_where_it_is_wanted(website, part, param, sent):
    def answer(asked):
        number = {None: 0, "0": 1, 0: 1, "a&b": 2}[sent(asked)]
        return {"data": UNEVEN[number], "meta": {"next": [0, "a&b", None][number]}}

    pagination = {"type": "cursor", "path": "meta.next", "in": part, "param": param}
    config = {"method": "POST", "body": {"variables": {}}, "record_path": "data", "pagination": pagination}
    assert Api(website(answer).url, **config).ids() == EIGHT


@pytest.mark.parametrize("kind", [{"type": "page"}, {"type": "link_header"}, {"type": "cursor", "path": "at"}])
def test_a_last_page_that_repeats_for_ever_stops_the_pull(website, kind):
    def answer(asked):
        count = len(site.asked)
        return Reply({"items": UNEVEN[min(count - 1, 2)], "at": count}, headers={"Link": f"<?p={count}>; rel=next"})

    site = website(answer)
    with pytest.raises(SourceError, match="Page 4 repeats page 3"):
        Api(site.url, pagination=kind).pull()


@pytest.mark.parametrize("end", [{"total_path": "total"}, {"has_more_path": "more"}])
def test_the_servers_own_word_ends_the_pages(website, end):
    def answer(asked):
        number = min(int(asked.query["page"]), 3)
        return {"items": UNEVEN[number - 1], "total": 8, "more": number < 3}

    assert Api(website(answer).url, pagination={"type": "page", **end}).ids() == EIGHT


def test_null_for_a_later_page_is_the_end_only_if_that_is_configured(website):
    site = website(lambda asked: {"data": numbered(1) if asked.query["page"] == "1" else None})
    with pytest.raises(SourceError, match="Page 2 has null for its records"):
        Api(site.url, record_path="data", pagination={"type": "page"}).pull()
    assert Api(site.url, record_path="data", pagination={"type": "page", "ends_with_null": True}).ids() == [1]


def test_pages_that_never_end_stop_the_pull(website):
    site = website(lambda asked: numbered(asked.query["page"]))
    with pytest.raises(SourceError, match="max_pages, which is 5"):
        Api(site.url, pagination={"type": "page", "max_pages": 5}).pull()


@pytest.mark.parametrize(
    ("reply", "config", "cause"),
    [
        ("<h1>Sign in</h1>", {}, r"text/html.*Not valid JSON"),
        ({"rows": [], "count": 0}, {"record_path": "data"}, "record_path 'data'; its members are rows, count"),
        ({"data": None, "errors": ["quota"]}, {"record_path": "data"}, "no list of records"),
        ({"data": numbered(1)}, {"pagination": {"type": "link_header"}}, "its members are data"),
        (Reply([], 404), {}, "answered 404 Not Found"),
        (Reply([], 202), {}, "answered 202 Accepted"),
        (Reply([], headers={"Link": "<?p=2>; rel=next"}), {}, "links to a next page"),
        (
            {"items": numbered(1), "total": 8},
            {"pagination": {"type": "cursor", "path": "nxet", "total_path": "total"}},
            "end after 1 records, but the server says that there are 8",
        ),
        ([{"a": [{"x": 1}], "b": [{"y": 2}]}], {}, "lists 'a' and 'b'. Set unnest"),
        ([{"a.b": 1, "a": {"b": 2}}], {}, "two values for 'a.b'"),
    ],
)
def test_what_cannot_be_all_of_the_records_is_an_error(website, reply, config, cause):
    with pytest.raises(SourceError, match=cause):
        Api(website(lambda asked: reply).url, **config).pull()


@pytest.mark.parametrize("reply", [{"data": None}, {"data": []}, Reply(status=204)])
def test_no_records_is_no_error(website, reply):
    assert Api(website(lambda asked: reply).url, record_path="data").pull() == []


SCHOOL = {"id": 1, "at": {"town": "Pune", "map": {"x": 2}}, "classes": [{"grade": 6}, {"grade": 7}], "tags": ["a", "b"]}
PLAIN = {"id": 1, "at.town": "Pune", "at.map.x": 2, "classes": SCHOOL["classes"], "tags": ["a", "b"]}
BY_CLASS = [{**PLAIN, "classes.grade": grade} for grade in (6, 7)]
BY_CLASS = [{name: value for name, value in row.items() if name != "classes"} for row in BY_CLASS]


@pytest.mark.parametrize(
    ("fields", "unnest", "rows"),
    [
        (None, True, BY_CLASS),
        (("id", "classes_grade"), True, BY_CLASS),
        (("id", "at_town"), True, [PLAIN]),
        (("id", "grade"), "classes", BY_CLASS),
        (None, False, [PLAIN]),
        (None, "tags", [{**PLAIN, "tags": "a"}, {**PLAIN, "tags": "b"}]),
        (("id", "at", "classes"), True, [SCHOOL]),
    ],
)
def test_objects_are_flattened_and_a_list_is_unnested_only_if_it_is_wanted(website, fields, unnest, rows):
    assert Api(website(lambda asked: [SCHOOL]).url, pull_with(fields=fields), unnest=unnest).pull() == rows


def test_a_record_with_an_empty_list_is_still_a_row(website):
    site = website(lambda asked: [{"id": 1, "classes": []}, {"id": 2, "classes": [{"grade": 6}]}])
    assert Api(site.url, unnest="classes").pull() == [{"id": 1}, {"id": 2, "classes.grade": 6}]


def test_a_probe_reads_one_page(website):
    site = website(lambda asked: numbered(asked.query["page"]))
    assert Api(site.url, pull_with(is_probe=True), pagination={"type": "page"}).ids() == ["1"]
