"""Extractors in the database. A version never changes; a tag names a version, and can be moved to another.

Call the functions that change something within a transaction.
"""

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
    """Stores a new extractor as its version 1."""
    extractor_id = await connection.fetchval(SQL["create"], name)
    if extractor_id is None:
        raise Conflict(f"An extractor named '{name}' exists; PUT /extractors/{name} makes a new version of it")
    await connection.execute(SQL["add_version"], extractor_id, description, steps, by)
    return await find(connection, name)


async def revise(connection: Connection, name: str, description: str | None, steps: Sequence[Step], by: str) -> Version:
    """Adds a version, unless nothing has changed, and returns the newest."""
    extractor_id = await _lock(connection, name)
    newest = await find(connection, name)
    if description is None:
        description = newest.description
    if (description, tuple(steps)) != (newest.description, newest.steps):
        await connection.execute(SQL["add_version"], extractor_id, description, steps, by)
    return await find(connection, name)


async def roll_back(connection: Connection, name: str, wanted: int | str, by: str) -> Version:
    """Makes a copy of an earlier version the newest, so that the history stays whole."""
    earlier = await find(connection, name, wanted)
    return await revise(connection, name, earlier.description, earlier.steps, by)


async def tag(connection: Connection, name: str, label: str, wanted: int | str) -> Version:
    """Puts the tag `label` on the version that has the number or tag `wanted`."""
    extractor_id = await _lock(connection, name)
    tagged = await find(connection, name, wanted)
    await connection.execute(SQL["tag"], extractor_id, label, tagged.version)
    return await find(connection, name, label)


async def delete(connection: Connection, name: str) -> None:
    extractor_id = await _lock(connection, name)
    users = [row["name"] for row in await connection.fetch(SQL["users"], name)]
    if users:
        raise Conflict(
            f"The extractor '{name}' is used by the sources {format_list(users)}; change or delete them first"
        )
    await connection.execute(SQL["delete"], extractor_id)


async def newest_of_each(connection: Connection) -> list[Version]:
    return await _fetch(connection, None)


async def versions(connection: Connection, name: str) -> list[Version]:
    """All versions of an extractor, newest first."""
    found = await _fetch(connection, name)
    if not found:
        raise _unknown(name)
    return found


async def find(connection: Connection, name: str, wanted: int | str | None = None) -> Version:
    """The version with the number or tag `wanted`, or else the newest."""
    for version in await versions(connection, name):
        if wanted is None or str(wanted) in (str(version.version), *version.tags):
            return version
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
