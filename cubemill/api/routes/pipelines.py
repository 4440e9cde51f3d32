"""Pipelines and their schedules, and cQube's route for transformers."""

from functools import partial

from msgspec import Struct

from cubemill.access.audit import Audit
from cubemill.access.permissions import check_pipeline
from cubemill.access.roles import EDITORS, READERS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import next_runs
from cubemill.core.errors import Invalid
from cubemill.spec.model import Kind
from cubemill.store.jobs.scheduler import Schedule
from cubemill.transformer import pipelines


class _Transformer(Struct, frozen=True):
    ingestion_name: str
    operation: str


class _NewSchedule(Struct, frozen=True):
    pipeline_name: str
    scheduled_at: str
    timezone: str = "UTC"


async def add_transformer(context: RequestContext) -> object:
    wanted, catalog = await context.json(_Transformer), (await context.visibility()).catalog
    if wanted.operation not in ("dataset", "dimension"):
        raise Invalid("Invalid operation type")
    spec, is_for_dimension = catalog.named(wanted.ingestion_name), wanted.operation == "dimension"
    if spec is None or (spec.kind is Kind.DIMENSION) != is_for_dimension:
        raise Invalid(f"No {'dimension' if is_for_dimension else 'event'} found")
    fed = [{"pid": each.id, "filename": f"{each.name}.py"} for each in pipelines.fed_by(catalog, spec)]
    return {"message": "Transformer created successfully", "response": fed}


async def add_pipeline(context: RequestContext) -> object:
    new, visibility = await context.json(pipelines.NewPipeline), await context.visibility()
    check_pipeline(visibility, new)
    with visibility.censoring(*visibility.catalog.specs):
        await pipelines.add_pipeline(context.service.specs, new)
    return {"message": "Processor group created successfully"}


async def list_pipelines(context: RequestContext) -> object:
    catalog = (await context.visibility()).catalog
    entries = [
        {
            "pipeline_name": each.name,
            "pipeline_type": each.pipeline_type,
            "pipeline": each.steps,
            "loads": [spec.name for spec in catalog.loaded_by(each)],
        }
        for each in catalog.pipelines.values()
    ]
    return {"pipelines": entries}


async def remove_pipeline(context: RequestContext) -> object:
    pipeline = await pipelines.remove_pipeline(context.service.specs, await _in_reach(context, context.path("name")))
    return {"message": f"{pipeline.name} has been deleted"}


async def set_schedule(context: RequestContext) -> object:
    wanted = await context.json(_NewSchedule)
    schedule = await pipelines.set_schedule(
        context.service.specs, await _in_reach(context, wanted.pipeline_name), wanted.scheduled_at, wanted.timezone
    )
    return {"message": f"{schedule.name} has been successfully scheduled", **_schedule_entry(schedule)}


async def list_schedules(context: RequestContext) -> object:
    return {"schedules": [_schedule_entry(each) for each in (await context.visibility()).catalog.schedules.values()]}


async def pause_schedule(paused: bool, context: RequestContext) -> object:
    schedule = await pipelines.pause_schedule(
        context.service.specs, await _in_reach(context, context.path("name")), paused=paused
    )
    return {
        "message": f"{schedule.name} has been {'paused' if paused else 'resumed'}",
        **_schedule_entry(schedule),
    }


async def remove_schedule(context: RequestContext) -> object:
    schedule = await pipelines.remove_schedule(context.service.specs, await _in_reach(context, context.path("name")))
    return {"message": f"{schedule.name} is no longer scheduled"}


async def _in_reach(context: RequestContext, pipeline_name: str) -> str:
    return (await context.visibility()).catalog.pipeline(pipeline_name).name


def _schedule_entry(schedule: Schedule) -> dict[str, object]:
    return {
        "pipeline_name": schedule.name,
        "scheduled_at": schedule.scheduled_at,
        "timezone": schedule.timezone,
        "paused": schedule.paused,
        "next_runs": next_runs(schedule),
    }


_NEW_PIPELINE = Audit("pipeline.create", "pipeline_name", details=("pipeline_type",))
_NEW_SCHEDULE = Audit("schedule.set", "pipeline_name", details=("scheduled_at", "timezone"))

ENDPOINTS = [
    Endpoint("POST", "/spec/transformer", add_transformer, EDITORS, from_cqube=True),
    Endpoint("POST", "/spec/pipeline", add_pipeline, EDITORS, _NEW_PIPELINE, from_cqube=True),
    Endpoint("GET", "/spec/pipeline", list_pipelines, READERS),
    Endpoint("DELETE", "/spec/pipeline/{name}", remove_pipeline, EDITORS, Audit("pipeline.delete", "name")),
    Endpoint("POST", "/spec/schedule", set_schedule, EDITORS, _NEW_SCHEDULE, from_cqube=True),
    Endpoint("GET", "/spec/schedule", list_schedules, READERS),
    Endpoint(
        "PUT", "/spec/schedule/{name}/pause", partial(pause_schedule, True), EDITORS, Audit("schedule.pause", "name")
    ),
    Endpoint(
        "PUT", "/spec/schedule/{name}/resume", partial(pause_schedule, False), EDITORS, Audit("schedule.resume", "name")
    ),
    Endpoint("DELETE", "/spec/schedule/{name}", remove_schedule, EDITORS, Audit("schedule.delete", "name")),
]
