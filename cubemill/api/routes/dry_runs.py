"""Looking at a file without loading it: a dry run, or a proposed spec."""

import asyncio
from typing import BinaryIO

from cubemill.access.roles import EDITORS, SENDERS
from cubemill.api.multipart import read_form
from cubemill.api.request import Endpoint, RequestContext, Target
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.ingestion.validate.dry_run import dry_run
from cubemill.spec.model import Kind
from cubemill.spec.read_options import read_options_from_form


async def validate(call: RequestContext) -> object:
    service = call.service
    async with service.uploads.receiving() as buffer:
        form = await read_form(call, buffer)
        target, options = Target.of(form.fields), read_options_from_form(form.fields)
        spec = (await call.reach()).catalog.target_spec(target.ingestion_type, target.ingestion_name)
        async with service.dry_runs.turn():
            content = await _rewound(buffer)
            return await asyncio.to_thread(dry_run, form.file_name, content, spec, options, service.store.settings)


async def infer_spec(call: RequestContext) -> object:
    service = call.service
    async with service.uploads.receiving() as buffer:
        form = await read_form(call, buffer)
        stated_kind = form.fields.get("ingestion_type") or Kind.EVENT.value
        kind = Target.of({"ingestion_type": stated_kind, "ingestion_name": form.file_name}).ingestion_type
        name, options = form.fields.get("ingestion_name"), read_options_from_form(form.fields)
        async with service.dry_runs.turn():
            content = await _rewound(buffer)
            return await asyncio.to_thread(infer, form.file_name, content, kind, name, options, service.store.settings)


async def _rewound(buffer: UploadBuffer) -> BinaryIO:
    await asyncio.to_thread(buffer.temp_file.file.seek, 0)
    return buffer.temp_file.file


ENDPOINTS = [
    Endpoint("POST", "/ingestion/validate", validate, SENDERS),
    Endpoint("POST", "/spec/infer", infer_spec, EDITORS),
]
