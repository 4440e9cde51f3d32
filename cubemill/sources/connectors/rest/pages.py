"""Fetches an API's pages in turn, and takes them to have ended only when nothing speaks against it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import httpx2

from cubemill.core.serialization import encode_json
from cubemill.ingestion.readers.json import records_at
from cubemill.sources.connectors.base import SourceError
from cubemill.sources.connectors.rest import hints
from cubemill.sources.connectors.rest.hints import Hint
from cubemill.sources.connectors.rest.pagination import Counted, Cursor, OnePage, Page, Pagination
from cubemill.sources.net.http.requests import Request
from cubemill.sources.net.http.responses import StatusError, parse_json, value_at
from cubemill.sources.net.http.session import Session
from cubemill.spec.names import format_list

_IF_MISREAD = "If the reply means something else by that, set pagination.detect to false"


@dataclass
class Pages:
    """The pages of one pull."""

    session: Session
    pagination: Pagination
    record_path: str
    _records_so_far: int = 0
    _total: int = 0  # the highest that any page has given, since a wrongly empty page may give 0
    _next_page: Hint | None = None  # from the last page that had a body

    def records(self, first: Request) -> Iterator[list[Any]]:
        """Yields the records of each page."""
        page_numbers: dict[bytes, int] = {}  # by digest
        request = self.pagination.first(first)
        for number in count(1):
            page = self._fetch(request, number)
            if not page.records and not isinstance(self.pagination, OnePage):
                page = self._fetch(request, number)
            earlier = page_numbers.setdefault(_digest(page), number)
            if earlier != number:
                raise SourceError(
                    f"Page {number} repeats page {earlier}, so the pages may never end. Check the parameters under "
                    "pagination; if the server repeats its last page, set total_path or has_more_path"
                )
            yield page.records
            self._records_so_far = page.records_so_far
            self._note_hints(page)
            following = self.pagination.after(page)
            if following is None:
                self._confirm_end(page)
                return
            request = self._with_secret_params(following, first.url)

    def _fetch(self, request: Request, number: int, *, is_past_end: bool = False) -> Page:
        """Fetches a page. Where pages are counted, a 404 after the first is an empty page."""
        try:
            response = self.session.send(request)
        except StatusError as error:
            may_be_missing = number > 1 and isinstance(self.pagination, Counted) and not self.pagination.has_more_path
            if error.response.status_code != 404 or not may_be_missing:
                raise
            return Page(request, error.response, None, [], number, self._records_so_far)
        document = None
        records = []
        if response.status_code != 204:
            document = parse_json(response)
            may_be_null = number == 1 or is_past_end or self.pagination.ends_with_null
            records = self._records_in(document, number, may_be_null=may_be_null)
        return Page(request, response, document, records, number, self._records_so_far + len(records))

    def _records_in(self, document: Any, number: int, *, may_be_null: bool) -> list[Any]:
        """The records in the document of page `number`. Raises if it has no list of them."""
        path = self.record_path
        records = records_at(document, path)
        is_lone_object = records == [document]
        has_data = hints.has_data(document) if is_lone_object else bool(records)
        if not has_data and hints.reports_failure(document):
            raise SourceError(f"Page {number} reports an error, and has no list of records or an empty one")
        if records is not None:
            # A lone object is one record, but not in a paged API, where it is the envelope around the records.
            if not is_lone_object or isinstance(self.pagination, OnePage):
                return records
        elif _is_null(document, path):
            if may_be_null:
                return []
            raise SourceError(
                f"Page {number} has null for its records, which may be the end or a failure. If this server's pages "
                "always end so, set pagination.ends_with_null"
            )
        message = f"Page {number} has no list of records at record_path '{path}'"
        if isinstance(document, dict) and document:
            message += f"; its members are {format_list(document)}"
        raise SourceError(message)

    def _note_hints(self, page: Page) -> None:
        """Remembers what the page says about the others."""
        self._total = max(self._total, self.pagination.total(page) or 0)
        if page.document is None or not self.pagination.detects:
            return
        total = hints.find_total(page.response, page.document, self.record_path)
        if page.records == [page.document]:
            # This is one record, or with no record_path an envelope, whose total speaks of the list in it.
            lengths = [len(value) for value in page.document.values() if isinstance(value, list)]
            if not lengths or total <= max(lengths):
                total = 0
        self._total = max(self._total, total)
        self._next_page = hints.find_next_page(page.response, page.document, self.record_path, page.number)

    def _confirm_end(self, page: Page) -> None:
        """Raises if there is any sign that records follow this page."""
        pagination = self.pagination
        ended = f"The pages end after {page.records_so_far:,} records"
        hint = self._next_page
        is_spent_cursor = hint and isinstance(pagination, Cursor) and hint.path == pagination.path
        if hint and not is_spent_cursor:
            raise SourceError(
                f"{ended}, but the reply links to a next page or tells of one, in '{hint.path}'. "
                f"Set pagination to {hint.setting}. {_IF_MISREAD}"
            )
        if page.records_so_far < self._total:
            message = f"{ended}, but the server says that there are {self._total:,}"
            if isinstance(pagination, OnePage):
                message += '. Set pagination to {"type":"page"} or {"type":"offset"}'
            if pagination.detects:
                message += f". {_IF_MISREAD}"
            raise SourceError(message)
        if isinstance(pagination, Counted) and not page.records and pagination.has_more_path is None:
            following = self._fetch(pagination.past(page), page.number + 1, is_past_end=True)
            if following.records:
                raise SourceError(
                    f"Page {page.number} is empty, but the next has records, so some may be missing. "
                    "If this server's pages can rightly be empty, set pagination.has_more_path"
                )

    def _with_secret_params(self, request: Request, first_url: httpx2.URL) -> Request:
        """Adds the first URL's secret parameters. Servers leave an API key out of their links, and still expect it."""
        if request.url.origin != first_url.origin:
            return request
        secrets = self.session.pull.secrets.values()
        params = first_url.params.items()
        missing = {name: value for name, value in params if value in secrets and name not in request.url.params}
        return request.with_query(missing)


def _digest(page: Page) -> bytes:
    """A digest of a page's records or, if it has none, of its request."""
    request = page.request
    content = page.records or [str(request.url), request.headers.multi_items(), request.body]
    return hashlib.blake2b(encode_json(content), digest_size=16).digest()


def _is_null(document: Any, path: str) -> bool:
    """Whether the value at `path` is present and null, which is how some servers write an empty list."""
    if not path:
        return document is None
    parent_path, _, name = path.rpartition(".")
    parent = value_at(document, parent_path) if parent_path else document
    return isinstance(parent, dict) and name in parent and parent[name] is None
