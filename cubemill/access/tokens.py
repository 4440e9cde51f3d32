"""Named tokens and sign-in codes. Each is 256 random bits, so a plain SHA-256 is safe to store."""

import hashlib
import re
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from cubemill.access.roles import Caller, GivenRoles, Role, Unauthenticated, new_caller
from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.core.row_scope import RowScope
from cubemill.spec.model import Project
from cubemill.store.db.connection import Connection
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, optional_row_as, row_as

SQL = named_queries(__file__)

_PREFIX = "cubemill_"
SECRET = re.compile(_PREFIX + "[0-9a-f]{64}")
_CODE_LIFETIME = timedelta(minutes=10)
_SESSION_LIFETIME = timedelta(hours=12)
_SIGN_IN = "sign-in"  # the `created_by` of a console session


class NewToken(Struct, frozen=True, forbid_unknown_fields=True):  # a misspelt `projects` must not mean all of them
    # A name starts with a letter, so that it cannot be taken for an id, and has no `#` or `:`, which identities use.
    name: Annotated[str, Meta(pattern="^[A-Za-z][A-Za-z0-9_.@-]*$", max_length=64)]
    role: GivenRoles
    projects: Annotated[tuple[Project, ...], Meta(min_length=1)] | None = None
    scope: RowScope | None = None
    expires_at: str | None = None


class Token(Struct, frozen=True):
    id: int
    name: str
    role: GivenRoles
    projects: tuple[str, ...] | None
    scope: RowScope | None
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None

    @property
    def caller(self) -> Caller:
        return new_caller(self.name, f"{self.name}#{self.id}", self.role, self.projects, self.scope)

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > datetime.now(UTC))


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


async def create(
    connection: Connection, new: NewToken, expires_at: datetime | None, created_by: str
) -> tuple[Token, str]:
    """Stores a new token, and returns it with its secret. Only the secret's digest is stored."""
    new_caller(new.name, new.name, new.role, new.projects, new.scope)  # raises if they do not go together
    if expires_at and expires_at <= datetime.now(UTC):
        raise Invalid("expires_at must be in the future")
    secret = _PREFIX + secrets.token_hex(32)
    projects = sorted(set(new.projects)) if new.projects else None
    row = await connection.fetchrow(
        SQL["create"], digest(secret), new.name, new.role, projects, new.scope, created_by, expires_at
    )
    if row is None:
        raise Conflict(f"A token named '{new.name}' exists; revoke it first, or choose another name")
    return row_as(Token, row), secret


async def find(connection: Connection, secret: str) -> Token | None:
    row = await connection.fetchrow(SQL["find"], digest(secret))
    return optional_row_as(Token, row)


async def newest(connection: Connection, limit: int, offset: int) -> list[Token]:
    return [row_as(Token, row) for row in await connection.fetch(SQL["newest"], limit, offset)]


async def revoke(connection: Connection, id_or_name: str) -> Token:
    row = await connection.fetchrow(SQL["revoke"], id_or_name)
    if row is None:
        raise NotFound("No token that is still to be revoked has that id or name")
    return row_as(Token, row)


async def has_ended(connection: Connection, identity: str) -> bool:
    """Whether this is the identity of a named token that has been revoked or has expired.

    A console session that has merely run out does not count: it stood for the operator, who is still there.
    """
    return bool(await connection.fetchval(SQL["has_ended"], identity, _SIGN_IN))


async def sign_in_link(database: Database, url: str) -> str:
    """A one-time link to the console. Its code is in the fragment, which browsers send to no server or proxy."""
    code = secrets.token_urlsafe(32)
    async with database.connection() as connection:
        await connection.execute(SQL["add_code"], digest(code), _CODE_LIFETIME)
    return f"{url}/#code={code}"


async def redeem(connection: Connection, code: str) -> tuple[Token, str]:
    """Uses up a sign-in code and creates an admin token that expires. Call it within a transaction."""
    if not await connection.fetchval(SQL["use_code"], digest(code)):
        raise Unauthenticated("This sign-in link has been used or has expired; sign in with a token")
    new = NewToken(f"console-{secrets.token_hex(4)}", Role.ADMIN)
    return await create(connection, new, datetime.now(UTC) + _SESSION_LIFETIME, _SIGN_IN)
