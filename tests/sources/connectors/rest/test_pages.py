"""The pages of an API are taken to have ended only when nothing speaks against it."""

import re

import pytest

from cubemill.sources.connectors.base import SourceError
from tests.sources.websites import Api, Reply, numbered, redirect

TEN = list(range(1, 11))
COUNTED = pytest.mark.parametrize("pagination", [{"type": "page"}, {"type": "offset", "start": 1, "limit": 1}])


def ten_pages(wrong=None, end=None, **members):
    """Each page has one record. `wrong` has, by page, the replies that come before the right one."""

    def answer(asked):
        number = int(asked.query.get("page") or asked.query["offset"])
        if wrong and wrong.get(number):
            return wrong[number].pop()
        if number > 10:
            return end or {"items": []}
        return {"items": numbered(number), **members}

    return answer


@COUNTED
@pytest.mark.parametrize("reply", [{"items": []}, Reply(status=204), Reply(status=404)])
def test_a_page_that_is_empty_once_is_asked_for_again(website, pagination, reply):
    assert Api(website(ten_pages({3: [reply]})).url, pagination=pagination).ids() == TEN


@COUNTED
@pytest.mark.parametrize("reply", [{"items": []}, Reply(status=404)])
def test_a_page_that_stays_empty_before_one_with_records_fails_the_pull(website, pagination, reply):
    with pytest.raises(SourceError, match="Page 3 is empty, but the next has records"):
        Api(website(ten_pages({3: [reply] * 2})).url, pagination=pagination).pull()


@pytest.mark.parametrize(
    ("members", "cause"), [({"meta": {"totalCount": 10}}, "there are 10"), ({"next": "?more"}, "links to a next page")]
)
def test_a_total_or_a_next_link_shows_that_pages_are_missing(website, members, cause):
    missing = {number: [Reply(status=404)] * 2 for number in (3, 4)}
    with pytest.raises(SourceError, match=f"end after 2 records.*{cause}"):
        Api(website(ten_pages(missing, **members)).url, pagination={"type": "page"}).pull()


def test_a_wrongly_empty_page_does_not_lower_the_total(website):
    site = website(ten_pages({3: [{"items": [], "total": 0}] * 2}, total=10))
    with pytest.raises(SourceError, match="there are 10"):
        Api(site.url, pagination={"type": "page", "total_path": "total"}).pull()


def test_an_empty_page_behind_a_cursor_is_asked_for_again(website):
    replies = iter([{"items": numbered(1), "next": "a"}, {"items": []}, {"items": numbered(2), "next": None}])
    assert Api(website(lambda _: next(replies)).url, pagination={"type": "cursor", "path": "next"}).ids() == [1, 2]


@COUNTED
def test_a_404_just_past_the_last_page_is_the_end(website, pagination):
    assert Api(website(ten_pages(end=Reply(status=404), total=10)).url, pagination=pagination).ids() == TEN


@pytest.mark.parametrize("pagination", [{"type": "link_header"}, {"type": "page", "has_more_path": "more"}])
def test_a_404_for_a_page_that_was_promised_fails_the_pull(website, pagination):
    replies = iter([Reply({"items": numbered(1), "more": True}, headers={"Link": "<?p=2>; rel=next"})])
    with pytest.raises(SourceError, match="404"):
        Api(website(lambda _: next(replies, Reply(status=404))).url, pagination=pagination).pull()


@pytest.mark.parametrize(
    ("reply", "record_path"),
    [
        ({"error": "rate limit", "data": []}, "data"),
        ({"success": False, "data": None}, "data"),
        ({"error": "rate limit", "data": []}, ""),
        ({"status": "error", "message": "rate limit"}, ""),
    ],
)
def test_a_200_with_an_error_and_no_data_fails_the_pull(website, reply, record_path):
    with pytest.raises(SourceError, match="Page 1 reports an error"):
        Api(website(lambda _: reply).url, record_path=record_path).pull()


@pytest.mark.parametrize("record_path", ["value", ""])
@pytest.mark.parametrize(
    ("members", "setting"),
    [
        ({"@odata.nextLink": "/?skip=1"}, '{"type":"cursor","path":"@odata.nextLink","in":"url"}'),
        ({"_links": {"next": {"href": "?p=2"}}}, '{"type":"cursor","path":"_links.next.href","in":"url"}'),
        ({"next": "abc"}, '{"type":"cursor","path":"next"}'),
        ({"has_more": True}, '{"type":"page","has_more_path":"has_more"}'),
        ({"meta": {"pagination": {"total_pages": 2}}}, '{"type":"page"}'),
        ({"total": 2}, '{"type":"page"} or {"type":"offset"}'),
    ],
)
def test_a_reply_that_shows_more_fails_without_paging_and_proposes_the_setting(website, record_path, members, setting):
    url = website(lambda _: {"value": numbered(1), **members}).url
    with pytest.raises(SourceError, match=re.escape(f"Set pagination to {setting}.")):
        Api(url, record_path=record_path).pull()
    assert len(Api(url, record_path=record_path, pagination={"type": "none", "detect": False}).pull()) == 1


@pytest.mark.parametrize(
    "reply", [{"items": numbered(1), "total": 1, "next": None}, {"id": 1, "total": 500, "status": "failed"}]
)
def test_a_reply_that_shows_no_more_is_whole(website, reply):
    assert Api(website(lambda _: reply).url).ids() == [1]


@pytest.mark.parametrize("status", [301, 302])
def test_a_post_is_not_turned_into_a_get(website, status):
    site = website(lambda _: redirect("/v2/search?key=s3cret", status))
    with pytest.raises(SourceError, match=re.escape(f"points to {site.url}/v2/search. ")):
        Api(site.url, method="POST", body={"district": 7}).pull()
    assert len(site.asked) == 1


def test_a_403_is_retried_only_if_it_has_retry_after(website):
    replies = iter([Reply(status=403, headers={"Retry-After": "0"}), numbered(1), Reply(status=403), numbered(2)])
    api = Api(website(lambda _: next(replies)).url, retries=1)
    assert api.ids() == [1]
    with pytest.raises(SourceError, match="403 Forbidden; check"):
        api.pull()
