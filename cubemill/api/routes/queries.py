"""The route that reads loaded rows, as a page or as a download."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import quote

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from cubemill.access.roles import READERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.queries.builder import Query, Selection
from cubemill.queries.exports import export
from cubemill.queries.formats import MEDIA_TYPES, Format
from cubemill.queries.pages import page


class _Export(Struct, frozen=True):
    format: Format | None = None


async def query(context: RequestContext) -> object:
    service = context.service
    format = context.query(_Export).format
    body = await context.json(Query)
    visibility = await context.visibility()
    selection = await asyncio.to_thread(Selection, visibility.catalog, body, service.store.settings)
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


ENDPOINTS = [Endpoint("POST", "/query", query, READERS)]
