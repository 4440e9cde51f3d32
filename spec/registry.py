"""Reading and writing specs and pipelines in the database. Callers that write must hold the `SPECS` lock."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct

from cubemill.spec.catalog import Catalog, Pipeline, Stored
from cubemill.spec.model import Definition, Spec
from cubemill.spec.names import sql_name
from cubemill.store.db.connection import Connection
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.jobs import scheduler

SQL = named_queries(__file__)


class Version(Struct, frozen=True):
    """One version of a spec, with the document as its author sent it."""

    version: int
    document: Any
    comment: str | None
    created_at: datetime


class _Contents(Struct, frozen=True):
    revision: UUID
    specs: list[Stored]
    pipelines: list[Pipeline]
    schedules: list[scheduler.Schedule]


class CatalogCache:
    """Gives the catalog as a connection sees it, reading it again only when it has changed."""

    def __init__(self) -> None:
        self._revision: UUID | None = None
        self._catalog = Catalog((), (), ())

    @property
    def latest(self) -> Catalog:
        """The catalog as it was last read, which may be out of date."""
        return self._catalog

    async def current(self, connection: Connection) -> Catalog:
        if await connection.fetchval(SQL["revision"]) != self._revision:
            contents = msgspec.convert(await connection.fetchval(SQL["contents"]), _Contents)
            self._catalog = Catalog(contents.specs, contents.pipelines, contents.schedules, earlier=self._catalog)
            self._revision = contents.revision
        return self._catalog


async def save(connection: Connection, definition: Definition, document: object, comment: str | None) -> int:
    """Stores the first or next version of a spec, and gives the spec's id."""
    spec_id: int = await connection.fetchval(SQL["save"], sql_name(definition.name), definition, document, comment)
    return spec_id


async def amend(connection: Connection, spec: Spec, definition: Definition) -> None:
    """Changes a spec's stored definition without making a new version."""
    await connection.execute(SQL["amend"], spec.id, definition)


async def is_current(connection: Connection, spec: Spec) -> bool:
    """Whether this is still the spec's latest version."""
    return bool(await connection.fetchval(SQL["is_current"], spec.id, spec.version))


async def versions(connection: Connection, spec: Spec) -> list[Version]:
    return [row_as(Version, row) for row in await connection.fetch(SQL["versions"], spec.id)]


async def remove(connection: Connection, spec: Spec) -> None:
    await connection.execute(SQL["remove"], spec.id)


async def add_pipeline(connection: Connection, pipeline: Pipeline) -> None:
    await connection.execute(SQL["add_pipeline"], *msgspec.structs.astuple(pipeline))


async def remove_pipeline(connection: Connection, pipeline: Pipeline) -> None:
    await scheduler.remove(connection, pipeline.name)
    await connection.execute(SQL["remove_pipeline"], pipeline.name)
