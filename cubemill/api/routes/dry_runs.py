"""Routes that read a file without loading it: the dry run, and spec inference."""

import asyncio
from typing import BinaryIO

from msgspec.structs import replace

from cubemill.access.permissions import permitted_definition
from cubemill.access.roles import EDITORS, SENDERS
from cubemill.access.visibility import Visibility
from cubemill.api.multipart import Form, read_form
from cubemill.api.request import Endpoint, RequestContext, Target
from cubemill.api.routes.uploads import follow_program, parse_upload, require_replaceable
from cubemill.core.errors import Invalid
from cubemill.cqube.checks import check_files
from cubemill.ingestion.inference.schema import infer
from cubemill.ingestion.receive.dry_runs import dry_run
from cubemill.ingestion.receive.uploads import UploadBuffer
from cubemill.runtime.load_trials import foresee_load
from cubemill.spec.model import Definition, Kind
from cubemill.spec.parser import parse_document
from cubemill.spec.read_options import read_options_from_form
from cubemill.transformer.load.outside_scope import find_outside


async def validate(context: RequestContext) -> object:
    service = context.service
    async with service.uploads.receiving(context.caller.identity) as buffer:
        form = await read_form(context, buffer, takes_grammar=True)
        if form.grammar is not None:
            return await _check_grammar(context, buffer, form, form.grammar)
        await follow_program(context, form, is_dry_run=True)
        visibility = await context.visibility()
        if form.fields.get("spec"):
            definition = await _unregistered_spec(context, visibility, form)
            visibility = Visibility(context.caller, visibility.whole.with_unregistered(definition))
            form.fields.update(ingestion_type=definition.kind, ingestion_name=definition.name)
        new_upload = parse_upload(context, visibility, form)
        await require_replaceable(context, new_upload)
        async with service.store.limits.for_dry_run(form.file_name, buffer.size).slot(context.caller.identity):
            catalog = visibility.whole
            report = await dry_run(
                service.store, catalog, buffer, new_upload, foresee_load, find_outside, visibility.redacted
            )
    if not visibility.sees_dependents(catalog.spec(new_upload.kind, new_upload.spec_name).id):
        return replace(report, restated_row_count=None)
    return report


async def _check_grammar(context: RequestContext, buffer: UploadBuffer, form: Form, grammar: bytes) -> object:
    """cQube v5's form of the route. Its `type` may go on, as in `event-data`."""
    store = context.service.store
    kind = form.fields.get("type", "").strip().lower().partition("-")[0]
    if kind not in (Kind.EVENT, Kind.DIMENSION):
        raise Invalid("With a grammar, type must be event or dimension")
    async with store.limits.for_dry_run(form.file_name, buffer.size).slot(context.caller.identity):
        data = (form.file_name, await _rewind(buffer)) if form.file_name else None
        return await asyncio.to_thread(check_files, Kind(kind), grammar, data, store.settings)


async def _unregistered_spec(context: RequestContext, visibility: Visibility, form: Form) -> Definition:
    """The spec in the form's field `spec`, as this caller could register it."""
    context.caller.require(EDITORS, "Trying a spec that is not registered")
    document = await context.decode(form.fields["spec"].encode())
    parsed = await asyncio.to_thread(parse_document, _kind_of(form), document, context.service.store.settings)
    permitted = await asyncio.to_thread(permitted_definition, visibility, parsed)
    return permitted.definition


def _kind_of(form: Form) -> Kind:
    given = form.fields.get("ingestion_type") or Kind.EVENT.value
    return Target.parse({"ingestion_type": given, "ingestion_name": form.file_name}).ingestion_type


async def infer_spec(context: RequestContext) -> object:
    service = context.service
    async with service.uploads.receiving(context.caller.identity) as buffer:
        form = await read_form(context, buffer)
        kind = _kind_of(form)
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
