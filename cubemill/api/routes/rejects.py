"""Routes that show a file's rejected rows, why they were rejected, and its warnings."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import BinaryIO

import polars as pl
from starlette.responses import Response

from cubemill.access.roles import SENDERS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.core.errors import NotFound
from cubemill.ingestion.corrections import downloads
from cubemill.ingestion.output.error_summary import read_error_groups, read_error_page
from cubemill.queries.formats import MEDIA_TYPES, Format
from cubemill.store.files import retention
from cubemill.store.tracker.model import Artifact, File


async def list_errors(context: RequestContext) -> object:
    return await _list_violations(context, Artifact.VIOLATIONS, "errors")


async def list_warnings(context: RequestContext) -> object:
    return await _list_violations(context, Artifact.WARNINGS, "warnings")


async def _list_violations(context: RequestContext, artifact: Artifact, name: str) -> object:
    file, _ = await context.file(context.path_id("pid"))
    page = context.query(Page)
    violations: list[dict[str, object]] = []
    if file.stats.size(artifact):
        with ExitStack() as stack:
            content = await _open_artifact(context, file, artifact, stack)
            violations = await asyncio.to_thread(
                read_error_page, content, file.stats.size(artifact), page.offset, page.size + 1
            )
    return page.reply(name, violations)


async def list_open_rows(context: RequestContext) -> object:
    page = context.query(Page)
    _, rows = await _open_rows(context)
    return page.reply("rows", downloads.as_records(rows.slice(page.offset, page.size + 1)))


async def errors_csv(context: RequestContext) -> Response:
    return await _download(context, downloads.as_csv, Format.CSV)


async def errors_xlsx(context: RequestContext) -> Response:
    return await _download(context, downloads.as_xlsx, Format.XLSX)


async def _download(context: RequestContext, encode: Callable[[pl.DataFrame], bytes], format: Format) -> Response:
    file, rows = await _open_rows(context)
    headers = {"Content-Disposition": f'attachment; filename="errors_{file.pid}.{format}"'}
    return Response(await asyncio.to_thread(encode, rows), headers=headers, media_type=MEDIA_TYPES[format])


async def _open_rows(context: RequestContext) -> tuple[File, pl.DataFrame]:
    store = context.service.store
    file, visibility = await context.file(context.path_id("pid"))
    try:
        return file, await downloads.open_rows(store, visibility.catalog.specs.get(file.spec_id or 0), file)
    except FileNotFoundError:
        raise NotFound(await retention.explain_missing(store, file)) from None


async def error_summary(context: RequestContext) -> object:
    file, _ = await context.file(context.path_id("pid"))
    if not file.stats.rejected:
        return {"faults": []}
    with ExitStack() as stack:
        content = await _open_artifact(context, file, Artifact.VIOLATIONS, stack)
        return {"faults": await asyncio.to_thread(read_error_groups, content, file.stats.violations_size)}


async def _open_artifact(context: RequestContext, file: File, artifact: Artifact, stack: ExitStack) -> BinaryIO:
    try:
        return await asyncio.to_thread(stack.enter_context, context.service.store.folders.open(file.name(artifact)))
    except FileNotFoundError:
        raise NotFound(await retention.explain_missing(context.service.store, file)) from None


# The reader role may not see rejected rows: they are kept as sent, with columns that the spec would have left out.
ENDPOINTS = [
    Endpoint("GET", "/ingestion/files/{pid}/errors", list_errors, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/errors.csv", errors_csv, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/errors.xlsx", errors_xlsx, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/faults", error_summary, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/rejected", list_open_rows, SENDERS),
    Endpoint("GET", "/ingestion/files/{pid}/warnings", list_warnings, SENDERS),
]
