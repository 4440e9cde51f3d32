"""Reading loaded rows."""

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


class _Wanted(Struct, frozen=True):
    format: Format | None = None


async def query(context: RequestContext) -> object:
    service, format, asked = context.service, context.query(_Wanted).format, await context.json(Query)
    selection = await asyncio.to_thread(Selection, (await context.visibility()).catalog, asked)
    if format is None:
        async with service.queries.turn():
            return await page(service.store, selection, asked)
    chunks = export(service.store, service.exports, selection, asked, format)
    first = await anext(chunks)  # until something is sent, a fault can still have its own status
    return _Download(first, chunks, selection.spec.table, format, service.store.settings.query_seconds)


class _Download(StreamingResponse):
    """Closes its source as soon as the client goes away or stops reading.

    A fault half-way breaks the connection, so that a part is never taken for the whole.
    """

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes], name: str, format: Format, patience: int) -> None:
        file_name = f'filename="{name}.{format}"' if name.isascii() else f"filename*=UTF-8''{quote(name)}.{format}"
        super().__init__(rest, 200, {"Content-Disposition": f"attachment; {file_name}"}, MEDIA_TYPES[format])
        self._first, self._rest, self._patience = first, rest, patience

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, chunk = Request(scope, receive), self._first
        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while not await request.is_disconnected():
                following = await anext(self._rest, None)
                async with asyncio.timeout(self._patience):
                    await send({"type": "http.response.body", "body": chunk, "more_body": following is not None})
                if following is None:
                    return
                chunk = following


ENDPOINTS = [Endpoint("POST", "/query", query, READERS)]
