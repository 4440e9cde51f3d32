"""One HTTP request as a route's handler sees it, and how a route is declared."""

import asyncio
import codecs
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from cubemill.access.audit import Audit
from cubemill.access.permissions import check_file_changeable, check_file_in_scope
from cubemill.access.roles import Caller, Roles
from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid, NotFound, TooLarge
from cubemill.core.serialization import decode_json, decode_yaml, is_nested_past
from cubemill.core.threads import in_thread_if_large
from cubemill.runtime.service import Service
from cubemill.spec.model import Kind
from cubemill.spec.violations import parse_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

T = TypeVar("T")

_MAX_IDEMPOTENCY_KEY_LENGTH = 255

Id = Annotated[int, Meta(ge=0, le=2**56 - 1)]

_MAX_DOCUMENT_BYTES = 4 << 20  # applies to every body except records and uploads


class Page(Struct, frozen=True):
    """The query parameters that choose one page of a list."""

    page: Annotated[int, Meta(ge=1, le=2**31)] = 1
    size: Annotated[int, Meta(ge=1, le=10_000)] = 100

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    def reply(self, name: str, items: list[Any]) -> dict[str, object]:
        """One page of `items`, under `name`. Fetch `size + 1` items: the extra one shows that there is a next page."""
        next_page = self.page + 1 if len(items) > self.size else None
        return {name: items[: self.size], "page": self.page, "size": self.size, "next_page": next_page}


class Target(Struct, frozen=True):
    """The spec that a request is about."""

    ingestion_type: Kind
    ingestion_name: str

    @classmethod
    def parse(cls, fields: Mapping[str, object]) -> "Target":
        given = {name: value for name, value in fields.items() if value != ""}
        kind = given.get("ingestion_type")
        if isinstance(kind, str):
            given["ingestion_type"] = kind.lower()
        return parse_as(given, cls)


