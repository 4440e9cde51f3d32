"""Routes that read a file without loading it: the dry run, and spec inference."""

import asyncio
from typing import BinaryIO

from cubemill.access.roles import EDITORS, SENDERS
from cubemill.api.multipart import read_form
from cubemill.api.request import Endpoint, RequestContext, Target
from cubemill.api.routes.uploads import parse_upload, require_replaceable
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.dry_runs import dry_run
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.runtime.load_trials import foresee_load
from cubemill.spec.model import Kind
from cubemill.spec.read_options import read_options_from_form


async def validate(context: RequestContext) -> object:
    service = context.service
    async with service.uploads.receiving(context.caller.identity) as buffer:
        form = await read_form(context, buffer)
        new_upload = await parse_upload(context, form)
        await require_replaceable(context, new_upload)
        visibility = await context.visibility()
        async with service.store.limits.for_dry_run(form.file_name, buffer.size).slot(context.caller.identity):
            return await dry_run(service.store, visibility.whole, buffer, new_upload, foresee_load, visibility.redacted)


async def infer_spec(context: RequestContext) -> object:
    service = context.service
    async with service.uploads.receiving(context.caller.identity) as buffer:
        form = await read_form(context, buffer)
        given_kind = form.fields.get("ingestion_type") or Kind.EVENT.value
        kind = Target.parse({"ingestion_type": given_kind, "ingestion_name": form.file_name}).ingestion_type
        name = form.fields.get("ingestion_name")
        options = read_options_from_form(form.fields)
        keep = form.fields.get("keep", "").replace(",", " ").split()
        async with service.store.limits.for_dry_run(form.file_name, buffer.size).slot(context.caller.identity):
            content = await _rewind(buffer)
            return await asyncio.to_thread(
                infer, form.file_name, content, kind, name, options, service.store.settings, keep=keep
            )


async def _rewind(buffer: UploadBuffer) -> BinaryIO:
    await asyncio.to_thread(buffer.temp_file.file.seek, 0)
    return buffer.temp_file.file


ENDPOINTS = [
    Endpoint("POST", "/ingestion/validate", validate, SENDERS),
    Endpoint("POST", "/spec/infer", infer_spec, EDITORS),
]
