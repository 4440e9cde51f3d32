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
from cubemill.sources.connectors.base import Progress, Pull, SourceError, Writer
from cubemill.sources.connectors.rest.flatten import Flattener
from cubemill.sources.connectors.rest.incremental import Memory, Window
from cubemill.sources.connectors.rest.pagination import OnePage, Page, Paging
from cubemill.sources.net.http.auth import Auth, NoAuth
from cubemill.sources.net.http.placeholders import Placeholders, seconds_in
from cubemill.sources.net.http.requests import Request, RequestConfig
from cubemill.sources.net.http.responses import json_of, value_at
from cubemill.sources.net.http.session import RETRIES, Retries, Session, open_session
from cubemill.spec.names import format_list
from cubemill.store.jobs.cron import time_zone


class Config(RequestConfig, frozen=True, kw_only=True):
    auth: Auth = NoAuth()
    timezone: str = "UTC"
    retries: Retries = RETRIES
    pagination: Paging = OnePage()
    record_path: str = ""
    unnest: str | bool = True
    cursor_field: str | None = None
    id_field: str | None = None
    look_back: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cursor_field and (self.look_back is not None or "cursor" in self.placeholder_names()):
            raise ValueError("look_back and {cursor} need a cursor_field")
        if getattr(self.pagination, "part", None) == "body" and self.method == "GET":
            raise ValueError("Pagination in the body needs the method POST")
        self.look_back_span()

    def look_back_span(self) -> Decimal | None:
        if self.look_back is None:
            return None
        span = seconds_in(self.look_back) if isinstance(self.look_back, str) else self.look_back
        if span is None or span < 0:
            raise ValueError("look_back must be a whole number from 0, or a span such as 90s, 15m, 2h or 7d")
        return Decimal(span)


class _Cursor(Struct, frozen=True):
    last_run: datetime | None = None  # the `{now}` of that pull, so that one period begins where the other ended
    memory: Memory | None = None


def check(config: Config, pull: Pull) -> None:
    time_zone(config.timezone)
    config.auth.check(pull)


@contextmanager
def connect(config: Config, pull: Pull) -> Iterator["Api"]:
    yield Api(config, pull)


@dataclass(frozen=True)
class Api:
    config: Config
    pull: Pull

    def read(self, cursor: object, out: Writer) -> Progress:
        config, before = self.config, msgspec.convert(cursor or {}, _Cursor)
        placeholders = Placeholders.at_present(config.timezone, before.last_run)
        window = self._window(before.memory, placeholders.now)
        request = config.request(replace(placeholders, cursor=window.start() if window else None))
        flattener = Flattener(self.pull.fields, config.unnest)
        with open_session(self.pull, request.url, config.auth, config.retries) as session:
            for records in self._pages(session, request):
                new = filter(window.admits, records) if window else records
                if lines := [encode_json(row) for record in new for row in flattener.rows(record)]:
                    out.write(b"\n".join(lines) + b"\n")
                if window:
                    window.turn_page()
                if self.pull.is_probe and out.size:
                    return Progress()
        after = _Cursor(placeholders.now, window.memory() if window else None)
        # The first pull cannot vouch for its records: an upload, or this source in another mode, may have brought them.
        return Progress(msgspec.to_builtins(after), is_new=bool(window and before.memory))

    def _window(self, memory: Memory | None, now: datetime) -> Window | None:
        fields = self.config.cursor_field, self.config.id_field
        if not any(fields):
            return None
        if memory and (memory.cursor_field, memory.id_field) != fields:
            raise Invalid(
                "cursor_field or id_field has changed, so it cannot be told which records are loaded already. "
                "Change it back, or pull once with the mode FULL"
            )
        return Window(memory or Memory(*fields), self.config.look_back_span(), now)

    def _pages(self, session: Session, first: Request) -> Iterator[list[Any]]:
        paging, so_far = self.config.pagination, 0
        keys = self._secret_params(first.url)
        numbers: dict[bytes, int] = {}  # of each page, by a digest of its records or, if it has none, of its request
        request = paging.first(first)
        for number in count(1):
            reply = session.send(request)
            document = None if reply.status_code == 204 else json_of(reply)
            records = [] if reply.status_code == 204 else self._records(document, number)
            content = records or [str(request.url), request.headers.multi_items(), request.body]
            earlier = numbers.setdefault(hashlib.blake2b(encode_json(content), digest_size=16).digest(), number)
            if earlier != number:
                raise SourceError(
                    f"Page {number} repeats page {earlier}, so the pages may never end. Check the parameters under "
                    "pagination; if the server repeats its last page, set total_path or has_more_path"
                )
            yield records
            so_far += len(records)
            if (following := paging.after(Page(request, reply, document, records, number, so_far))) is None:
                return
            left_out = {name: key for name, key in keys.items() if name not in following.url.params}
            request = following.with_query(left_out) if following.url.origin == first.url.origin else following

    def _secret_params(self, url: httpx2.URL) -> dict[str, str]:
        """Servers leave a key out of their links, and still expect it."""
        return {name: value for name, value in url.params.items() if value in self.pull.secrets.values()}

    def _records(self, document: Any, number: int) -> list[Any]:
        path = self.config.record_path
        members = document if isinstance(document, dict) else {}
        if (records := records_at(document, path)) is not None:
            if path or isinstance(self.config.pagination, OnePage) or records != [document]:
                return records
        elif _is_null(document, path) and not (members.get("error") or members.get("errors")):
            if number == 1 or self.config.pagination.ends_with_null:
                return []
            raise SourceError(
                f"Page {number} has null for its records, which may be the end or a failure. If this server's pages "
                "always end so, set pagination.ends_with_null"
            )
        hint = f"; its members are {format_list(members)}" if members else ""
        raise SourceError(f"Page {number} has no list of records at record_path '{path}'{hint}")


def _is_null(document: Any, path: str) -> bool:
    """Some servers write an empty list so."""
    within, _, name = path.rpartition(".")
    parent = value_at(document, within) if within else document
    return (isinstance(parent, dict) and name in parent and parent[name] is None) if path else document is None
