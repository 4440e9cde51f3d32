"""The audit log: who changed or deleted what."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from cubemill.access.tokens import SECRET
from cubemill.core.errors import CubemillError, is_transient
from cubemill.store.db.connection import Connection
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)

_MAX_TEXT_LENGTH = 255
_MAX_LIST_LENGTH = 100
_MAX_DEPTH = 2  # of objects, as in a token's scope

Outcome = Literal["done", "refused", "unknown"]

log = logging.getLogger(__name__)


class Audit:
    """How one kind of change is recorded. Only the named parameters are kept, so no secret or row can slip in.

    The entry's subject is the first of the `subjects` parameters that the request has.
    """

    def __init__(self, action: str, *subjects: str, details: tuple[str, ...] = ()) -> None:
        self.action = action
        self._subjects = subjects
        self._details = details

    async def write(
        self, connection: Connection, actor: str, given: Mapping[str, object], outcome: Outcome = "unknown"
    ) -> int:
        subject = next((str(_sanitize(given[name])) for name in self._subjects if name in given), "")
        details = {name: _sanitize(given[name]) for name in self._details if name in given}
        entry_id: int = await connection.fetchval(SQL["write"], actor, self.action, subject, details, outcome)
        return entry_id

    @asynccontextmanager
    async def recording(self, database: Database, actor: str, given: Mapping[str, object]) -> AsyncIterator[None]:
        """Records the change made in the `with` block. The entry commits first, so a crash loses only its outcome."""
        async with database.connection() as connection:
            entry_id = await self.write(connection, actor, given)
        try:
            yield
        except CubemillError as error:
            if not is_transient(error):
                await _set_outcome(database, entry_id, "refused")
            raise
        await _set_outcome(database, entry_id, "done")


class Entry(Struct, frozen=True):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    details: dict[str, object]
    outcome: Outcome


class Search(Struct, frozen=True):
    actor: str | None = None
    action: str | None = None
    subject: str | None = None
    outcome: Outcome | None = None


async def search(
    connection: Connection, filters: Search, period: tuple[datetime | None, datetime | None], limit: int, offset: int
) -> list[Entry]:
    """The entries that match, newest first."""
    rows = await connection.fetch(SQL["search"], *astuple(filters), *period, limit, offset)
    return [row_as(Entry, row) for row in rows]


async def _set_outcome(database: Database, entry_id: int, outcome: Outcome) -> None:
    """Records how a change ended. A transient error is only logged, so that the caller still gets the true result."""
    try:
        async with database.connection() as connection:
            await connection.execute(SQL["set_outcome"], entry_id, outcome)
    except Exception as error:
        if not is_transient(error):
            raise
        log.warning("Audit entry %d could not be marked as %s", entry_id, outcome)


def _sanitize(value: object, depth: int = 0) -> object:
    """Makes a parameter safe to store: short, printable, and free of tokens."""
    if isinstance(value, list):
        return [_sanitize(item) for item in value[:_MAX_LIST_LENGTH] if isinstance(item, str | int)]
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        items = list(value.items())[:_MAX_LIST_LENGTH]
        return {_sanitize(str(key)): _sanitize(item, depth + 1) for key, item in items}
    if isinstance(value, str):
        text = SECRET.sub("(a token)", value[:_MAX_TEXT_LENGTH])  # a token may be pasted where its name belongs
        return "".join(character if character.isprintable() else "_" for character in text)
    if isinstance(value, int) and value.bit_length() < 64:
        return value
    return None
