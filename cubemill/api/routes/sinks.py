"""Routes that create, change and delete sinks, start a send, and list sends."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.authentication import JWT_IDENTITY_PREFIX
from cubemill.access.roles import ADMINS, Forbidden
from cubemill.api.request import Endpoint, Id, Page, RequestContext
from cubemill.api.responses import next_runs
from cubemill.api.routes.sources.definitions import save_inline_credentials
from cubemill.api.routes.sources.resources import Resource, editing, refuse_stale_change, writable_fields
from cubemill.sinks import registry
from cubemill.sinks.model import Definition, Sink
from cubemill.sources import credentials
from cubemill.store.db.connection import Connection
from cubemill.store.jobs import sends


class _Filters(Struct, frozen=True):
    run_id: Id | None = None


async def create(context: RequestContext) -> object:
    fields = await writable_fields(context)
    async with editing(context) as connection:
        definition = await parse_definition(context, connection, fields)
        return await _entry(context, connection, await save_sink(context, connection, definition))


async def revise(context: RequestContext) -> object:
    changes = await writable_fields(context)
    async with editing(context) as connection:
        before = await registry.get(connection, context.path_id("id"))
        await refuse_stale_change(context, f"The sink '{before.definition.name}'", before.updated_at)
        definition = await parse_definition(context, connection, before.definition.fields() | changes)
        return await _entry(context, connection, await save_sink(context, connection, definition, before))


async def send(context: RequestContext) -> object:
    async with editing(context) as connection:
        sink = await registry.get(connection, context.path_id("id"))
        await context.service.sender.check(connection, sink.definition)
        run_id = await sends.request(connection, sink.id, "request")
        entry = await _entry(context, connection, sink)
    return entry | {"run_id": run_id}


async def list_sends(context: RequestContext) -> object:
    page = context.query(Page)
    run_id = context.query(_Filters).run_id
    async with context.service.store.database.connection() as connection:
        sink = await registry.get(connection, context.path_id("id"))
        rows = await sends.summaries(connection, sink.id, page.size + 1, page.offset, run_id=run_id)
    return page.reply("metrics", rows)


async def parse_definition(context: RequestContext, connection: Connection, fields: dict[str, Any]) -> Definition:
    """Parses a sink's fields. Inline credentials are saved."""
    await save_inline_credentials(context, connection, fields)
    fields["timezone"] = fields.get("timezone") or context.service.store.settings.timezone_or_utc
    return Definition.parse(fields)


async def save_sink(
    context: RequestContext, connection: Connection, definition: Definition, before: Sink | None = None
) -> Sink:
    """Checks and stores a sink as the caller's. A paused sink need not work, so that a broken one can be paused."""
    if not definition.paused and context.caller.identity.startswith(JWT_IDENTITY_PREFIX):
        raise Forbidden(
            "A sink sends for as long as its owner's token lasts, and Cubemill cannot tell when a JWT's holder "
            "leaves. Save it paused, or with a named admin token, which can be revoked"
        )
    if definition.data_credentials is not None:
        await credentials.get(connection, definition.data_credentials)  # raises if there are none
    if not definition.paused:
        await context.service.sender.check(connection, definition)
    if before:
        await registry.set_owner(connection, before, context.caller)
        return await registry.revise(connection, before, definition)
    return await registry.add(connection, definition, context.caller)


async def _entry(context: RequestContext, connection: Connection, sink: Sink) -> dict[str, object]:
    """A sink as the API shows it."""
    entry = {"id": sink.id, **sink.definition.fields(), **asdict(sink)}
    del entry["definition"], entry["owner_identity"]
    entry["next_runs"] = next_runs(sink.schedule, 3) if sink.schedule else []
    runs = await sends.summaries(connection, sink.id, 1)
    entry["last_run"] = runs[0] if runs else None
    return entry


_SINKS = Resource(
    "data_sinks", registry.get, registry.newest, registry.remove, _entry, "Sink deleted; what it sent stays"
)

_AUDITED_FIELDS = ("sink_type", "format", "schedule", "after_load", "paused")
AUDIT_CREATE = Audit("sink.create", "name", details=_AUDITED_FIELDS)
AUDIT_UPDATE = Audit("sink.update", "id", details=_AUDITED_FIELDS)

# For admins only: a sink sends rows out of the service, and only an admin may read them all.
ENDPOINTS = [
    Endpoint("POST", "/data_sinks", create, ADMINS, AUDIT_CREATE),
    Endpoint("GET", "/data_sinks", _SINKS.list, ADMINS),
    Endpoint("GET", "/data_sinks/{id}", _SINKS.show, ADMINS),
    Endpoint("PUT", "/data_sinks/{id}", revise, ADMINS, AUDIT_UPDATE),
    Endpoint("DELETE", "/data_sinks/{id}", _SINKS.delete, ADMINS, Audit("sink.delete", "id")),
    Endpoint("POST", "/data_sinks/{id}/send", send, ADMINS, Audit("sink.send", "id")),
    Endpoint("GET", "/data_sinks/{id}/metrics/run_summary", list_sends, ADMINS),
]
