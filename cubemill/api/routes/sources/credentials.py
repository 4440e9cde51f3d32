"""Routes for the credentials of sources. Secrets are accepted, but never returned."""

from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.routes.sources.definitions import Expansion
from cubemill.api.routes.sources.resources import Resource, editing, refuse_stale_change, writable_fields
from cubemill.sources import credentials
from cubemill.sources.credentials import Credentials, CredentialsInput
from cubemill.spec.violations import parse_as
from cubemill.store.db.connection import Connection


async def create(context: RequestContext) -> object:
    given = parse_as(await writable_fields(context), CredentialsInput)
    async with editing(context) as connection:
        credentials_id = await context.service.puller.config_loader.vault.add(connection, given, context.caller.name)
        return await _entry(context, connection, await credentials.get(connection, credentials_id))


async def revise(context: RequestContext) -> object:
    changes = await writable_fields(context)
    async with editing(context) as connection:
        before = await credentials.get(connection, context.path_id("id"))
        await refuse_stale_change(context, f"The set of credentials '{before.name}'", before.updated_at)
        given = parse_as({"name": before.name, "description": before.description, **changes}, CredentialsInput)
        await context.service.puller.config_loader.vault.revise(connection, before.id, given)
        return await _entry(context, connection, await credentials.get(connection, before.id))


async def _entry(context: RequestContext, connection: Connection, stored: Credentials) -> dict[str, object]:
    if not context.query(Expansion).expand:
        return asdict(stored)
    users = await credentials.users_of(connection, stored.id)
    sinks = await credentials.sinks_using(connection, stored.id)
    return asdict(stored) | {
        "data_sources": [{"id": source_id, "name": name} for source_id, name in users.items()],
        "data_sinks": [{"id": sink_id, "name": name} for sink_id, name in sinks.items()],
    }


_CREDENTIALS = Resource(
    "data_credentials", credentials.get, credentials.newest, credentials.remove, _entry, "Credentials deleted"
)

AUDIT_CREATE = Audit("credentials.create", "name")
AUDIT_UPDATE = Audit("credentials.update", "id")

ENDPOINTS = [
    Endpoint("POST", "/data_credentials", create, ADMINS, AUDIT_CREATE),
    Endpoint("GET", "/data_credentials", _CREDENTIALS.list, ADMINS),
    Endpoint("GET", "/data_credentials/{id}", _CREDENTIALS.show, ADMINS),
    Endpoint("PUT", "/data_credentials/{id}", revise, ADMINS, AUDIT_UPDATE),
    Endpoint("DELETE", "/data_credentials/{id}", _CREDENTIALS.delete, ADMINS, Audit("credentials.delete", "id")),
]
