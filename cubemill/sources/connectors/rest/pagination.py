"""How one page of an API leads to the next.

A short page is never taken for the last: servers cap sizes, and leave out records after counting them.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import httpx2
from msgspec import Meta, field

from cubemill.sources.connectors.base import BaseConfig, SourceError
from cubemill.sources.connectors.rest.hints import next_link
from cubemill.sources.labels import Label
from cubemill.sources.net.http.requests import Request, RequestPart
from cubemill.sources.net.http.responses import value_at

Count = Annotated[int, Meta(ge=0)]
Size = Annotated[int, Meta(ge=1)]

_PART_CHOICES = {
    "query": "The URL's parameters",
    "header": "A header",
    "body": "The body",
    "url": "Place of the whole URL",
}
_PART = Label("It is sent in", choices=_PART_CHOICES, advanced=True)


@dataclass(frozen=True)
class Page:
    """A page that has been fetched."""

    request: Request
    response: httpx2.Response
    document: Any
    records: list[Any]
    number: int  # from 1
    records_so_far: int  # including this page's


class _Pagination(BaseConfig, frozen=True, kw_only=True, tag_field="type"):
    """What all types of pagination share: the checks that the pages end, and do not end too soon."""

    total_path: Annotated[str | None, Label("Path of the total number of records", advanced=True)] = None
    has_more_path: Annotated[str | None, Label("Path of the sign that there are more", advanced=True)] = None
    ends_with_null: Annotated[bool, Label("The last page has null for its records", advanced=True)] = False
    detect: Annotated[bool, Label("Look for a total or a next link", advanced=True)] = True
    max_pages: Annotated[Size, Label("Most pages in a pull", advanced=True)] = 100_000

    @property
    def detects(self) -> bool:
        """Whether to look for a total or a next link in the replies. A path that is configured takes their place."""
        return self.detect and self.total_path is None and self.has_more_path is None

    def first(self, request: Request) -> Request:
        """The request for the first page."""
        return request

    def after(self, page: Page) -> Request | None:
        """The request for the next page, or None at the end. Raises if the server says that there is more."""
        total = self.total(page)
        has_more = self._has_more(page)
        request = None
        if has_more is not False:
            request = self._next_request(page, total)
        if request is None and has_more:
            raise SourceError(
                f"The pages end after {page.records_so_far:,} records, but the server says that there are more"
            )
        if request and page.number >= self.max_pages:
            raise SourceError(f"The pages go on past pagination.max_pages, which is {self.max_pages:,}")
        return request

    def _next_request(self, page: Page, total: int | None) -> Request | None:
        return None

    def total(self, page: Page) -> int | None:
        """The number at `total_path`, if that is set."""
        if self.total_path is None or page.document is None:
            return None
        total = value_at(page.document, self.total_path)
        if not str(total).isdecimal():
            raise SourceError(f"Page {page.number} has no whole number at total_path '{self.total_path}'")
        return int(total)

    def _has_more(self, page: Page) -> bool | None:
        if self.has_more_path is None or page.document is None:
            return None
        has_more = value_at(page.document, self.has_more_path)
        if not isinstance(has_more, bool):
            raise SourceError(f"Page {page.number} has no true or false at has_more_path '{self.has_more_path}'")
        return has_more


class OnePage(_Pagination, frozen=True, kw_only=True, tag="none"):
    pass


class LinkHeader(_Pagination, frozen=True, kw_only=True, tag="link_header"):
    def _next_request(self, page: Page, total: int | None) -> Request | None:
        link = next_link(page.response)
        if not link:
            return None
        return _follow_link(page, link)


class Cursor(_Pagination, frozen=True, kw_only=True, tag="cursor"):
    path: Annotated[str, Label("Path of the next cursor", example="meta.next")]
    param: Annotated[str, Label("Parameter for the cursor")] = "cursor"
    part: Annotated[Literal[RequestPart, "url"], _PART] = field(name="in", default="query")

    def _next_request(self, page: Page, total: int | None) -> Request | None:
        cursor = value_at(page.document, self.path)
        if cursor is None or cursor is False or cursor == "":
            return None
        if self.part == "url":
            request = _follow_link(page, str(cursor))
        else:
            request = page.request.with_value(self.part, self.param, cursor)
        if not page.records and request == page.request:  # some servers end with an empty page and the same cursor
            return None
        return request


class Counted(_Pagination, frozen=True, kw_only=True):
    """Pagination by a number in the request, which ends at an empty page or at the total."""

    part: Annotated[RequestPart, _PART] = field(name="in", default="query")

    def past(self, page: Page) -> Request:
        """The request for the page after this one, also if this one is empty."""
        raise NotImplementedError

    def _next_request(self, page: Page, total: int | None) -> Request | None:
        if self._is_last(page, total):
            return None
        return self.past(page)

    def _is_last(self, page: Page, total: int | None) -> bool:
        if self.has_more_path is not None and page.document is not None:
            return False  # `after` has seen that the server says there is more
        if not page.records:
            return True
        return total is not None and page.records_so_far >= total


class PageNumber(Counted, frozen=True, kw_only=True, tag="page"):
    param: Annotated[str, Label("Parameter for the page")] = "page"
    start: Annotated[Count, Label("First page")] = 1
    size: Annotated[Size | None, Label("Records on a page")] = None
    size_param: Annotated[str, Label("Parameter for that number")] = "size"

    def first(self, request: Request) -> Request:
        if self.size:
            request = request.with_value(self.part, self.size_param, self.size)
        return request.with_value(self.part, self.param, self.start)

    def past(self, page: Page) -> Request:
        return page.request.with_value(self.part, self.param, self.start + page.number)


class Offset(Counted, frozen=True, kw_only=True, tag="offset"):
    param: Annotated[str, Label("Parameter for the offset")] = "offset"
    start: Annotated[Count, Label("First offset")] = 0
    limit: Annotated[Size, Label("Records on a page")] = 100
    limit_param: Annotated[str, Label("Parameter for that number")] = "limit"
    advance: Annotated[
        Literal["received", "limit"],
        Label(
            "The offset grows by", choices={"received": "The records received", "limit": "A whole page"}, advanced=True
        ),
    ] = "received"

    def first(self, request: Request) -> Request:
        return request.with_value(self.part, self.limit_param, self.limit).with_value(self.part, self.param, self.start)

    def past(self, page: Page) -> Request:
        if self.advance == "limit":
            offset = page.number * self.limit
        elif page.records or self.has_more_path:
            offset = page.records_so_far
        else:
            offset = page.records_so_far + self.limit
        return page.request.with_value(self.part, self.param, self.start + offset)


_PAGINATION_CHOICES = {
    "none": "Only one",
    "link_header": "By Link header",
    "cursor": "By cursor",
    "page": "By number",
    "offset": "By offset",
}
Pagination = Annotated[OnePage | LinkHeader | Cursor | PageNumber | Offset, Label("Pages", choices=_PAGINATION_CHOICES)]


def _follow_link(page: Page, link: str) -> Request:
    try:
        return replace(page.request, url=page.response.url.join(link))
    except (httpx2.InvalidURL, ValueError):
        raise SourceError(f"The link from page {page.number} to the next is not a URL") from None
