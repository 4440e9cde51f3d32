"""How one page of an API leads to the next.

A short page is never taken for the last: servers cap sizes, and leave out records after counting them.
"""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import httpx2
from msgspec import Meta, field

from cubemill.sources.connectors.base import BaseConfig, SourceError
from cubemill.sources.net.http.requests import Part, Request
from cubemill.sources.net.http.responses import value_at

Count = Annotated[int, Meta(ge=0)]
Size = Annotated[int, Meta(ge=1)]

_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^<"])*)')
_RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^;,]*))', re.I)


@dataclass(frozen=True)
class Page:
    request: Request
    reply: httpx2.Response
    document: Any
    records: list[Any]
    number: int  # from 1
    records_so_far: int  # with these


class _Paging(BaseConfig, frozen=True, kw_only=True, tag_field="type"):
    total_path: str | None = None
    has_more_path: str | None = None
    ends_with_null: bool = False
    max_pages: Size = 100_000

    def first(self, request: Request) -> Request:
        return request

    def after(self, page: Page) -> Request | None:
        """None at the end. If the server says that there is more than was read, that is a fault."""
        total, has_more = self._total(page), self._has_more(page)
        following = None if has_more is False else self._following(page, total)
        if following is None and (has_more or page.records_so_far < (total or 0)):
            claim = "there are more" if has_more else f"there are {total:,}"
            raise SourceError(f"The pages end after {page.records_so_far:,} records, but the server says that {claim}")
        if following and page.number >= self.max_pages:
            raise SourceError(f"The pages go on past pagination.max_pages, which is {self.max_pages:,}")
        return following

    def _following(self, page: Page, total: int | None) -> Request | None:
        return None

    def _total(self, page: Page) -> int | None:
        if self.total_path is None or page.document is None:
            return None
        if not str(total := value_at(page.document, self.total_path)).isdecimal():
            raise SourceError(f"Page {page.number} has no whole number at total_path '{self.total_path}'")
        return int(total)

    def _has_more(self, page: Page) -> bool | None:
        if self.has_more_path is None or page.document is None:
            return None
        if not isinstance(has_more := value_at(page.document, self.has_more_path), bool):
            raise SourceError(f"Page {page.number} has no true or false at has_more_path '{self.has_more_path}'")
        return has_more


class OnePage(_Paging, frozen=True, kw_only=True, tag="none"):
    def _following(self, page: Page, total: int | None) -> None:
        if _next_link(page.reply):
            raise SourceError('The reply links to a next page; set pagination to {"type": "link_header"}')


class LinkHeader(_Paging, frozen=True, kw_only=True, tag="link_header"):
    def _following(self, page: Page, total: int | None) -> Request | None:
        link = _next_link(page.reply)
        return _linked(page, link) if link else None


class Cursor(_Paging, frozen=True, kw_only=True, tag="cursor"):
    path: str
    param: str = "cursor"
    part: Literal[Part, "url"] = field(name="in", default="query")

    def _following(self, page: Page, total: int | None) -> Request | None:
        cursor = value_at(page.document, self.path)
        if cursor is None or cursor is False or cursor == "":
            return None
        if self.part == "url":
            following = _linked(page, str(cursor))
        else:
            following = page.request.with_value(self.part, self.param, cursor)
        return following if page.records or following != page.request else None  # some end by standing still


class _Counted(_Paging, frozen=True, kw_only=True):
    part: Part = field(name="in", default="query")

    def _is_last(self, page: Page, total: int | None) -> bool:
        is_said_to_go_on = self.has_more_path is not None and page.document is not None
        return not is_said_to_go_on and (not page.records or (total is not None and page.records_so_far >= total))


class PageNumber(_Counted, frozen=True, kw_only=True, tag="page"):
    param: str = "page"
    start: Count = 1
    size: Size | None = None
    size_param: str = "size"

    def first(self, request: Request) -> Request:
        sized = request.with_value(self.part, self.size_param, self.size) if self.size else request
        return sized.with_value(self.part, self.param, self.start)

    def _following(self, page: Page, total: int | None) -> Request | None:
        if self._is_last(page, total):
            return None
        return page.request.with_value(self.part, self.param, self.start + page.number)


class Offset(_Counted, frozen=True, kw_only=True, tag="offset"):
    param: str = "offset"
    start: Count = 0
    limit: Size = 100
    limit_param: str = "limit"
    advance: Literal["received", "limit"] = "received"

    def first(self, request: Request) -> Request:
        return request.with_value(self.part, self.limit_param, self.limit).with_value(self.part, self.param, self.start)

    def _following(self, page: Page, total: int | None) -> Request | None:
        if self._is_last(page, total):
            return None
        passed = page.records_so_far if self.advance == "received" else page.number * self.limit
        return page.request.with_value(self.part, self.param, self.start + passed)


Paging = OnePage | LinkHeader | Cursor | PageNumber | Offset


def _next_link(reply: httpx2.Response) -> str | None:
    """httpx2's own reading misses a link that holds `;`, or whose `rel` is a list or in capitals."""
    for link, attributes in _LINK.findall(reply.headers.get("link", "")):
        if any("next" in "".join(each).lower().replace("'", " ").split() for each in _RELATIONS.findall(attributes)):
            return str(link)
    return None


def _linked(page: Page, link: str) -> Request:
    try:
        return replace(page.request, url=page.reply.url.join(link))
    except (httpx2.InvalidURL, ValueError):
        raise SourceError(f"The link from page {page.number} to the next is not a URL") from None
