"""Routes for the specs of events, dimensions and datasets."""

import asyncio
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from cubemill.access.audit import Audit
from cubemill.access.permissions import changeable_spec, check_deletable, owned_spec, permitted_definition
from cubemill.access.roles import EDITORS, READERS, SIGNED_IN, Forbidden
from cubemill.access.visibility import Visibility
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.core.errors import Code, Invalid
from cubemill.queries.unmatched import unmatched
from cubemill.runtime import revisions
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import former_names
from cubemill.spec.model import Kind, Spec
from cubemill.spec.parser import is_named_by_program, parse_document
from cubemill.spec.revisions import Revision
from cubemill.store.db.connection import Connection
from cubemill.transformer.schema.rekey import KeyAnswers
from cubemill.transformer.schema.views import notes_on_view


class _RevisionOptions(Struct, frozen=True):
    deduplicate: bool = False
    restore_replaced: bool = False


# What cQube v5 answers, and its clients match on.
_V5_CREATED = {Kind.EVENT: "Event grammar created successfully", Kind.DIMENSION: "Dimension spec created successfully"}
_V5_EXISTS = {Kind.EVENT: "Program already exists", Kind.DIMENSION: "Dimension spec already exists"}


class _Deletion(Struct, frozen=True):
    drop_data: bool = False


async def register(kind: Kind, context: RequestContext) -> object:
    document = await context.document()
    parsed = await asyncio.to_thread(parse_document, kind, document, context.service.store.settings)
    parsed = await asyncio.to_thread(permitted_definition, await context.visibility(), parsed)
    is_v5 = kind in _V5_EXISTS and is_named_by_program(kind, document)
    try:
        spec = await context.service.specs.register(parsed, document)
    except Invalid as error:
        if is_v5 and error.code is Code.NAME_TAKEN:
            raise Invalid(_V5_EXISTS[kind]) from None
        raise
    async with context.service.store.database.connection() as connection:
        notes = [*parsed.notes, *await notes_on_view(connection, spec)]
    reply = _saved_reply("created", spec, notes)
    if is_v5:
        reply |= {"message": _V5_CREATED[kind], "program": spec.name}
    return reply


async def revise(kind: Kind, context: RequestContext) -> object:
    specs = context.service.specs
    document = await context.document()
    options = context.query(_RevisionOptions)
    answers = KeyAnswers(options.deduplicate, options.restore_replaced)

    async def change(connection: Connection, catalog: Catalog) -> object:
        visibility = Visibility(context.caller, catalog)
        before = changeable_spec(visibility, kind, context.path("name"))
        parsed = await asyncio.to_thread(
            parse_document, kind, document, context.service.store.settings, before.definition
        )
        parsed = await asyncio.to_thread(permitted_definition, visibility, parsed, before)
        with visibility.redacting():
            [revised] = await revisions.revise(
                context.service, connection, catalog, [Revision(before, parsed, document)], answers
            )
        return _saved_reply("updated", revised.spec, revised.notes) | {
            "changed": revised.spec.version != before.version
        }

    with (await context.visibility()).redacting():  # what blocks the change may be a hidden dataset
        return await specs.edit(change)


