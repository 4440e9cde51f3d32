"""Finds what a reply says about further pages, or about a failure, under the names that APIs commonly use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import httpx2

from cubemill.core.serialization import encode_json
from cubemill.sources.net.http.responses import value_at

# Names are compared in lower case, with only their letters.
_ENVELOPES = {"meta", "metadata", "pagination", "paging", "pager", "page", "pageinfo", "links", "responsemetadata"}
_TOTALS = {"total", "count", "totalcount", "totalelements", "totalitems", "totalrecords", "totalresults", "odatacount"}
_PAGE_COUNTS = {"totalpages", "pagecount", "lastpage"}
_HAS_MORE = {"hasmore", "hasnext", "hasnextpage"}
_NEXT = {"next", "nextlink", "nexturl", "nextpage", "nextpageurl", "nextpagetoken", "nextcursor", "odatanextlink"}
_ERROR_MEMBERS = {"error", "errors", "message", "detail", "code", "status", "success", "ok"}

_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^<"])*)')
_RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^;,]*))', re.I)
_BY_NUMBER = {"type": "page"}


@dataclass(frozen=True)
class Hint:
    """A sign that another page follows."""

    path: str  # where the reply has it
    pagination: dict[str, str]  # the setting that would fetch that page

    @property
    def setting(self) -> str:
        return encode_json(self.pagination).decode()


def next_link(response: httpx2.Response) -> str | None:
    """The URL of the `next` link. httpx2 misses a link that holds `;`, or whose `rel` is a list or in capitals."""
    for link, attributes in _LINK.findall(response.headers.get("link", "")):
        for quoted, unquoted in _RELATIONS.findall(attributes):
            relations = (quoted or unquoted).lower().replace("'", " ").split()
            if "next" in relations:
                return str(link)
    return None


def find_total(response: httpx2.Response, document: Any, record_path: str) -> int:
    """The highest number of records that the reply speaks of, or 0."""
    values = [value for _, name, value in _members(document, record_path) if name in _TOTALS]
    values.append(response.headers.get("x-total-count"))
    return max(map(_whole_number, values))


def find_next_page(response: httpx2.Response, document: Any, record_path: str, number: int) -> Hint | None:
    """The sign, if there is one, that page `number` is not the last."""
    if next_link(response):
        return Hint("Link", {"type": "link_header"})
    members = list(_members(document, record_path))
    for path, name, value in members:
        if name in _NEXT and value:
            return _cursor_hint(path, value)
    for path, name, value in members:
        if name in _HAS_MORE and value is True:
            return Hint(path, _BY_NUMBER | {"has_more_path": path})
        if name in _PAGE_COUNTS and _whole_number(value) > number:
            return Hint(path, _BY_NUMBER)
    return None


def reports_failure(document: Any) -> bool:
    """Whether the document says that the request failed, as `{"error": "rate limit"}` does."""
    if not isinstance(document, dict):
        return False
    if document.get("error") or document.get("errors"):
        return True
    is_unsuccessful = document.get("success") is False or document.get("ok") is False
    return is_unsuccessful or str(document.get("status")).lower() in ("error", "fail", "failed")


def has_data(document: dict[str, Any]) -> bool:
    """Whether the document has any value besides those that describe an error."""
    return any(value for name, value in document.items() if name not in _ERROR_MEMBERS)


def _cursor_hint(path: str, value: object) -> Hint | None:
    if isinstance(value, dict):
        if not value.get("href"):
            return None
        path = f"{path}.href"
        value = value["href"]
    if not isinstance(value, str):
        return Hint(path, _BY_NUMBER)
    pagination = {"type": "cursor", "path": path}
    if value.startswith(("http://", "https://", "/", "?")):
        pagination["in"] = "url"
    return Hint(path, pagination)


def _members(document: Any, record_path: str) -> Iterator[tuple[str, str, Any]]:
    """The path, plain name and value of each member at the top of the document, or beside its records."""
    yield from _envelope_members(document, "")
    parent = record_path.rpartition(".")[0]
    if parent:
        yield from _envelope_members(value_at(document, parent), f"{parent}.")


def _envelope_members(envelope: Any, prefix: str) -> Iterator[tuple[str, str, Any]]:
    if not isinstance(envelope, dict):
        return
    for key, value in envelope.items():
        name = re.sub("[^a-z]", "", key.lower())
        yield prefix + key, name, value
        if name in _ENVELOPES:
            yield from _envelope_members(value, f"{prefix}{key}.")


def _whole_number(value: object) -> int:
    if isinstance(value, int | str) and str(value).isdecimal():
        return int(value)
    return 0
