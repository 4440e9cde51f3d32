"""Creates and deletes database users, each with its Postgres role. Call these with the `SPECS` lock held."""

import hashlib
import hmac
import secrets
from base64 import b64encode
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg

from cubemill.access.db_users import grants
from cubemill.access.db_users.model import NewUser, User, all_users
from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.spec.catalog import Catalog
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, quote

SQL = named_queries(__file__)

_SCRAM_ITERATIONS = 4096  # Postgres's default
_ADDRESS_PARAMETERS = ("host", "port", "sslmode")  # any other may be a secret, or name the service's own role


async def create(connection: Connection, catalog: Catalog, new: NewUser, created_by: str) -> tuple[User, str]:
    """Returns the user and its password, which is stored nowhere."""
    password = secrets.token_hex(24)
    comment = f"A read-only login, made by Cubemill ({secrets.token_hex(8)})"
    projects = sorted(set(new.projects)) if new.projects else None
    await _require_may_create_roles(connection)
    try:
        for statement in await connection.fetchval(SQL["create_role"], new.name, _scram_verifier(password), comment):
            await connection.execute(statement)
    except asyncpg.DuplicateObjectError:
        raise Conflict(f"Postgres has a role named '{new.name}' already; choose another name") from None
    except asyncpg.ReservedNameError:
        raise Invalid(f"Postgres reserves the name '{new.name}'; choose another") from None
    await connection.execute(SQL["save"], new.name, comment, projects, created_by)
    await grants.update_grants(connection, catalog)
    return await _find(connection, new.name), password


async def delete(connection: Connection, catalog: Catalog, name: str) -> list[str]:
    """Ends the user's rights and sessions, and drops its role. Returns a note if the role has to stay."""
    user = await _find(connection, name)
    await connection.execute(SQL["delete"], name)
    if not user.has_role:
        return []
    await grants.revoke_all(connection, catalog, name)
    try:
        async with connection.transaction():
            await connection.execute(f"ALTER ROLE {quote(name)} NOLOGIN")
    except asyncpg.InsufficientPrivilegeError:
        return [f"It can read no view now, but Cubemill's role may not drop it. Run: DROP ROLE {quote(name)}"]
    await connection.execute(SQL["end_sessions"], name)
    try:
        async with connection.transaction():
            await connection.execute(f"DROP ROLE {quote(name)}")
    except asyncpg.DependentObjectsStillExistError as error:
        remains = ", ".join(error.as_dict().get("detail", "").splitlines())
        return [f"Its role can no longer log in, but stays, as it has what Cubemill did not give it: {remains}"]
    return []


def url_for(service_url: str, name: str, password: str, database: str) -> str:
    """The URL of the server that `service_url` leads to, for this login."""
    parts = urlsplit(service_url)
    address = parts.netloc.rpartition("@")[2]
    query = urlencode([(key, value) for key, value in parse_qsl(parts.query) if key in _ADDRESS_PARAMETERS])
    return f"postgresql://{name}:{password}@{address}{parts.path or f'/{database}'}?{query}".removesuffix("?")


async def _find(connection: Connection, name: str) -> User:
    for user in await all_users(connection):
        if user.name == name:
            return user
    raise NotFound(f"Cubemill has made no database user named '{name}'")


async def _require_may_create_roles(connection: Connection) -> None:
    [(role, may_create)] = await connection.fetch(SQL["own_role"])
    if not may_create:
        raise Conflict(
            f"Cubemill's database role may not create roles. As a superuser, run: ALTER ROLE {quote(role)} CREATEROLE. "
            "Or make a login yourself, and grant it SELECT on the views in the schemas events, dimensions and datasets"
        )


def _scram_verifier(password: str) -> str:
    """The password as Postgres stores it (RFC 5803), so that the password itself reaches no log of statements."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _SCRAM_ITERATIONS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    salt_text, stored_text, server_text = (b64encode(part).decode() for part in (salt, stored_key, server_key))
    return f"SCRAM-SHA-256${_SCRAM_ITERATIONS}:{salt_text}${stored_text}:{server_text}"
