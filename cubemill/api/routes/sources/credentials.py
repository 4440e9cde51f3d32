"""The credentials of sources. Secrets go in and never come out."""

from msgspec.structs import asdict

from cubemill.access.audit import Audit
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, Page, RequestContext
from cubemill.api.routes.sources.definitions import Expansion, editing, stated_in
from cubemill.sources import credentials
from cubemill.sources.credentials import Credentials, CredentialsInput
from cubemill.spec.violations import parse_as
from cubemill.store.db.pool import Connection


async def create(call: RequestContext) -> object:
    stated = parse_as(await stated_in(call), CredentialsInput)
    async with editing(call) as connection:
        credentials_id = await call.service.puller.config_loader.vault.add(connection, stated, call.caller.name)
        return await _entry(call, connection, await credentials.get(connection, credentials_id))


async def list_credentials(call: RequestContext) -> object:
    page = call.query(Page)
    async with call.service.store.database.connection() as connection:
        found = await credentials.newest(connection, page.size + 1, page.offset)
        return page.reply("data_credentials", [await _entry(call, connection, each) for each in found])


async def get(call: RequestContext) -> object:
    async with call.service.store.database.connection() as connection:
        return await _entry(call, connection, await credentials.get(connection, call.path_id("id")))


async def revise(call: RequestContext) -> object:
    changes = await stated_in(call)
    async with editing(call) as connection:
        before = await credentials.get(connection, call.path_id("id"))
        stated = parse_as({"name": before.name, "description": before.description, **changes}, CredentialsInput)
        await call.service.puller.config_loader.vault.revise(connection, before.id, stated)
        return await _entry(call, connection, await credentials.get(connection, before.id))


async def delete(call: RequestContext) -> object:
    async with editing(call) as connection:
        await credentials.remove(connection, await credentials.get(connection, call.path_id("id")))
    return {"message": "Credentials deleted"}


async def _entry(call: RequestContext, connection: Connection, shown: Credentials) -> dict[str, object]:
    if not call.query(Expansion).expand:
        return asdict(shown)
    users = await credentials.users_of(connection, shown.id)
    return asdict(shown) | {"data_sources": [{"id": each, "name": name} for each, name in users.items()]}


ENDPOINTS = [
    Endpoint("POST", "/data_credentials", create, ADMINS, Audit("credentials.create", "name")),
    Endpoint("GET", "/data_credentials", list_credentials, ADMINS),
    Endpoint("GET", "/data_credentials/{id}", get, ADMINS),
    Endpoint("PUT", "/data_credentials/{id}", revise, ADMINS, Audit("credentials.update", "id")),
    Endpoint("DELETE", "/data_credentials/{id}", delete, ADMINS, Audit("credentials.delete", "id")),
]
