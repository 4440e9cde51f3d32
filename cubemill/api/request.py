"""One HTTP request as a route sees it, and how a route is declared."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.types import Message

from cubemill.access.audit import Audit
from cubemill.access.roles import Caller, Roles
from cubemill.access.visibility import Visibility
from cubemill.core.errors import Invalid, NotFound, TooLarge
from cubemill.core.serialization import (
    decode_json,
    decode_yaml,
    is_nested_past,
)
from cubemill.core.threads import in_thread_if_large
from cubemill.runtime.service import Service
from cubemill.spec.model import Kind
from cubemill.spec.violations import parse_as
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File

T = TypeVar("T")

Id = Annotated[int, Meta(ge=0, le=2**56 - 1)]

_LARGEST_DOCUMENT = 4 << 20  # any body but one of records


class Page(Struct, frozen=True):
    page: Annotated[int, Meta(ge=1, le=2**31)] = 1
    size: Annotated[int, Meta(ge=1, le=10_000)] = 100

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    def reply(self, name: str, one_too_many: list[Any]) -> dict[str, object]:
        """Ask for `size + 1` items: the extra one shows that there is a next page."""
        next_page = self.page + 1 if len(one_too_many) > self.size else None
        return {name: one_too_many[: self.size], "page": self.page, "size": self.size, "next_page": next_page}


class Target(Struct, frozen=True):
    """The spec that a request is about."""

    ingestion_type: Kind
    ingestion_name: str

    @classmethod
    def of(cls, fields: Mapping[str, object]) -> "Target":
        stated = {name: value for name, value in fields.items() if value != ""}
        if isinstance(kind := stated.get("ingestion_type"), str):
            stated["ingestion_type"] = kind.lower()
        return parse_as(stated, cls)


@dataclass
class RequestContext:
    request: Request
    service: Service
    caller: Caller
    _body: bytes | None = field(default=None, init=False)  # kept, as the audit log reads it before the route does

    async def reach(self) -> Visibility:
        """Routes find specs, pipelines and schedules only through this."""
        return Visibility(self.caller, await self.service.catalog())

    async def file(self, pid: int) -> tuple[File, Visibility]:
        async with self.service.store.database.connection() as connection:
            file = await tracker.get(connection, pid)
            reach = Visibility(self.caller, await self.service.catalogs.current(connection))
        if not reach.sees_file(file):
            raise NotFound(f"No file has the pid {pid}")
        return file, reach

    def recording(self, audit: Audit, stated: Mapping[str, object]) -> AbstractAsyncContextManager[None]:
        return audit.recording(self.service.store.database, self.caller.identity, stated)

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def path_id(self, name: str) -> int:
        return from_text({name: self.path(name)}, dict[str, Id])[name]

    def query(self, shape: type[T]) -> T:
        return from_text(self.request.query_params, shape)

    async def body(self, limit: int, past_limit: str, take: Callable[[int], None] | None = None) -> bytes:
        declared = self.request.headers.get("content-length", "")
        if declared.isdigit() and int(declared) > limit:
            raise TooLarge(past_limit)
        chunks, size = [], 0
        async for chunk in self.request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > limit:
                raise TooLarge(past_limit)
            if take:
                take(len(chunk))
        return b"".join(chunks).removeprefix(b"\xef\xbb\xbf")

    async def decoded(self, body: bytes, decode: Callable[[bytes], Any] = decode_json) -> Any:
        settings, is_json = self.service.store.settings, decode is decode_json

        def checked() -> Any:
            value = decode(body)
            if is_nested_past(value, settings.max_nesting, body if is_json else None):
                raise Invalid(settings.limit_message("max_nesting", "The depth of the body"))
            return value

        return await (in_thread_if_large(len(body), checked) if is_json else asyncio.to_thread(checked))

    async def document(self) -> Any:
        """The body as JSON or YAML. An empty one is an empty object."""
        return await self._as_document(await self.short_body())

    async def parameters(self) -> dict[str, object]:
        """What the query and the body say together. The body may be a JSON object or a form."""
        body, stated = await self.short_body(), dict[str, object](self.request.query_params)
        if "form" not in self._content_type or "yaml" in self._content_type or body.lstrip().startswith(b"{"):
            return stated | parse_as(await self._as_document(body), dict[str, Any])

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async with Request(self.request.scope, replay).form(max_files=0) as form:
            return stated | dict(form)

    async def short_body(self) -> bytes:
        limit = min(_LARGEST_DOCUMENT, self.service.store.settings.max_json_bytes)
        if self._body is None:
            self._body = await self.body(
                limit, f"The body is past this route's limit of {limit:,} bytes (at most CUBEMILL_MAX_JSON_BYTES)"
            )
        return self._body

    @property
    def _content_type(self) -> str:
        return self.request.headers.get("content-type", "").lower()

    async def _as_document(self, body: bytes) -> Any:
        is_yaml = "yaml" in self._content_type
        return await self.decoded(body, decode_yaml if is_yaml else decode_json) if body.strip() else {}

    async def json(self, shape: type[T]) -> T:
        return parse_as(await self.document(), shape)


def from_text(values: Mapping[str, object], shape: type[T]) -> T:
    """For a query string or a form, where every value is text and a blank is not stated."""
    try:
        return msgspec.convert({name: value for name, value in values.items() if value != ""}, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"A parameter is wrong: {error}".replace("`$.", "`").replace(" - at `$[...]`", "")) from None


def moment(name: str, text: str | None) -> datetime | None:
    """A date means its midnight, and no offset means UTC."""
    if text is None:
        return None
    try:
        stated = datetime.fromisoformat(text)
        return stated.replace(tzinfo=stated.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid(f"{name} must be a date or a time, such as 2024-03-07 or 2024-03-07T09:30:00Z") from None


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    handle: Callable[[RequestContext], Awaitable[object]]  # gives a `Response`, or what to send as JSON
    roles: Roles | None  # who may call it; with no default, so that no route is left open by oversight
    audit: Audit | None = None
    from_cqube: bool = False  # such a route answers 400 to any client fault, as cQube does
