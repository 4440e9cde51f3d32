"""Stored extractors. A version never changes; a tag is a name for one that can be moved."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cubemill.core.errors import Conflict, NotFound
from cubemill.core.serialization import encode_json
from cubemill.sources.connectors.extractor.steps import Step
from cubemill.spec.names import format_list
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries

SQL = named_queries(__file__)

# It starts with a letter, so that a tag is never taken for a version's number.
Name = Annotated[str, Meta(pattern="^[A-Za-z][A-Za-z0-9_.-]*$", max_length=64)]


class Version(Struct, frozen=True):
    name: str
    version: int
    tags: tuple[str, ...]
    description: str
    steps: tuple[Step, ...]
    created_by: str
    created_at: datetime


async def create(connection: Connection, name: str, description: str, steps: Sequence[Step], by: str) -> Version:
    """Like every change here, within a transaction."""
    if (extractor_id := await connection.fetchval(SQL["create"], name)) is None:
        raise Conflict(f"An extractor named '{name}' exists; PUT /extractors/{name} makes a new version of it")
    await connection.execute(SQL["add_version"], extractor_id, description, steps, by)
    return await find(connection, name)


async def revise(connection: Connection, name: str, description: str | None, steps: Sequence[Step], by: str) -> Version:
    """What is unchanged makes no version."""
    extractor_id, newest = await _lock(connection, name), await find(connection, name)
    description = newest.description if description is None else description
    if (description, tuple(steps)) != (newest.description, newest.steps):
        await connection.execute(SQL["add_version"], extractor_id, description, steps, by)
    return await find(connection, name)


async def roll_back(connection: Connection, name: str, wanted: int | str, by: str) -> Version:
    """Makes a copy of an earlier version the newest, so that the history stays whole."""
    earlier = await find(connection, name, wanted)
    return await revise(connection, name, earlier.description, earlier.steps, by)


async def tag(connection: Connection, name: str, label: str, wanted: int | str) -> Version:
    extractor_id, tagged = await _lock(connection, name), await find(connection, name, wanted)
    await connection.execute(SQL["tag"], extractor_id, label, tagged.version)
    return await find(connection, name, label)


async def delete(connection: Connection, name: str) -> None:
    extractor_id = await _lock(connection, name)
    if users := [row["name"] for row in await connection.fetch(SQL["users"], name)]:
        raise Conflict(
            f"The extractor '{name}' is used by the sources {format_list(users)}; change or delete them first"
        )
    await connection.execute(SQL["delete"], extractor_id)


async def newest_of_each(connection: Connection) -> list[Version]:
    return await _fetch(connection, None)


async def versions(connection: Connection, name: str) -> list[Version]:
    """Newest first."""
    if not (found := await _fetch(connection, name)):
        raise _unknown(name)
    return found


async def find(connection: Connection, name: str, wanted: int | str | None = None) -> Version:
    """By its number or a tag; without either, the newest."""
    for each in await versions(connection, name):
        if wanted is None or str(wanted) in (str(each.version), *each.tags):
            return each
    raise NotFound(f"The extractor '{name}' has no version or tag '{wanted}'; see /extractors/{name}/versions")


async def _fetch(connection: Connection, name: str | None) -> list[Version]:
    rows = await connection.fetch(SQL["versions"], name)
    return msgspec.json.decode(encode_json([dict(row) for row in rows]), type=list[Version])


async def _lock(connection: Connection, name: str) -> int:
    extractor_id: int | None = await connection.fetchval(SQL["lock"], name)
    if extractor_id is None:
        raise _unknown(name)
    return extractor_id


def _unknown(name: str) -> NotFound:
    return NotFound(f"No extractor is named '{name}'; see /extractors")
