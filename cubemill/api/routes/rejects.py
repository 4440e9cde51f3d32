"""Reading a file's rejected rows and their faults."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from starlette.responses import Response, StreamingResponse

from cubemill.access.roles import SENDERS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.core.errors import NotFound
from cubemill.ingestion.output import rejects
from cubemill.ingestion.output.error_summary import stored_groups
from cubemill.store.files import retention
from cubemill.store.tracker.model import Artifact, File


async def list_errors(call: RequestContext) -> object:
    (file, _), page = await call.file(call.path_id("pid")), call.query(Page)
    faults: list[dict[str, object]] = []
    if file.stats.rejected:
        with ExitStack() as closing:
            content = await _opened(call, file, Artifact.VIOLATIONS, closing)
            faults = await asyncio.to_thread(
                rejects.page_of_violations, content, file.stats.violations_size, page.offset, page.size + 1
            )
    return page.reply("errors", faults)


async def errors_csv(call: RequestContext) -> Response:
    (file, reach), closing = await call.file(call.path_id("pid")), ExitStack()
    headers = {"Content-Disposition": f'attachment; filename="errors_{file.pid}.csv"'}
    if not file.stats.rejected:
        spec = reach.catalog.specs.get(file.spec_id or 0)
        return Response(rejects.header(spec.columns if spec else ()), headers=headers, media_type="text/csv")
    content = await _opened(call, file, Artifact.REJECTS, closing)

    def chunks() -> Iterator[bytes]:
        with closing:
            while chunk := content.read(min(1 << 20, file.stats.rejects_size - content.tell())):
                yield chunk

    return StreamingResponse(chunks(), headers=headers, media_type="text/csv")


async def fault_groups(call: RequestContext) -> object:
    file, _ = await call.file(call.path_id("pid"))
    if not file.stats.rejected:
        return {"faults": []}
    with ExitStack() as closing:
        content = await _opened(call, file, Artifact.VIOLATIONS, closing)
        return {"faults": await asyncio.to_thread(stored_groups, content, file.stats.violations_size)}


async def _opened(call: RequestContext, file: File, artifact: Artifact, closing: ExitStack) -> BinaryIO:
    try:
        return await asyncio.to_thread(closing.enter_context, call.service.store.folders.open(file.name(artifact)))
    except FileNotFoundError:
        raise NotFound(await retention.why_gone(call.service.store, file)) from None


# Readers get no rejected rows: these are as they were sent, with columns that the spec would have left out.
ENDPOINTS = [
    Endpoint("GET", "/ingestion/files/{pid}/errors", list_errors, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/errors.csv", errors_csv, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/faults", fault_groups, SENDERS),
]
