"""What the routes of sources, credentials and sinks share: each of these is a resource with an id."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from cubemill.api.request import Page, RequestContext
from cubemill.core.errors import Stale
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock


class _Stored(Protocol):
    @property
    def updated_at(self) -> datetime: ...


T = TypeVar("T", bound=_Stored)

# Ignored in a body, so that a reply can be edited and sent back.
_READ_ONLY_FIELDS = (
    *("id", "status", "owner", "created_at", "updated_at", "next_runs"),
    *("last_run", "failed_files", "run_id", "secret_names"),
)


class _Version(Struct, frozen=True):
    updated_at: datetime | None = None


@dataclass(frozen=True)
class Resource(Generic[T]):
    """One kind of resource. Its methods are the handlers that list, show and delete those of that kind."""

    list_name: str  # the field of a page that holds them
    get: Callable[[Connection, int], Awaitable[T]]
    newest: Callable[[Connection, int, int], Awaitable[Sequence[T]]]  # takes a limit and an offset
    remove: Callable[[Connection, T], Awaitable[None]]
    entry: Callable[[RequestContext, Connection, T], Awaitable[dict[str, object]]]  # how the API shows one
    deleted_message: str

    async def list(self, context: RequestContext) -> object:
        page = context.query(Page)
        async with context.service.store.database.connection() as connection:
            found = await self.newest(connection, page.size + 1, page.offset)
            return page.reply(self.list_name, [await self.entry(context, connection, each) for each in found])

    async def show(self, context: RequestContext) -> object:
        async with context.service.store.database.connection() as connection:
            return await self.entry(context, connection, await self.get(connection, context.path_id("id")))

    async def delete(self, context: RequestContext) -> object:
        async with editing(context) as connection:
            stored = await self.get(connection, context.path_id("id"))
            await refuse_stale_change(context, "It", stored.updated_at)
            await self.remove(connection, stored)
        return {"message": self.deleted_message}


@asynccontextmanager
async def editing(context: RequestContext) -> AsyncIterator[Connection]:
    """A transaction in which nobody else changes a source, a sink or credentials."""
    async with context.service.store.database.transaction() as connection:
        await locks.take(connection, Lock.SOURCES)
        yield connection


async def writable_fields(context: RequestContext) -> dict[str, Any]:
    """The request's body, without the fields that only the service sets."""
    body = await context.json(dict[str, Any])
    return {name: value for name, value in body.items() if name not in _READ_ONLY_FIELDS}


async def refuse_stale_change(context: RequestContext, subject: str, updated_at: datetime) -> None:
    """Raises if the request has an `updated_at` that is no longer the stored one. A DELETE has it in its address."""
    is_deletion = context.request.method == "DELETE"
    seen = context.query(_Version) if is_deletion else await context.json(_Version)
    if seen.updated_at not in (None, updated_at):
        raise Stale(subject)
