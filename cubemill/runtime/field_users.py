"""Making sinks and sources follow the renamed fields that they name."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from cubemill.access.roles import ADMIN
from cubemill.access.visibility import Visibility
from cubemill.core.errors import Conflict, Invalid, NotFound
from cubemill.core.settings import Settings
from cubemill.queries.builder import Selection
from cubemill.queries.following import follow_query
from cubemill.sinks import registry as sinks
from cubemill.sinks.model import Definition as SinkDefinition
from cubemill.sources import registry as sources
from cubemill.sources.model import Definition as SourceDefinition
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import keep_meaning
from cubemill.spec.following import Changes
from cubemill.spec.read_options import check_reshaped_fields, parse_read_options
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock


async def follow_changes(
    connection: Connection, old: Catalog, new: Catalog, changes: Changes, settings: Settings
) -> None:
    """Raises `Conflict` if a sink or a source could not go on working."""
    await locks.take(connection, Lock.SOURCES)  # out of order, but a spec change gives way if it has to wait
    for sink in await sinks.newest(connection):
        if _query_error(old, sink.definition, settings) is None:
            definition = _followed_sink(sink.definition, old, new, changes, settings)
            if definition != sink.definition:
                await sinks.revise(connection, sink, definition)
    for source in await sources.newest(connection):
        followed = _followed_source(source.definition, new, changes)
        if followed != source.definition:
            await sources.revise(connection, source, followed)


def _query_error(catalog: Catalog, sink: SinkDefinition, settings: Settings) -> str | None:
    try:
        Selection(Visibility(ADMIN, catalog), sink.parsed_query(), settings)
    except (Invalid, NotFound) as error:
        return str(error)
    return None


def _followed_sink(
    sink: SinkDefinition, old: Catalog, new: Catalog, changes: Changes, settings: Settings
) -> SinkDefinition:
    try:
        sink = replace(sink, query=follow_query(Visibility(ADMIN, old), sink.query, changes))
        error = _query_error(new, sink, settings)
    except Conflict:
        error = "its query names a field that would be dropped, or be in two of its inputs"
    if error:
        raise Conflict(f"This would break the sink '{sink.name}': {error}. Change or delete the sink first")
    return sink


def _followed_source(source: SourceDefinition, catalog: Catalog, changes: Changes) -> SourceDefinition:
    """A route's options lie over the source's own, so it is given whatever the two come to differ in."""

    def follow(spec_name: str | None, read: dict[str, Any]) -> dict[str, Any]:
        spec = catalog.named(spec_name or "")
        if spec is None or spec.id not in changes:
            return read
        options = parse_read_options(read)
        followed = keep_meaning(options, [changes[spec.id]], spec.definition.read)
        if followed == options:
            return read
        try:
            check_reshaped_fields(followed, spec.columns)
        except Invalid as error:
            raise Conflict(f"This would break the source '{source.name}': {error}. Change the source first") from None
        return read | _differences(msgspec.to_builtins(options), msgspec.to_builtins(followed))

    own = follow(source.ingestion_name, source.read)
    routes = []
    for route in source.routes:
        wanted = follow(route.ingestion_name, source.read | route.read)
        routes.append(replace(route, read=route.read | _differences(own | route.read, dict.fromkeys(own) | wanted)))
    return replace(source, read=own, routes=routes)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in new.items() if old.get(name) != value}
