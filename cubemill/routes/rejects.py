"""Reading a file's rejected rows and their faults."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from cubemill.access.callers import SENDERS
from cubemill.calls import Call, Endpoint, Page
from ingestion import rejects
from ingestion.fault_groups import stored_groups
from store import retention
from store.errors import NotFound
from store.files import File, Part


async def list_errors(call: Call) -> object:
    (file, _), page = await call.file(call.path_id("pid")), call.query(Page)
    faults: list[dict[str, object]] = []
    if file.tally.rejected:
        with ExitStack() as closing:
            content = await _opened(call, file, Part.FAULTS, closing)
            faults = await asyncio.to_thread(
                rejects.page_of_faults, content, file.tally.faults_size, page.offset, page.size + 1
            )
    return page.reply("errors", faults)


async def errors_csv(call: Call) -> Response:
    (file, reach), closing = await call.file(call.path_id("pid")), ExitStack()
    headers = {"Content-Disposition": f'attachment; filename="errors_{file.pid}.csv"'}
    if not file.tally.rejected:
        spec = reach.catalog.specs.get(file.spec_id or 0)
        return Response(rejects.header(spec.columns if spec else ()), headers=headers, media_type="text/csv")
    content = await _opened(call, file, Part.REJECTS, closing)

    def chunks() -> Iterator[bytes]:
        with closing:
            while chunk := content.read(min(1 << 20, file.tally.rejects_size - content.tell())):
                yield chunk

    return StreamingResponse(chunks(), headers=headers, media_type="text/csv")


async def fault_groups(call: Call) -> object:
    file, _ = await call.file(call.path_id("pid"))
    if not file.tally.rejected:
        return {"faults": []}
    with ExitStack() as closing:
        content = await _opened(call, file, Part.FAULTS, closing)
        return {"faults": await asyncio.to_thread(stored_groups, content, file.tally.faults_size)}


async def _opened(call: Call, file: File, part: Part, closing: ExitStack) -> BinaryIO:
    try:
        return await asyncio.to_thread(closing.enter_context, call.service.store.folders.open(file.name(part)))
    except FileNotFoundError:
        raise NotFound(await retention.why_gone(call.service.store, file)) from None


# Readers get no rejected rows: these are as they were sent, with columns that the spec would have left out.
ENDPOINTS = [
    Endpoint("GET", "/ingestion/files/{pid}/errors", list_errors, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/errors.csv", errors_csv, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/faults", fault_groups, SENDERS),
]
