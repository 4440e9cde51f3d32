"""Routes that read loaded rows, as a page or as a download, and that count who has not reported."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import date
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import asdict
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from cubemill.access.roles import READERS
from cubemill.api.request import Endpoint, RequestContext, parse_parameters
from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_yaml
from cubemill.queries import short_forms
from cubemill.queries.builder import Selection
from cubemill.queries.coverage import coverage
from cubemill.queries.exports import export
from cubemill.queries.formats import MEDIA_TYPES, Format
from cubemill.queries.model import Query
from cubemill.queries.pages import page
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as


class _Export(Struct, frozen=True):
    format: Format | None = None


class _Scalars(Struct, frozen=True):
    """The parameters of a query's URL that have one value."""

    limit: int | None = None
    cursor: str | None = None
    replaced: bool = False
    timezone: str | None = None
    year_starts: int = 1


class _Period(Struct, frozen=True):
    period: date | None = None


async def query(context: RequestContext) -> object:
    return await _answer(context, await context.json(Query))


async def query_by_url(context: RequestContext) -> object:
    return await _answer(
        context, await asyncio.to_thread(_parse_url, context.path("name"), context.request.query_params)
    )


async def event_coverage(context: RequestContext) -> object:
    store = context.service.store
    visibility = await context.visibility()
    async with store.limits.queries.slot(context.caller.identity):
        return await coverage(store, visibility, context.path("name"), context.query(_Period).period)


def _parse_url(name: str, parameters: QueryParams) -> Query:
    known = [*_Scalars.__struct_fields__, *short_forms.PARSERS, "where", "format"]
    unknown = [key for key in parameters if key not in known]
    if unknown:  # a misspelt filter must not give all rows
        raise Invalid(f"Unknown parameter {format_list(unknown)}; a query takes {format_list(known)}")
    given: dict[str, Any] = {"name": name, **asdict(parse_parameters(parameters, _Scalars))}
    for key, parse in short_forms.PARSERS.items():
        if key in parameters:
            given[key] = parse(filter(None, parameters.getlist(key)))
    conditions = list(filter(None, parameters.getlist("where")))
    if len(conditions) > 1:
        raise Invalid("Give where once; an expression can join several tests with 'and'")
    for text in conditions:
        given["where"] = decode_yaml(text) if short_forms.is_document(text) else text
    return parse_as(given, Query)


async def _answer(context: RequestContext, body: Query) -> object:
    service = context.service
    format = context.query(_Export).format
    visibility = await context.visibility()
    selection = await asyncio.to_thread(Selection, visibility, body, service.store.settings)
    if format is None:
        async with service.store.limits.queries.slot(context.caller.identity):
            return await page(service.store, selection, body)
    chunks = export(service.store, context.caller.identity, selection, body, format)
    first = await anext(chunks)  # until something is sent, an error can still set the response's status
    return _Download(first, chunks, selection.spec.table, format, service.store.settings.query_seconds)


class _Download(StreamingResponse):
    """A streamed response that closes its source as soon as the client goes away or stops reading.

    An error half-way breaks the connection, so that a partial download is never taken for a whole one.
    """

    def __init__(
        self, first: bytes, rest: AsyncGenerator[bytes], name: str, format: Format, timeout_seconds: int
    ) -> None:
        super().__init__(rest, 200, {"Content-Disposition": _attachment(f"{name}.{format}")}, MEDIA_TYPES[format])
        self._first = first
        self._rest = rest
        self._timeout_seconds = timeout_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        chunk = self._first
        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while not await request.is_disconnected():
                next_chunk = await anext(self._rest, None)
                async with asyncio.timeout(self._timeout_seconds):
                    await send({"type": "http.response.body", "body": chunk, "more_body": next_chunk is not None})
                if next_chunk is None:
                    return
                chunk = next_chunk


def _attachment(file_name: str) -> str:
    if file_name.isascii():
        return f'attachment; filename="{file_name}"'
    return f"attachment; filename*=UTF-8''{quote(file_name)}"


ENDPOINTS = [
    Endpoint("POST", "/query", query, READERS),
    Endpoint("GET", "/query/{name}", query_by_url, READERS),
    Endpoint("GET", "/spec/event/{name}/coverage", event_coverage, READERS),
]
