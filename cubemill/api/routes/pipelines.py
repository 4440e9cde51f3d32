"""Routes for pipelines and their schedules, and cQube's route for transformers."""

from functools import partial

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.permissions import changeable_pipeline, check_pipeline
from cubemill.access.roles import EDITORS, READERS
from cubemill.access.visibility import Visibility
from cubemill.api.programs import processor_group
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import next_runs
from cubemill.core.errors import Invalid
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import value_at
from cubemill.spec.model import Kind
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection
from cubemill.store.jobs.scheduler import Schedule
from cubemill.transformer import pipelines


class _Transformer(Struct, frozen=True):
    ingestion_name: str
    operation: str


class _NewSchedule(Struct, frozen=True):
    pipeline_name: str
    scheduled_at: str
    timezone: str | None = None


class _GroupSchedule(Struct, frozen=True):
    """cQube v5's form of a new schedule."""

    processor_group_name: str
    scheduled_at: str
    timezone: str | None = None


class _Seen(Struct, frozen=True):
    """The version of the schedule that the sender of a change has seen."""

    version: str | None = None


async def add_transformer(context: RequestContext) -> object:
    body = await context.json(_Transformer)
    catalog = (await context.visibility()).catalog
    if body.operation not in ("dataset", "dimension"):
        raise Invalid("Invalid operation type")
    spec = catalog.named(body.ingestion_name)
    is_for_dimension = body.operation == "dimension"
    if spec is None or (spec.kind is Kind.DIMENSION) != is_for_dimension:
        raise Invalid(f"No {'dimension' if is_for_dimension else 'event'} found")
    transformers = [{"pid": target.id, "filename": f"{target.name}.py"} for target in pipelines.fed_by(catalog, spec)]
    return {"message": "Transformer created successfully", "response": transformers}


async def add_pipeline(context: RequestContext) -> object:
    new = await context.json(pipelines.NewPipeline)

    async def add(connection: Connection, catalog: Catalog) -> None:
        await save_pipeline(context, connection, Visibility(context.caller, catalog), new)

    with (await context.visibility()).redacting():  # what blocks the change may be a hidden dataset
        await context.service.specs.edit(add)
    return {"message": "Processor group created successfully"}


async def save_pipeline(
    context: RequestContext, connection: Connection, visibility: Visibility, new: pipelines.NewPipeline
) -> None:
    """Adds a pipeline, if the caller may, in a transaction that holds the `SPECS` lock."""
    check_pipeline(visibility, new)
    with visibility.redacting():
        await pipelines.add_pipeline(context.service.specs, connection, visibility.whole, new)


async def list_pipelines(context: RequestContext) -> object:
    catalog = (await context.visibility()).catalog
    entries = [
        {
            "pipeline_name": pipeline.name,
            "pipeline_type": pipeline.pipeline_type,
            "pipeline": pipeline.steps,
            "loads": [spec.name for spec in catalog.loaded_by(pipeline)],
        }
        for pipeline in catalog.pipelines.values()
    ]
    return {"pipelines": entries}


async def remove_pipeline(context: RequestContext) -> object:
    name = await _changeable_name(context, context.path("name"))
    pipeline = await pipelines.remove_pipeline(context.service.specs, name)
    return {"message": f"{pipeline.name} has been deleted"}


async def set_schedule(context: RequestContext) -> object:
    document = await context.document()
    body: _NewSchedule | _GroupSchedule
    if value_at(document, "processor_group_name") is None:
        body = parse_as(document, _NewSchedule)
        name = await _changeable_name(context, body.pipeline_name)
        message = f"{name} has been successfully scheduled"
    else:
        body = parse_as(document, _GroupSchedule)
        name = processor_group(await context.visibility(), body.processor_group_name)
        message = "Successfully updated the schedule"
    timezone = body.timezone or context.service.store.settings.timezone_or_utc
    schedule = await pipelines.set_schedule(
        context.service.specs, name, body.scheduled_at, timezone, seen_version=context.query(_Seen).version
    )
    if schedule.paused:
        message += ", and stays paused until it is resumed"
    return {"message": message, **_schedule_entry(schedule)}


async def list_schedules(context: RequestContext) -> object:
    catalog = (await context.visibility()).catalog
    return {
        "schedules": [_schedule_entry(schedule) for schedule in catalog.schedules.values()],
        "default_timezone": context.service.store.settings.timezone_or_utc,
    }


async def pause_schedule(paused: bool, context: RequestContext) -> object:
    name = await _changeable_name(context, context.path("name"))
    schedule = await pipelines.pause_schedule(context.service.specs, name, paused=paused)
    state = "paused" if paused else "resumed"
    return {"message": f"{schedule.name} has been {state}", **_schedule_entry(schedule)}


async def remove_schedule(context: RequestContext) -> object:
    name = await _changeable_name(context, context.path("name"))
    schedule = await pipelines.remove_schedule(context.service.specs, name, seen_version=context.query(_Seen).version)
    return {"message": f"{schedule.name} is no longer scheduled"}


async def _changeable_name(context: RequestContext, pipeline_name: str) -> str:
    """The pipeline's name as it was registered. Raises if the caller may not change the pipeline."""
    return changeable_pipeline(await context.visibility(), pipeline_name).name


def _schedule_entry(schedule: Schedule) -> dict[str, object]:
    return {
        "pipeline_name": schedule.name,
        "scheduled_at": schedule.scheduled_at,
        "timezone": schedule.timezone,
        "paused": schedule.paused,
        "next_runs": next_runs(schedule),
        "version": schedule.version,
    }


AUDIT_CREATE = Audit("pipeline.create", "pipeline_name", details=("pipeline_type",))
AUDIT_SCHEDULE = Audit("schedule.set", "pipeline_name", "processor_group_name", details=("scheduled_at", "timezone"))

ENDPOINTS = [
    Endpoint("POST", "/spec/transformer", add_transformer, EDITORS, from_cqube=True),
    Endpoint("POST", "/spec/pipeline", add_pipeline, EDITORS, AUDIT_CREATE, from_cqube=True),
    Endpoint("GET", "/spec/pipeline", list_pipelines, READERS),
    Endpoint("DELETE", "/spec/pipeline/{name}", remove_pipeline, EDITORS, Audit("pipeline.delete", "name")),
    Endpoint("POST", "/spec/schedule", set_schedule, EDITORS, AUDIT_SCHEDULE, from_cqube=True),
    Endpoint("GET", "/spec/schedule", list_schedules, READERS),
    Endpoint(
        "PUT", "/spec/schedule/{name}/pause", partial(pause_schedule, True), EDITORS, Audit("schedule.pause", "name")
    ),
    Endpoint(
        "PUT", "/spec/schedule/{name}/resume", partial(pause_schedule, False), EDITORS, Audit("schedule.resume", "name")
    ),
    Endpoint("DELETE", "/spec/schedule/{name}", remove_schedule, EDITORS, Audit("schedule.delete", "name")),
]
