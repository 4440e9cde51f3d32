"""Pipelines and their schedules. A pipeline only names specs: its transformers are built in."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cubemill.core.errors import Conflict, Invalid, NotFound, Stale
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.model import Kind, Spec
from cubemill.store.db.connection import Connection
from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import Schedule
from cubemill.transformer.schema.spec_changes import PIPELINE_TYPES, SpecService


class Step(Struct, frozen=True, omit_defaults=True):
    event_name: str | None = None
    dataset_name: str | None = None
    dimension_name: str | None = None
    transformer_name: str | None = None


class NewPipeline(Struct, frozen=True):
    pipeline_name: Annotated[str, Meta(min_length=1, max_length=200, pattern="^[^/]*$")]
    pipeline_type: Literal["ingest_to_db", "dimension_to_db", "dataset_to_db"]
    pipeline: Annotated[list[Step], Meta(min_length=1)]


async def add_pipeline(specs: SpecService, connection: Connection, catalog: Catalog, new: NewPipeline) -> None:
    """Within `specs.edit`, stores a pipeline, and gives each dataset in it the event of its step as its source."""
    kind = next(kind for kind, name in PIPELINE_TYPES.items() if name == new.pipeline_type)
    if new.pipeline_name.lower() in catalog.pipelines:
        raise Invalid("Pipeline name already exists")
    spec_ids = []
    for step in new.pipeline:
        loaded = _spec_of_step(catalog, kind, step)
        spec_ids.append(loaded.id)
        if kind is Kind.EVENT and step.dimension_name:
            _spec_of_step(catalog, Kind.DIMENSION, step)
        if kind is Kind.EVENT and step.dataset_name:
            dataset = _spec_of_step(catalog, Kind.DATASET, step)
            await specs.set_source(connection, dataset, loaded)
            spec_ids.append(dataset.id)
    steps = msgspec.to_builtins(new.pipeline)
    await registry.add_pipeline(connection, Pipeline(new.pipeline_name, new.pipeline_type, steps, tuple(spec_ids)))


async def remove_pipeline(specs: SpecService, name: str) -> Pipeline:
    """Removes a pipeline. A dataset keeps the source that the pipeline gave it."""
    async with specs.editing() as (connection, catalog):
        pipeline = catalog.pipeline(name)
        for spec in catalog.specs.values():
            if spec.pipeline_name == pipeline.name:
                raise Conflict(f"{pipeline.name} belongs to the {spec}, and goes when that is deleted")
        await registry.remove_pipeline(connection, pipeline)
    return pipeline


def fed_by(catalog: Catalog, spec: Spec) -> list[Spec]:
    """The specs that a transformer for this spec would fill."""
    if spec.kind is Kind.EVENT:
        return catalog.derived_from(spec.id)
    return [spec]


async def set_schedule(
    specs: SpecService, name: str, scheduled_at: str, timezone: str, *, seen_version: str | None = None
) -> Schedule:
    """Sets a pipeline's schedule. One that is paused stays paused."""
    async with specs.editing() as (connection, catalog):
        schedule = Schedule(catalog.pipeline(name).name, scheduled_at.strip(), timezone)
        schedule.check()
        stored = catalog.schedules.get(schedule.name.lower())
        _refuse_stale_change(schedule.name, stored, seen_version)
        if stored:
            schedule = msgspec.structs.replace(schedule, paused=stored.paused)
        await scheduler.put(connection, schedule)
    return schedule


async def pause_schedule(specs: SpecService, name: str, *, paused: bool) -> Schedule:
    async with specs.editing() as (connection, catalog):
        schedule = msgspec.structs.replace(_schedule_of(catalog, name), paused=paused)
        await scheduler.put(connection, schedule)
    return schedule


async def remove_schedule(specs: SpecService, name: str, *, seen_version: str | None = None) -> Schedule:
    async with specs.editing() as (connection, catalog):
        schedule = _schedule_of(catalog, name)
        _refuse_stale_change(schedule.name, schedule, seen_version)
        await scheduler.remove(connection, schedule.name)
    return schedule


def _refuse_stale_change(name: str, stored: Schedule | None, seen_version: str | None) -> None:
    """Raises if the sender of a change has seen another schedule than the stored one. "none" stands for no schedule."""
    version = stored.version if stored else "none"
    if seen_version not in (None, version):
        raise Stale(f"The schedule of {name}")


def _schedule_of(catalog: Catalog, name: str) -> Schedule:
    schedule = catalog.schedules.get(catalog.pipeline(name).name.lower())
    if schedule is None:
        raise NotFound(f"The pipeline {name} has no schedule")
    return schedule


def _spec_of_step(catalog: Catalog, kind: Kind, step: Step) -> Spec:
    spec = catalog.named(getattr(step, f"{kind}_name") or "")
    if spec is None or spec.kind is not kind:
        raise Invalid(f"Cannot find {kind} name")
    return spec
