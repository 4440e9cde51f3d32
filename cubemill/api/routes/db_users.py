"""Routes for the read-only Postgres logins with which BI tools connect."""

from msgspec.structs import asdict
from starlette.responses import Response

from cubemill.access.audit import Audit
from cubemill.access.db_users import logins, public_rights
from cubemill.access.db_users.grants import readable_views
from cubemill.access.db_users.model import NewUser, User, all_users
from cubemill.access.roles import ADMINS
from cubemill.api.request import Endpoint, RequestContext
from cubemill.api.responses import json_response
from cubemill.spec.catalog import Catalog
from cubemill.store.db.connection import Connection
from cubemill.store.db.embedded import embedded_url

_EVERY_ADDRESS = ("0.0.0.0", "::")
_NO_PORT = (
    "The embedded Postgres has no TCP port, so this URL works only for the user who runs the service. "
    "To connect from elsewhere, start the service with CUBEMILL_EMBEDDED_PORT."
)


async def create_user(context: RequestContext) -> Response:
    settings = context.service.store.settings
    new = await context.json(NewUser)
    async with context.service.specs.editing() as (connection, catalog):
        user, password = await logins.create(connection, catalog, new, context.caller.identity)
        notes = await public_rights.restrict(connection, user.name, is_embedded=not settings.database_url)
        database = await connection.fetchval("SELECT current_database()")
        entry = await _entry(connection, catalog, user)
    if not settings.database_url and not settings.embedded_port:
        notes.append(_NO_PORT)
    url = logins.url_for(_server_url(context), user.name, password, database)
    reply = {"message": "Database user created; its URL is shown only this once", "url": url, "notes": notes, **entry}
    return json_response(reply, headers={"Cache-Control": "no-store"})


async def list_users(context: RequestContext) -> object:
    async with context.service.store.database.connection() as connection:
        catalog = await context.service.catalogs.current(connection)
        return {"db_users": [await _entry(connection, catalog, user) for user in await all_users(connection)]}


async def delete_user(context: RequestContext) -> object:
    name = context.path("name")
    async with context.service.specs.editing() as (connection, catalog):
        notes = await logins.delete(connection, catalog, name)
    return {"message": "Database user deleted", "name": name, "notes": notes}


async def _entry(connection: Connection, catalog: Catalog, user: User) -> dict[str, object]:
    return {**asdict(user), "views": await readable_views(connection, catalog, user)}


def _server_url(context: RequestContext) -> str:
    """Where a client finds the database."""
    settings = context.service.store.settings
    if settings.database_url:
        return settings.database_url
    if not settings.embedded_port:
        return embedded_url(settings.private_dir)
    host = settings.embedded_host
    if host in _EVERY_ADDRESS:
        host = context.request.url.hostname or host
    if ":" in host:
        host = f"[{host}]"
    return f"postgresql://{host}:{settings.embedded_port}"


ENDPOINTS = [
    Endpoint("POST", "/db_users", create_user, ADMINS, Audit("db_user.create", "name", details=("projects",))),
    Endpoint("GET", "/db_users", list_users, ADMINS),
    Endpoint("DELETE", "/db_users/{name}", delete_user, ADMINS, Audit("db_user.delete", "name")),
]
