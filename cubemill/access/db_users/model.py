"""A database user, as it is asked for and as it is stored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from cubemill.spec.model import Project
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as

SQL = named_queries(__file__)


class NewUser(Struct, frozen=True, forbid_unknown_fields=True):  # a misspelt `projects` must not mean all of them
    name: Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_.-]*$", max_length=63)]
    projects: Annotated[tuple[Project, ...], Meta(min_length=1)] | None = None


class User(Struct, frozen=True):
    name: str
    projects: tuple[str, ...] | None
    created_by: str
    created_at: datetime
    has_role: bool  # false if its Postgres role is gone, as after a restore on another server


async def all_users(connection: Connection) -> list[User]:
    return [row_as(User, row) for row in await connection.fetch(SQL["all"])]
