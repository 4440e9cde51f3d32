"""Looking at a file without loading it: a dry run, or a proposed spec."""

import asyncio
from typing import BinaryIO

from cubemill.access.callers import EDITORS, SENDERS
from cubemill.calls import Call, Endpoint, Target
from cubemill.forms import read_form
from ingestion.dry_run import dry_run
from ingestion.inferring import infer
from ingestion.uploads import Incoming
from spec.model import Kind
from spec.options import ReadOptions


async def validate(call: Call) -> object:
    service = call.service
    async with service.uploads.receiving() as incoming:
        form = await read_form(call, incoming)
        target, options = Target.of(form.fields), ReadOptions.from_form(form.fields)
        spec = (await call.reach()).catalog.receiver(target.ingestion_type, target.ingestion_name)
        async with service.dry_runs.turn():
            content = await _rewound(incoming)
            return await asyncio.to_thread(dry_run, form.file_name, content, spec, options, service.store.settings)


async def infer_spec(call: Call) -> object:
    service = call.service
    async with service.uploads.receiving() as incoming:
        form = await read_form(call, incoming)
        stated_kind = form.fields.get("ingestion_type") or Kind.EVENT.value
        kind = Target.of({"ingestion_type": stated_kind, "ingestion_name": form.file_name}).ingestion_type
        name, options = form.fields.get("ingestion_name"), ReadOptions.from_form(form.fields)
        async with service.dry_runs.turn():
            content = await _rewound(incoming)
            return await asyncio.to_thread(infer, form.file_name, content, kind, name, options, service.store.settings)


async def _rewound(incoming: Incoming) -> BinaryIO:
    await asyncio.to_thread(incoming.draft.file.seek, 0)
    return incoming.draft.file


ENDPOINTS = [
    Endpoint("POST", "/ingestion/validate", validate, SENDERS),
    Endpoint("POST", "/spec/infer", infer_spec, EDITORS),
]
