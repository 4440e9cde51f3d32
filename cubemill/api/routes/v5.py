"""Routes that only cQube v5 has, each in terms of something that Cubemill does."""

from functools import partial
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.roles import EDITORS, SENDERS, SIGNED_IN
from cubemill.api.multipart import read_form
from cubemill.api.programs import processor_group
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.routes.records import send_records
from cubemill.api.routes.uploads import accept_form
from cubemill.core.errors import Invalid, NotFound
from cubemill.spec.model import Kind
from cubemill.spec.names import format_name
from cubemill.transformer import pipelines
from cubemill.transformer.runs import Trigger


class _StateChange(Struct, frozen=True):
    processor_group_name: str
    state: Literal["RUNNING", "STOPPED"]


async def upload_national_program(context: RequestContext) -> object:
    """An upload whose file's name, up to its first point, says which spec it is for."""
    async with context.service.uploads.receiving(context.caller.identity) as buffer:
        form = await read_form(context, buffer)
        file_name = PurePosixPath(form.file_name.replace("\\", "/")).name
        name = form.fields.get("ingestion_name") or file_name.partition(".")[0]
        spec = (await context.visibility()).catalog.named(name)
        if spec is None:
            raise NotFound(f"No spec is called '{format_name(name)}'; name the file after its spec")
        form.fields.update(ingestion_type=spec.kind, ingestion_name=spec.name)
        return await accept_form(context, buffer, form)


async def list_grammars(context: RequestContext) -> object:
    kind = context.path("type")
    if kind not in (Kind.EVENT, Kind.DIMENSION):
        raise Invalid("The type must be event or dimension")
    specs = (await context.visibility()).catalog.specs.values()
    return [{"id": spec.id, "name": spec.name, "schema": spec.definition.schema} for spec in specs if spec.kind == kind]


async def change_state(context: RequestContext) -> object:
    """Pauses or resumes a pipeline's schedule. With no schedule, `RUNNING` starts one run."""
    service = context.service
    body = await context.json(_StateChange)
    visibility = await context.visibility()
    name = processor_group(visibility, body.processor_group_name)
    if name.lower() in visibility.catalog.schedules:
        await pipelines.pause_schedule(service.specs, name, paused=body.state == "STOPPED")
    elif body.state == "RUNNING":
        async with service.store.database.transaction() as connection:
            await service.runner.start_pipeline(connection, name, Trigger.REQUEST)
    return {"message": f"changed the state of {body.processor_group_name}", "pipeline_name": name}


_AUDIT_STATE = Audit("schedule.change_state", "processor_group_name", details=("state",))

ENDPOINTS = [
    Endpoint("POST", "/ingestion/national_programs", upload_national_program, SENDERS, from_cqube=True),
    Endpoint("POST", "/ingestion/telemetryEvent", partial(send_records, Kind.EVENT), SENDERS, from_cqube=True),
    Endpoint("GET", "/ingestion/grammar/{type}", list_grammars, SIGNED_IN, from_cqube=True),
    Endpoint("POST", "/spec/change-state", change_state, EDITORS, _AUDIT_STATE, from_cqube=True),
]