@dataclass
class RequestContext:
    """What a handler is given: the request, the running service, and the authenticated caller."""

    request: Request
    service: Service
    caller: Caller
    _body: bytes | None = field(default=None, init=False)  # cached: the audit log reads it before the handler

    @property
    def idempotency_key(self) -> str | None:
        key = header(self.request, b"idempotency-key") or None
        if key and len(key) > _MAX_IDEMPOTENCY_KEY_LENGTH:
            raise Invalid(f"Idempotency-Key must have at most {_MAX_IDEMPOTENCY_KEY_LENGTH} characters")
        return key

    async def visibility(self) -> Visibility:
        """What the caller may see. Handlers look up specs, pipelines and schedules only through this."""
        return Visibility(self.caller, await self.service.catalog())

    async def file(self, pid: int) -> tuple[File, Visibility]:
        """The file with this pid, or `NotFound` if the caller may not see it."""
        async with self.service.store.database.connection() as connection:
            file = await tracker.get(connection, pid)
            visibility = Visibility(self.caller, await self.service.catalogs.current(connection))
        if not visibility.sees_file(file):
            raise NotFound(f"There is no file {pid}")
        return file, visibility

    async def changeable_file(self, pid: int) -> tuple[File, Visibility]:
        """The file with this pid, if the caller may replace, re-ingest and undo it."""
        file, visibility = await self.file(pid)
        check_file_changeable(visibility, file)
        if self.caller.scope:
            await check_file_in_scope(self.service.store, visibility, file)
        return file, visibility

    def recording(self, audit: Audit, given: Mapping[str, object]) -> AbstractAsyncContextManager[None]:
        """Records the change made inside the `with` block in the audit log."""
        return audit.recording(self.service.store.database, self.caller.identity, given)

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def path_id(self, name: str) -> int:
        return parse_parameters({name: self.path(name)}, dict[str, Id])[name]

    def query(self, target_type: type[T]) -> T:
        return parse_parameters(self.request.query_params, target_type)

    async def read_body(self, limit: int, limit_message: str, reserve: Callable[[int], None] | None = None) -> bytes:
        """Reads a body of at most `limit` bytes, less any byte-order mark. `reserve` is told each chunk's size."""
        content_length = header(self.request, b"content-length")
        if content_length.isdigit() and int(content_length) > limit:
            raise TooLarge(limit_message)
        chunks = []
        size = 0
        has_more = True
        while has_more:  # `Request.stream` costs as much as decoding a short body
            message = await self.request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            has_more = message.get("more_body", False)
            chunk = message.get("body", b"")
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                raise TooLarge(limit_message)
            if reserve:
                reserve(len(chunk))
        return b"".join(chunks).removeprefix(codecs.BOM_UTF8)

    async def decode(self, body: bytes, decoder: Callable[[bytes], Any] = decode_json) -> Any:
        """Decodes a body and enforces the limit on nesting. Only small JSON is decoded on the event loop."""
        settings = self.service.store.settings
        is_json = decoder is decode_json

        def decode_within_limit() -> Any:
            value = decoder(body)
            if is_nested_past(value, settings.max_nesting, body if is_json else None):
                raise Invalid(settings.limit_message("max_nesting", "The depth of the body"))
            return value

        if is_json:
            return await in_thread_if_large(len(body), decode_within_limit)
        return await asyncio.to_thread(decode_within_limit)

    async def document(self) -> Any:
        """The body as JSON or YAML. An empty one is an empty object."""
        return await self._as_document(await self.small_body())

    async def parameters(self) -> dict[str, object]:
        """The query's parameters, overridden by the body's. The body may be a JSON object or a form."""
        body = await self.small_body()
        given = dict[str, object](self.request.query_params)
        claims_form = "form" in self._content_type and "yaml" not in self._content_type
        if not claims_form or body.lstrip().startswith(b"{"):  # `curl -d` labels JSON as a form
            return given | parse_as(await self._as_document(body), dict[str, Any])

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async with Request(self.request.scope, replay).form(max_files=0) as form:
            return given | dict(form)

    async def small_body(self) -> bytes:
        """The body of a request that holds a document or parameters, read once."""
        limit = min(_MAX_DOCUMENT_BYTES, self.service.store.settings.max_json_bytes)
        if self._body is None:
            self._body = await self.read_body(
                limit, f"The body is past this route's limit of {limit:,} bytes (at most CUBEMILL_MAX_JSON_BYTES)"
            )
        return self._body

    @property
    def _content_type(self) -> str:
        return header(self.request, b"content-type").lower()

    async def _as_document(self, body: bytes) -> Any:
        if not body.strip():
            return {}
        if "yaml" in self._content_type:
            return await self.decode(body, decode_yaml)
        return await self.decode(body)

    async def json(self, target_type: type[T]) -> T:
        return parse_as(await self.document(), target_type)


def header(request: Request, name: bytes) -> str:
    """The first value of the header with this lower-case name, or "". It is several times as fast as Starlette's."""
    for key, value in request.scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return ""


def parse_parameters(values: Mapping[str, object], target_type: type[T]) -> T:
    """Converts a query string or a form, whose values are all text. A blank value counts as not given."""
    given = {name: value for name, value in values.items() if value != ""}
    try:
        return msgspec.convert(given, target_type, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"A parameter is wrong: {error}".replace("`$.", "`").replace(" - at `$[...]`", "")) from None


def parse_time(name: str, text: str | None) -> datetime | None:
    """Parses the ISO date or time in the parameter `name`. A date means its midnight, and no offset means UTC."""
    if text is None:
        return None
    try:
        given = datetime.fromisoformat(text)
        return given.replace(tzinfo=given.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid(f"{name} must be a date or a time, such as 2024-03-07 or 2024-03-07T09:30:00Z") from None


@dataclass(frozen=True)
class Endpoint:
    """A route, its handler, and who may call it."""

    method: str
    path: str
    handle: Callable[[RequestContext], Awaitable[object]]  # returns a `Response`, or what to send as JSON
    roles: Roles | None  # has no default, so that no route is left open by oversight
    audit: Audit | None = None
    from_cqube: bool = False  # such a route answers 400 in place of 404 and 409, as cQube does
