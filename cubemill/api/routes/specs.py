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


async def register(kind: Kind, call: RequestContext) -> object:
    document = await call.document()
    parsed = await asyncio.to_thread(parse_document, kind, document, call.service.store.settings)
    parsed = await asyncio.to_thread(permitted, await call.reach(), parsed)
    return _saved("created", await call.service.specs.register(parsed, document), parsed.notes)


async def revise(kind: Kind, call: RequestContext) -> object:
    document, specs = await call.document(), call.service.specs
    async with specs.editing() as (connection, catalog):
        reach = Visibility(call.caller, catalog)
        before = changeable(reach, kind, call.path("name"))
        parsed = await asyncio.to_thread(parse_document, kind, document, call.service.store.settings, before.definition)
        parsed = await asyncio.to_thread(permitted, reach, parsed, before)
        with reach.censoring(before.id):
            after = await specs.revise(connection, catalog, before, parsed, document)
    return _saved("updated", after, parsed.notes) | {"changed": after.version != before.version}


async def list_specs(kind: Kind, call: RequestContext) -> object:
    reach = await call.reach()
    specs = sorted((spec for spec in reach.catalog.specs.values() if spec.kind is kind), key=lambda spec: spec.table)
    return {"specs": [_entry(spec, reach) for spec in specs]}


async def get_spec(kind: Kind, call: RequestContext) -> object:
    reach = await call.reach()
    spec = reach.catalog.spec(kind, call.path("name"))
    async with call.service.store.database.connection() as connection:
        versions = await registry.versions(connection, spec) if reach.sees_inputs(spec) else []
    if spec.plan and not reach.is_total:  # an earlier version may have had other inputs
        versions = versions[-1:]
    if reach.sender:  # a comment may name another sender's file
        versions = [replace(each, comment=None) for each in versions]
    return _entry(spec, reach) | {"versions": versions}


async def delete_spec(kind: Kind, call: RequestContext) -> object:
    reach = await call.reach()
    spec = changeable(reach, kind, call.path("name"))
    check_deletable(reach, spec)
    with reach.censoring(spec.id):
        await call.service.specs.delete(kind, spec.name, drop_data=call.query(_Deletion).drop_data)
    return {"message": f"{kind.capitalize()} spec deleted successfully", f"{kind}_name": spec.name}


async def verify_dataset(call: RequestContext) -> object:
    return await call.service.loader.verify(owned(await call.reach(), Kind.DATASET, call.path("name")).name)


async def rebuild_dataset(call: RequestContext) -> object:
    reach = await call.reach()
    reports = await call.service.loader.rebuild(owned(reach, Kind.DATASET, call.path("name")))
    return {"message": "Dataset rebuilt successfully", "datasets": reach.reports(reports)}


def _saved(verb: str, spec: Spec, notes: list[str]) -> dict[str, object]:
    message = f"{spec.kind.capitalize()} spec {verb} successfully"
    return {
        "message": message,
        f"{spec.kind}_name": spec.name,
        "pid": spec.id,
        "version": spec.version,
        "notes": notes,
    }


def _entry(spec: Spec, reach: Visibility) -> dict[str, object]:
    definition, schedule = spec.definition, reach.catalog.schedules.get(spec.pipeline_name.lower())
    plan = spec.plan if reach.sees_inputs(spec) else None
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
        "inputs": sorted(reach.catalog.specs[each].name for each in plan.input_ids) if plan else [],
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