async def list_specs(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    specs = sorted(
        (spec for spec in visibility.catalog.specs.values() if spec.kind is kind), key=lambda spec: spec.table
    )
    return {"specs": [_entry(spec, visibility) for spec in specs]}


async def get_spec(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    spec = visibility.catalog.spec(kind, context.path("name"))
    versions = []
    if visibility.sees_inputs(spec):
        async with context.service.store.database.connection() as connection:
            versions = await registry.versions(connection, spec)
    if spec.plan and not visibility.is_total:  # an earlier version may have had other inputs
        versions = versions[-1:]
    if not visibility.sees_every_file_of(spec.id):  # a comment may name another sender's file
        versions = [replace(version, comment=None) for version in versions]
    return _entry(spec, visibility) | {"versions": versions}


async def delete_spec(kind: Kind, context: RequestContext) -> object:
    visibility = await context.visibility()
    spec = changeable_spec(visibility, kind, context.path("name"))
    check_deletable(visibility, spec)
    with visibility.redacting():
        await context.service.specs.delete(kind, spec.name, drop_data=context.query(_Deletion).drop_data)
    return {"message": f"{kind.capitalize()} spec deleted successfully", f"{kind}_name": spec.name}


async def verify_dataset(context: RequestContext) -> object:
    dataset = owned_spec(await context.visibility(), Kind.DATASET, context.path("name"))
    return await context.service.loader.verify(dataset)


async def list_unmatched(context: RequestContext) -> object:
    visibility = await context.visibility()
    dataset = visibility.spec(Kind.DATASET, context.path("name"))
    if not visibility.sees_inputs(dataset):
        raise Forbidden(f"The rows that the {dataset} leaves out are those of specs that this token cannot see")
    page = context.query(Page)
    row_count, keys = await unmatched(context.service.store, visibility, dataset, page.size + 1, page.offset)
    return {"rows": row_count, **page.reply("keys", keys)}


async def rebuild_dataset(context: RequestContext) -> object:
    visibility = await context.visibility()
    reports = await context.service.loader.rebuild(owned_spec(visibility, Kind.DATASET, context.path("name")))
    return {"message": "Dataset rebuilt successfully", "datasets": visibility.reports(reports)}


def _saved_reply(verb: str, spec: Spec, notes: list[str]) -> dict[str, object]:
    message = f"{spec.kind.capitalize()} spec {verb} successfully"
    return {
        "message": message,
        f"{spec.kind}_name": spec.name,
        "pid": spec.id,
        "version": spec.version,
        "notes": notes,
    }


def _entry(spec: Spec, visibility: Visibility) -> dict[str, object]:
    """A spec as the API shows it. A dataset's inputs are left out if the caller may not see them."""
    definition = spec.definition
    schedule = visibility.catalog.schedules.get(spec.pipeline_name.lower())
    source: str | tuple[str, ...] | None = None
    inputs = []
    if spec.plan and visibility.sees_inputs(spec):
        source = definition.sources if len(definition.sources) > 1 else definition.source
        inputs = sorted(visibility.catalog.specs[spec_id].name for spec_id in spec.plan.input_ids)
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
        "schedule": schedule.scheduled_at if schedule else None,
        "evolve": definition.evolve,
        "append_only": definition.append_only,
        "rules": definition.rules,
        "computed": definition.computed,
        "expect": definition.expect,
        "history": definition.history,
        "renamed": former_names(definition.changes),
        "from": source,
        "timezone": spec.timezone,
        "inputs": inputs,
        "measures": spec.plan.functions if spec.plan else {},
        "projects": definition.projects,
        "shared": definition.shared,
        "description": definition.description,
        "view_types": definition.view_types,
    }


def audit_of(verb: str, kind: Kind) -> Audit:
    """How it is recorded that a spec was created or updated."""
    subjects = ("name",) if verb == "update" else (f"{kind}_name", "program")
    return Audit(
        f"spec.{verb}",
        *subjects,
        details=("projects", "shared", "schedule", "renamed", "dropped", "deduplicate", "restore_replaced"),
    )


def _endpoints(kind: Kind) -> Iterator[Endpoint]:
    list_path = f"/spec/{kind}"
    item_path = f"/spec/{kind}/{{name}}"
    audit_create = audit_of("create", kind)
    audit_update = audit_of("update", kind)
    audit_delete = Audit("spec.delete", "name", details=("drop_data",))
    yield Endpoint("POST", list_path, partial(register, kind), EDITORS, audit_create, from_cqube=True)
    yield Endpoint("GET", list_path, partial(list_specs, kind), SIGNED_IN)
    yield Endpoint("GET", item_path, partial(get_spec, kind), SIGNED_IN)
    yield Endpoint("PUT", item_path, partial(revise, kind), EDITORS, audit_update)
    yield Endpoint("DELETE", item_path, partial(delete_spec, kind), EDITORS, audit_delete)


ENDPOINTS = [
    *(endpoint for kind in Kind for endpoint in _endpoints(kind)),
    Endpoint("GET", "/spec/dataset/{name}/unmatched", list_unmatched, READERS),
    Endpoint("POST", "/spec/dataset/{name}/verify", verify_dataset, EDITORS),
    Endpoint("POST", "/spec/dataset/{name}/rebuild", rebuild_dataset, EDITORS, Audit("spec.rebuild", "name")),
]
