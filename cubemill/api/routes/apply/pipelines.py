"""Applying and exporting pipelines and their schedules."""

import msgspec
from msgspec import Struct

from cubemill.access.permissions import changeable_pipeline
from cubemill.api.routes.apply.documents import Change, Content, Document
from cubemill.api.routes.apply.transaction import Transaction
from cubemill.api.routes.pipelines import AUDIT_CREATE, AUDIT_SCHEDULE, save_pipeline
from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import Schedule
from cubemill.transformer.pipelines import NewPipeline


class _ScheduleDocument(Struct, frozen=True, forbid_unknown_fields=True):  # a misspelt `timezone` must not mean UTC
    pipeline_name: str
    scheduled_at: str
    timezone: str | None = None
    paused: bool | None = None


async def apply_pipeline(transaction: Transaction, document: Document) -> Change:
    new = parse_as(document.content, NewPipeline)
    unknown = document.content.keys() - NewPipeline.__struct_fields__
    if unknown:
        raise Invalid(f"Unknown key {format_list(sorted(unknown))}; a pipeline takes pipeline_type and pipeline")
    visibility = await transaction.visibility()
    stored = visibility.catalog.pipelines.get(new.pipeline_name.lower())
    if stored is None:
        await save_pipeline(transaction.context, transaction.connection, visibility, new)
        await transaction.audit(AUDIT_CREATE, document.content)
        return Change(document, "create")
    steps = msgspec.to_builtins(new.pipeline)
    if (stored.pipeline_type, stored.steps) == (new.pipeline_type, steps):
        return Change(document, "keep")
    is_own = any(spec.pipeline_name == stored.name for spec in visibility.whole.specs.values())
    if is_own or stored.pipeline_type != new.pipeline_type or any(step not in steps for step in stored.steps):
        raise Conflict("A pipeline cannot be changed, except by adding steps; delete it first, or use another name")
    await _replace(transaction, stored, msgspec.structs.replace(new, pipeline_name=stored.name))
    await transaction.audit(AUDIT_CREATE, document.content)
    return Change(document, "update", _pipeline_content(stored), _pipeline_content(stored) | {"pipeline": steps})


async def _replace(transaction: Transaction, stored: Pipeline, new: NewPipeline) -> None:
    """Puts a pipeline in the place of one of the same name, and gives it that one's schedule."""
    connection = transaction.connection
    visibility = await transaction.visibility()
    changeable_pipeline(visibility, stored.name)
    schedule = visibility.whole.schedules.get(stored.name.lower())
    await registry.remove_pipeline(connection, stored)
    await save_pipeline(transaction.context, connection, await transaction.visibility(), new)
    if schedule:
        changeable_pipeline(await transaction.visibility(), stored.name)  # it now decides when more specs load
        await scheduler.put(connection, schedule)


async def apply_schedule(transaction: Transaction, document: Document) -> Change:
    """Sets the schedule. If the document does not give `paused`, a paused schedule stays paused."""
    given = parse_as(document.content, _ScheduleDocument)
    visibility = await transaction.visibility()
    name = _pipeline_named(visibility.catalog, given.pipeline_name).name
    stored = visibility.catalog.schedules.get(name.lower())
    paused = given.paused
    if paused is None:
        paused = stored is not None and stored.paused
    schedule = Schedule(name, given.scheduled_at.strip(), given.timezone or transaction.default_timezone, paused)
    if schedule != stored:
        changeable_pipeline(visibility, name)
        msgspec.structs.replace(schedule, paused=False).next_run()  # a paused one needs a valid expression too
        await scheduler.put(transaction.connection, schedule)
        await transaction.audit(AUDIT_SCHEDULE, document.content)

    notes = [
        f"It takes the place of the schedule '{spec.definition.schedule}' that the {spec} states."
        for spec in visibility.catalog.specs.values()
        if spec.pipeline_name == name and spec.definition.schedule not in (None, schedule.scheduled_at)
    ]
    initial = transaction.initial.schedules.get(name.lower())  # a spec's document may have set it since
    before = _schedule_content(initial) if initial else None
    return Change.between(document, before, _schedule_content(schedule), *notes)


def _pipeline_named(catalog: Catalog, name: str) -> Pipeline:
    spec = catalog.named(name)
    if spec and name.lower() not in catalog.pipelines:
        raise NotFound(f"There is no pipeline '{name}'; that of the {spec} is called {spec.pipeline_name}")
    return catalog.pipeline(name)


def export(catalog: Catalog, default_timezone: str) -> list[Document]:
    """Every pipeline and schedule, but for those that a spec's own document gives in full."""
    own_pipelines = {spec.pipeline_name for spec in catalog.specs.values()}
    implied = [
        Schedule(spec.pipeline_name, spec.definition.schedule, default_timezone)
        for spec in catalog.specs.values()
        if spec.definition.schedule
    ]
    pipelines = [pipeline for pipeline in catalog.pipelines.values() if pipeline.name not in own_pipelines]
    # A cron expression always gets a document, as another service may have another default time zone.
    schedules = [each for each in catalog.schedules.values() if not (each.on_arrival and each in implied)]
    return [
        *(Document("pipeline", pipeline.name, _pipeline_content(pipeline)) for pipeline in pipelines),
        *(Document("schedule", schedule.name, _schedule_content(schedule)) for schedule in schedules),
    ]


def _pipeline_content(pipeline: Pipeline) -> Content:
    return {"pipeline_name": pipeline.name, "pipeline_type": pipeline.pipeline_type, "pipeline": pipeline.steps}


def _schedule_content(schedule: Schedule) -> Content:
    return {
        "pipeline_name": schedule.name,
        "scheduled_at": schedule.scheduled_at,
        "timezone": schedule.timezone,
        "paused": schedule.paused,
    }
