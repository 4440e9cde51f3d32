"""Records from a JSON API. One pull is one file, so that a pull which fails on any page keeps nothing."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import count
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json
from cubemill.ingestion.readers.json import records_at
from cubemill.sources.connectors.base import InvalidField, Progress, Pull, SourceError, Writer
from cubemill.sources.connectors.rest.flatten import Flattener
from cubemill.sources.connectors.rest.incremental import Window, WindowState
from cubemill.sources.connectors.rest.pagination import OnePage, Page, Pagination
from cubemill.sources.net.http.auth import Auth, NoAuth
from cubemill.sources.net.http.placeholders import Placeholders, check_timezone, span_seconds
from cubemill.sources.net.http.requests import Request, RequestConfig
from cubemill.sources.net.http.responses import parse_json, value_at
from cubemill.sources.net.http.session import DEFAULT_RETRIES, Retries, Session, open_session
from cubemill.spec.names import format_list


class Config(RequestConfig, frozen=True, kw_only=True):
    auth: Auth = NoAuth()
    timezone: str = "UTC"
    retries: Retries = DEFAULT_RETRIES
    pagination: Pagination = OnePage()
    record_path: str = ""
    unnest: str | bool = True
    cursor_field: str | None = None
    id_field: str | None = None
    look_back: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cursor_field and (self.look_back is not None or "cursor" in self.placeholder_names()):
            raise InvalidField("look_back", "look_back and {cursor} need a cursor_field")
        if getattr(self.pagination, "part", None) == "body" and self.method == "GET":
            raise InvalidField("pagination", "Pagination in the body needs the method POST")
        self.look_back_span()  # raises if it is malformed

    def look_back_span(self) -> Decimal | None:
        """`look_back` as a number: seconds for a time, or else in the units of the cursor."""
        if self.look_back is None:
            return None
        span = span_seconds(self.look_back) if isinstance(self.look_back, str) else self.look_back
        if span is None or span < 0:
            raise InvalidField(
                "look_back", "look_back must be a whole number from 0, or a span such as 90s, 15m, 2h or 7d"
            )
        return Decimal(span)


class _Cursor(Struct, frozen=True):
    """What one pull stores for the next."""

    last_run: datetime | None = None  # the `{now}` of that pull, so that one period begins where the other ended
    window: WindowState | None = msgspec.field(name="memory", default=None)


def check(config: Config, pull: Pull) -> None:
    check_timezone(config.timezone)
    config.auth.check(pull)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Api"]:
    yield Api(config, pull)


@dataclass(frozen=True)
class Api:
    """The records of an API, read page by page."""

    config: Config
    pull: Pull

    def read(self, cursor: object, out: Writer) -> Progress:
        config = self.config
        previous = msgspec.convert(cursor or {}, _Cursor)
        placeholders = Placeholders.current(config.timezone, previous.last_run)
        window = self._window(previous.window, placeholders.now)
        if window:
            placeholders = replace(placeholders, cursor=window.start())
        request = config.request(placeholders)
        flattener = Flattener(self.pull.fields, config.unnest)
        with open_session(self.pull, request.url, config.auth, config.retries) as session:
            for records in self._pages(session, request):
                if window:
                    records = window.take_new(records)
                lines = [encode_json(row) for record in records for row in flattener.rows(record)]
                if lines:
                    out.write(b"\n".join(lines) + b"\n")
                if self.pull.is_probe and out.size:
                    return Progress()
        if window is None:
            return Progress(msgspec.to_builtins(_Cursor(placeholders.now)))
        # The first pull's records may not be new: an upload, or this source in another mode, may have brought them.
        is_new = previous.window is not None
        return Progress(msgspec.to_builtins(_Cursor(placeholders.now, window.state())), is_new=is_new)

    def _window(self, state: WindowState | None, now: datetime) -> Window | None:
        """The window that tells which records are new, or None if the config names no field to tell by."""
        fields = (self.config.cursor_field, self.config.id_field)
        if not any(fields):
            return None
        if state and (state.cursor_field, state.id_field) != fields:
            raise Invalid(
                "cursor_field or id_field has changed, so it cannot be told which records are loaded already. "
                "Change it back, or pull once with the mode FULL"
            )
        return Window(state or WindowState(*fields), self.config.look_back_span(), now)

    def _pages(self, session: Session, first: Request) -> Iterator[list[Any]]:
        """Yields the records of each page."""
        pagination = self.config.pagination
        page_numbers: dict[bytes, int] = {}  # by digest
        records_so_far = 0
        request = pagination.first(first)
        for number in count(1):
            response = session.send(request)
            document = None
            records = []
            if response.status_code != 204:
                document = parse_json(response)
                records = self._records(document, number)
            earlier = page_numbers.setdefault(_page_digest(request, records), number)
            if earlier != number:
                raise SourceError(
                    f"Page {number} repeats page {earlier}, so the pages may never end. Check the parameters under "
                    "pagination; if the server repeats its last page, set total_path or has_more_path"
                )
            yield records
            records_so_far += len(records)
            following = pagination.after(Page(request, response, document, records, number, records_so_far))
            if following is None:
                return
            request = self._with_secret_params(following, first.url)

    def _with_secret_params(self, request: Request, first_url: httpx2.URL) -> Request:
        """Adds the first URL's secret parameters. Servers leave an API key out of their links, and still expect it."""
        if request.url.origin != first_url.origin:
            return request
        secrets = self.pull.secrets.values()
        params = first_url.params.items()
        missing = {name: value for name, value in params if value in secrets and name not in request.url.params}
        return request.with_query(missing)

    def _records(self, document: Any, number: int) -> list[Any]:
        """The records in the document of page `number`. Raises if it has no list of them."""
        path = self.config.record_path
        pagination = self.config.pagination
        members = document if isinstance(document, dict) else {}
        records = records_at(document, path)
        if records is not None:
            # A lone object is one record, but not in a paged API, where it is the envelope around the records.
            is_envelope = not path and not isinstance(pagination, OnePage) and records == [document]
            if not is_envelope:
                return records
        elif _is_null(document, path) and not (members.get("error") or members.get("errors")):
            if number == 1 or pagination.ends_with_null:
                return []
            raise SourceError(
                f"Page {number} has null for its records, which may be the end or a failure. If this server's pages "
                "always end so, set pagination.ends_with_null"
            )
        message = f"Page {number} has no list of records at record_path '{path}'"
        if members:
            message += f"; its members are {format_list(members)}"
        raise SourceError(message)


def _page_digest(request: Request, records: list[Any]) -> bytes:
    """A digest of a page's records or, if it has none, of its request."""
    content = records or [str(request.url), request.headers.multi_items(), request.body]
    return hashlib.blake2b(encode_json(content), digest_size=16).digest()


def _is_null(document: Any, path: str) -> bool:
    """Whether the value at `path` is present and null, which is how some servers write an empty list."""
    if not path:
        return document is None
    parent_path, _, name = path.rpartition(".")
    parent = value_at(document, parent_path) if parent_path else document
    return isinstance(parent, dict) and name in parent and parent[name] is None
