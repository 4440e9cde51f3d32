"""Specs of events, dimensions and datasets."""

import asyncio
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from cubemill.access.audit import Audit
from cubemill.access.permissions import changeable, check_deletable, owned, permitted
from cubemill.access.roles import EDITORS, SIGNED_IN
from cubemill.access.visibility import Visibility
from cubemill.api.request import Endpoint, RequestContext
from cubemill.spec import registry
from cubemill.spec.model import Kind, Spec
from cubemill.spec.parser import parse_document


class _Deletion(Struct, frozen=True):
    drop_data: bool = False


async def register(kind: Kind, context: RequestContext) -> object:
    document = await context.document()
    parsed = await asyncio.to_thread(parse_document, kind, document, context.service.store.settings)
    parsed = await asyncio.to_thread(permitted, await context.visibility(), parsed)
    return _saved("created", await context.service.specs.register(parsed, document), parsed.notes)


async def revise(kind: Kind, context: RequestContext) -> object:
    document, specs = await context.document(), context.service.specs
    async with specs.editing() as (connection, catalog):
        visibility = Visibility(context.caller, catalog)
        before = changeable(visibility, kind, context.path("name"))
        parsed = await asyncio.to_thread(
            parse_document, kind, document, context.service.store.settings, before.definition
        )
        parsed = await asyncio.to_thread(permitted, visibility, parsed, before)
        with visibility.censoring(before.id):
            after = await specs.revise(connection, catalog, before, parsed, document)
    return _saved("updated", after, parsed.notes) | {"changed": after.version != before.version}


async def list_specs(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    specs = sorted(
        (spec for spec in visibility.catalog.specs.values() if spec.kind is kind), key=lambda spec: spec.table
    )
    return {"specs": [_entry(spec, visibility) for spec in specs]}


async def get_spec(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    spec = visibility.catalog.spec(kind, context.path("name"))
    async with context.service.store.database.connection() as connection:
        versions = await registry.versions(connection, spec) if visibility.sees_inputs(spec) else []
    if spec.plan and not visibility.is_total:  # an earlier version may have had other inputs
        versions = versions[-1:]
    if visibility.sender:  # a comment may name another sender's file
        versions = [replace(each, comment=None) for each in versions]
    return _entry(spec, visibility) | {"versions": versions}


async def delete_spec(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    spec = changeable(visibility, kind, context.path("name"))
    check_deletable(visibility, spec)
    with visibility.censoring(spec.id):
        await context.service.specs.delete(kind, spec.name, drop_data=context.query(_Deletion).drop_data)
    return {"message": f"{kind.capitalize()} spec deleted successfully", f"{kind}_name": spec.name}


async def verify_dataset(context: RequestContext) -> object:
    return await context.service.loader.verify(
        owned(await context.visibility(), Kind.DATASET, context.path("name")).name
    )


async def rebuild_dataset(context: RequestContext) -> object:
    visibility = await context.visibility()
    reports = await context.service.loader.rebuild(owned(visibility, Kind.DATASET, context.path("name")))
    return {"message": "Dataset rebuilt successfully", "datasets": visibility.reports(reports)}


def _saved(verb: str, spec: Spec, notes: list[str]) -> dict[str, object]:
    message = f"{spec.kind.capitalize()} spec {verb} successfully"
    return {
        "message": message,
        f"{spec.kind}_name": spec.name,
        "pid": spec.id,
        "version": spec.version,
        "notes": notes,
    }


def _entry(spec: Spec, visibility: Visibility) -> dict[str, object]:
    definition, schedule = spec.definition, visibility.catalog.schedules.get(spec.pipeline_name.lower())
    plan = spec.plan if visibility.sees_inputs(spec) else None
    return {
        "pid": spec.id,
        "ingestion_type": spec.kind,
        f"{spec.kind}_name": spec.name,
        "version": spec.version,
        "table": f"ingestion.{spec.table}",
        "columns": [column.reply() for column in spec.columns],
        "schema": definition.schema,
        "key": definition.key,
        "read": definition.read,
        "schedule": schedule and schedule.scheduled_at,
        "evolve": definition.evolve,
        "from": definition.source if plan else None,
        "inputs": sorted(visibility.catalog.specs[each].name for each in plan.input_ids) if plan else [],
        "projects": definition.projects,
        "shared": definition.shared,
    }


def _endpoints(kind: Kind) -> Iterator[Endpoint]:
    every, one = f"/spec/{kind}", f"/spec/{kind}/{{name}}"
    creation = Audit("spec.create", f"{kind}_name", "program", details=("projects", "shared", "schedule"))
    revision = Audit("spec.update", "name", details=("projects", "shared", "schedule"))
    deletion = Audit("spec.delete", "name", details=("drop_data",))
    yield Endpoint("POST", every, partial(register, kind), EDITORS, creation, from_cqube=True)
    yield Endpoint("GET", every, partial(list_specs, kind), SIGNED_IN)
    yield Endpoint("GET", one, partial(get_spec, kind), SIGNED_IN)
    yield Endpoint("PUT", one, partial(revise, kind), EDITORS, revision)
    yield Endpoint("DELETE", one, partial(delete_spec, kind), EDITORS, deletion)


ENDPOINTS = [
    *(endpoint for kind in Kind for endpoint in _endpoints(kind)),
    Endpoint("POST", "/spec/dataset/{name}/verify", verify_dataset, EDITORS),
    Endpoint("POST", "/spec/dataset/{name}/rebuild", rebuild_dataset, EDITORS, Audit("spec.rebuild", "name")),
]
