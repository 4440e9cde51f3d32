"""Specs of events, dimensions and datasets."""

import asyncio
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from cubemill.calls import Call, Endpoint
from spec import registry
from spec.catalog import Catalog
from spec.documents import parse_document
from spec.model import Kind, Spec


class _Deletion(Struct, frozen=True):
    drop_data: bool = False


async def register(kind: Kind, call: Call) -> object:
    document = await call.document()
    parsed = await asyncio.to_thread(parse_document, kind, document, call.service.store.settings)
    return _saved("created", await call.service.specs.register(parsed, document), parsed.notes)


async def revise(kind: Kind, call: Call) -> object:
    document, specs = await call.document(), call.service.specs
    async with specs.editing() as (connection, catalog):
        before = catalog.spec(kind, call.path("name"))
        parsed = await asyncio.to_thread(parse_document, kind, document, call.service.store.settings, before.definition)
        after = await specs.revise(connection, catalog, before, parsed, document)
    return _saved("updated", after, parsed.notes) | {"changed": after.version != before.version}


async def list_specs(kind: Kind, call: Call) -> object:
    catalog = await call.service.catalog()
    specs = sorted((spec for spec in catalog.specs.values() if spec.kind is kind), key=lambda spec: spec.table)
    return {"specs": [_entry(spec, catalog) for spec in specs]}


async def get_spec(kind: Kind, call: Call) -> object:
    async with call.service.store.database.connection() as connection:
        catalog = await call.service.catalogs.current(connection)
        spec = catalog.spec(kind, call.path("name"))
        return _entry(spec, catalog) | {"versions": await registry.versions(connection, spec)}


async def delete_spec(kind: Kind, call: Call) -> object:
    spec = await call.service.specs.delete(kind, call.path("name"), drop_data=call.query(_Deletion).drop_data)
    return {"message": f"{kind.capitalize()} spec deleted successfully", f"{kind}_name": spec.name}


async def verify_dataset(call: Call) -> object:
    return await call.service.loader.verify(call.path("name"))


async def rebuild_dataset(call: Call) -> object:
    dataset = (await call.service.catalog()).spec(Kind.DATASET, call.path("name"))
    return {"message": "Dataset rebuilt successfully", "datasets": await call.service.loader.rebuild(dataset)}


def _saved(verb: str, spec: Spec, notes: list[str]) -> dict[str, object]:
    message = f"{spec.kind.capitalize()} spec {verb} successfully"
    return {
        "message": message,
        f"{spec.kind}_name": spec.name,
        "pid": spec.id,
        "version": spec.version,
        "notes": notes,
    }


def _entry(spec: Spec, catalog: Catalog) -> dict[str, object]:
    definition, schedule = spec.definition, catalog.schedules.get(spec.pipeline_name.lower())
    return {
        "pid": spec.id,
        "ingestion_type": spec.kind,
        f"{spec.kind}_name": spec.name,
        "version": spec.version,
        "table": f"ingestion.{spec.table}",
        "columns": [
            {"field": each.field, "name": each.name, "type": each.type, "required": each.required}
            for each in spec.columns
        ],
        "schema": definition.schema,
        "key": definition.key,
        "read": definition.read,
        "schedule": schedule and schedule.scheduled_at,
        "evolve": definition.evolve,
        "from": definition.source,
        "inputs": sorted(catalog.specs[each].name for each in spec.plan.input_ids) if spec.plan else [],
    }


def _endpoints(kind: Kind) -> Iterator[Endpoint]:
    yield Endpoint("POST", f"/spec/{kind}", partial(register, kind), from_cqube=True)
    yield Endpoint("GET", f"/spec/{kind}", partial(list_specs, kind))
    yield Endpoint("GET", f"/spec/{kind}/{{name}}", partial(get_spec, kind))
    yield Endpoint("PUT", f"/spec/{kind}/{{name}}", partial(revise, kind))
    yield Endpoint("DELETE", f"/spec/{kind}/{{name}}", partial(delete_spec, kind))


ENDPOINTS = [
    *(endpoint for kind in Kind for endpoint in _endpoints(kind)),
    Endpoint("POST", "/spec/dataset/{name}/verify", verify_dataset),
    Endpoint("POST", "/spec/dataset/{name}/rebuild", rebuild_dataset),
]
