"""Records from a JSON API. One pull is one file, so that a pull which fails on any page keeps nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json
from cubemill.sources.connectors.base import InvalidField, Progress, Pull, RecordIds, Writer
from cubemill.sources.connectors.look_back import CURSOR_FIELD, ID_FIELD, LookBack, parse_look_back
from cubemill.sources.connectors.rest.flatten import Flattener
from cubemill.sources.connectors.rest.incremental import Window, WindowState
from cubemill.sources.connectors.rest.pages import Pages
from cubemill.sources.connectors.rest.pagination import OnePage, Pagination
from cubemill.sources.labels import Label
from cubemill.sources.net.http.auth import Auth, NoAuth
from cubemill.sources.net.http.placeholders import Placeholders, check_timezone
from cubemill.sources.net.http.requests import RequestConfig
from cubemill.sources.net.http.session import DEFAULT_RETRIES, Retries, open_session


class Config(RequestConfig, frozen=True, kw_only=True):
    auth: Auth = NoAuth()
    timezone: Annotated[str, Label("Time zone of its dates", advanced=True)] = "UTC"
    retries: Retries = DEFAULT_RETRIES
    pagination: Pagination = OnePage()
    record_path: Annotated[str, Label("Path of the records", "Where their list is in the reply.", example="data")] = ""
    unnest: Annotated[
        str | bool,
        Label("Nested list to turn into rows", "Its name; true to find it; false to keep lists whole.", advanced=True),
    ] = True
    cursor_field: Annotated[str | None, CURSOR_FIELD] = None
    id_field: Annotated[str | None, ID_FIELD] = None
    look_back: LookBack = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cursor_field and (self.look_back is not None or "cursor" in self.placeholder_names()):
            raise InvalidField("look_back", "look_back and {cursor} need a cursor_field")
        if getattr(self.pagination, "part", None) == "body" and self.method == "GET":
            raise InvalidField("pagination", "Pagination in the body needs the method POST")
        parse_look_back(self.look_back)  # raises if it is malformed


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
            for records in Pages(session, config.pagination, config.record_path).records(request):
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
        ids = None
        if config.id_field:
            ids = RecordIds(
                config.id_field,
                identify_rows=not flattener.has_unnested,
                have_changed=window.has_changed_records,
                may_be_known=is_new and config.cursor_field not in (None, config.id_field),
            )
        return Progress(msgspec.to_builtins(_Cursor(placeholders.now, window.state())), is_new=is_new, ids=ids)

    def _window(self, state: WindowState | None, now: datetime) -> Window | None:
        """The window that tells which records are new, or None if the config names no field to tell by."""
        fields = (self.config.cursor_field, self.config.id_field)
        if not any(fields):
            return None
        if state and (state.cursor_field, state.id_field) != fields:
            raise Invalid(
                "cursor_field or id_field has changed, so it cannot be told which records are loaded already. "
                "Change it back, or reset the source"
            )
        return Window(state or WindowState(*fields), parse_look_back(self.config.look_back), now)
