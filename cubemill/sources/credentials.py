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
    """Credentials as a request gives them, with the secrets in plain text. The repr leaves those out."""

    name: Name
    description: str | None = None
    credentials: dict[str, Any] = {}  # null removes a secret; a value that is not text is stored as its JSON

    def __repr__(self) -> str:
        return f"CredentialsInput({self.name!r})"


class Credentials(Struct, frozen=True):
    """Stored credentials as they may be shown: with the names of the secrets, and not their values."""

    id: int
    name: str
    description: str | None
    secret_names: list[str]
    owner: str
    created_at: datetime
    updated_at: datetime


async def get(connection: Connection, credentials_id: int) -> Credentials:
    row = await connection.fetchrow(SQL["find"], credentials_id, 1, 0)
    if row is None:
        raise NotFound(f"No credentials have the id {credentials_id}")
    return row_as(Credentials, row)


async def newest(connection: Connection, limit: int | None = None, offset: int = 0) -> list[Credentials]:
    return [row_as(Credentials, row) for row in await connection.fetch(SQL["find"], None, limit, offset)]


async def users_of(connection: Connection, credentials_id: int) -> dict[int, str]:
    """The names of the sources that use these credentials, by source id."""
    return {row["id"]: row["name"] for row in await connection.fetch(SQL["users"], credentials_id)}


async def sinks_using(connection: Connection, credentials_id: int) -> dict[int, str]:
    """The names of the sinks that use these credentials, by sink id."""
    return {row["id"]: row["name"] for row in await connection.fetch(SQL["sinks"], credentials_id)}


async def remove(connection: Connection, credentials: Credentials) -> None:
    users = await users_of(connection, credentials.id)
    if users:
        raise Conflict(f"The credentials cannot be deleted while these sources use them: {format_list(users.values())}")
    sinks = await sinks_using(connection, credentials.id)
    if sinks:
        raise Conflict(f"The credentials cannot be deleted while these sinks use them: {format_list(sinks.values())}")
    await connection.execute(SQL["remove"], credentials.id)


class Vault:
    """Encrypts secrets as it stores them, and decrypts them for a pull."""

    def __init__(self, key: str) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))

    async def add(self, connection: Connection, given: CredentialsInput, owner: str) -> int:
        encrypted = self._encrypt_all(given.credentials)
        credentials_id: int = await connection.fetchval(SQL["add"], given.name, given.description, encrypted, owner)
        return credentials_id

    async def revise(self, connection: Connection, credentials_id: int, given: CredentialsInput) -> None:
        await connection.execute(SQL["describe"], credentials_id, given.name, given.description)
        await self.save(connection, credentials_id, given.credentials)

    async def save(self, connection: Connection, credentials_id: int, secrets: dict[str, Any]) -> None:
        """Stores the given secrets, removes those that are None, and keeps the others."""
        await connection.execute(SQL["save"], credentials_id, self._encrypt_all(secrets))

    async def open(self, connection: Connection, credentials_id: int | None) -> dict[str, str]:
        """The decrypted secrets, by name. A source with no credentials has none."""
        encrypted = await connection.fetchval(SQL["encrypted_secrets"], credentials_id) or {}
        try:
            return {name: self._cipher.decrypt(token).decode() for name, token in encrypted.items()}
        except InvalidToken:
            raise Conflict(
                f"The credentials with the id {credentials_id} were saved under another key. Restore that key "
                "(CUBEMILL_CREDENTIALS_KEY, or .cubemill/credentials-key), or PUT each of their secrets again"
            ) from None

    def _encrypt_all(self, secrets: dict[str, Any]) -> dict[str, str | None]:
        return {name: self._encrypt(value) for name, value in secrets.items()}

    def _encrypt(self, value: object) -> str | None:
        if value is None:
            return None
        plain = value.encode() if isinstance(value, str) else encode_json(value)
        return self._cipher.encrypt(plain).decode()
