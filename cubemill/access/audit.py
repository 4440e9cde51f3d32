"""The record of who changed or deleted what."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from cubemill.access.tokens import SECRET
from cubemill.core.errors import CubemillError, is_transient
from cubemill.store.db.pool import Connection, Database, named_queries, row_as

SQL = named_queries(__file__)

_LONGEST_TEXT = 255
_LONGEST_LIST = 100

Outcome = Literal["done", "refused", "unknown"]

log = logging.getLogger(__name__)


class Audit:
    """What is recorded of a kind of change: only the named parameters, so that no secret or row can slip in."""

    def __init__(self, action: str, *subjects: str, details: tuple[str, ...] = ()) -> None:
        self.action, self._subjects, self._details = action, subjects, details

    async def write(
        self, connection: Connection, actor: str, stated: Mapping[str, object], outcome: Outcome = "unknown"
    ) -> int:
        subject = next((str(_brief(stated[name])) for name in self._subjects if name in stated), "")
        details = {name: _brief(stated[name]) for name in self._details if name in stated}
        entry_id: int = await connection.fetchval(SQL["write"], actor, self.action, subject, details, outcome)
        return entry_id

    @asynccontextmanager
    async def recording(self, database: Database, actor: str, stated: Mapping[str, object]) -> AsyncIterator[None]:
        """The entry is committed before the change begins, so a crash can lose only its outcome."""
        async with database.connection() as connection:
            entry_id = await self.write(connection, actor, stated)
        try:
            yield
        except CubemillError as error:
            if not is_transient(error):
                await _conclude(database, entry_id, "refused")
            raise
        await _conclude(database, entry_id, "done")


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
    connection: Connection, wanted: Search, period: tuple[datetime | None, datetime | None], limit: int, offset: int
) -> list[Entry]:
    """Newest first."""
    rows = await connection.fetch(SQL["search"], *astuple(wanted), *period, limit, offset)
    return [row_as(Entry, row) for row in rows]


async def _conclude(database: Database, entry_id: int, outcome: Outcome) -> None:
    """The caller is told the true outcome even if it cannot be written down."""
    try:
        async with database.connection() as connection:
            await connection.execute(SQL["conclude"], entry_id, outcome)
    except Exception as error:
        if not is_transient(error):
            raise
        log.warning("Audit entry %d could not be marked as %s", entry_id, outcome)


def _brief(value: object) -> object:
    if isinstance(value, list):
        return [_brief(each) for each in value[:_LONGEST_LIST] if isinstance(each, str)]
    if isinstance(value, str):
        text = SECRET.sub("(a token)", value[:_LONGEST_TEXT])  # one may be pasted where its name belongs
        return "".join(each if each.isprintable() else "_" for each in text)
    return value if isinstance(value, int) and value.bit_length() < 64 else None
