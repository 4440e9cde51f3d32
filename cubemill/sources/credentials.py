"""Credentials: named secrets, each encrypted with a key that the database never sees."""

import base64
import hashlib
from datetime import datetime
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from msgspec import Struct

from cubemill.core.errors import Conflict, NotFound
from cubemill.core.serialization import encode_json
from cubemill.sources.model import Name
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)


class CredentialsInput(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    description: str | None = None
    credentials: dict[str, Any] = {}  # null removes one; what is not text is kept as its JSON

    def __repr__(self) -> str:
        return f"CredentialsInput({self.name!r})"


class Credentials(Struct, frozen=True):
    """All that may be shown."""

    id: int
    name: str
    description: str | None
    secret_names: list[str]
    owner: str
    created_at: datetime
    updated_at: datetime


async def get(connection: Connection, credentials_id: int) -> Credentials:
    if row := await connection.fetchrow(SQL["find"], credentials_id, 1, 0):
        return row_as(Credentials, row)
    raise NotFound(f"No credentials have the id {credentials_id}")


async def newest(connection: Connection, limit: int, offset: int) -> list[Credentials]:
    return [row_as(Credentials, row) for row in await connection.fetch(SQL["find"], None, limit, offset)]


async def users_of(connection: Connection, credentials_id: int) -> dict[int, str]:
    """The names of the sources that use them, by id."""
    return {row["id"]: row["name"] for row in await connection.fetch(SQL["users"], credentials_id)}


async def remove(connection: Connection, credentials: Credentials) -> None:
    if users := await users_of(connection, credentials.id):
        raise Conflict(f"The credentials cannot be deleted while these sources use them: {format_list(users.values())}")
    await connection.execute(SQL["remove"], credentials.id)


class Vault:
    def __init__(self, key: str) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))

    async def add(self, connection: Connection, stated: CredentialsInput, owner: str) -> int:
        sealed = self._sealed(stated.credentials)
        credentials_id: int = await connection.fetchval(SQL["add"], stated.name, stated.description, sealed, owner)
        return credentials_id

    async def revise(self, connection: Connection, credentials_id: int, stated: CredentialsInput) -> None:
        await connection.execute(SQL["describe"], credentials_id, stated.name, stated.description)
        await self.save(connection, credentials_id, stated.credentials)

    async def save(self, connection: Connection, credentials_id: int, secrets: dict[str, Any]) -> None:
        """The others stay as they are."""
        await connection.execute(SQL["save"], credentials_id, self._sealed(secrets))

    async def open(self, connection: Connection, credentials_id: int | None) -> dict[str, str]:
        sealed = await connection.fetchval(SQL["sealed"], credentials_id) or {}
        try:
            return {name: self._cipher.decrypt(token).decode() for name, token in sealed.items()}
        except InvalidToken:
            raise Conflict(
                f"The credentials with the id {credentials_id} were saved under another key. Restore that key "
                "(CUBEMILL_CREDENTIALS_KEY, or .cubemill/credentials-key), or PUT each of their secrets again"
            ) from None

    def _sealed(self, secrets: dict[str, Any]) -> dict[str, str | None]:
        def seal(value: object) -> str:
            return self._cipher.encrypt(value.encode() if isinstance(value, str) else encode_json(value)).decode()

        return {name: None if value is None else seal(value) for name, value in secrets.items()}
