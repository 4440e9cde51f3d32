"""Saving the version that a file has brought about: ingestion proposes it, and the transformer alters the table."""

from functools import partial

from cubemill.core.errors import Conflict, Invalid
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.validate.job import ValidationJob
from cubemill.spec.names import format_list
from cubemill.spec.parser import Parsed
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection
from cubemill.store.tracker.model import File
from cubemill.transformer.schema.spec_changes import SpecService


def evolving_checker(store: Store, catalogs: CatalogCache) -> ValidationJob:
    return ValidationJob(store, catalogs, partial(evolve, SpecService(store, catalogs), catalogs))


async def evolve(
    specs: SpecService, catalogs: CatalogCache, connection: Connection, schema_change: SchemaChange, file: File
) -> bool:
    """Works in the caller's transaction. False if the spec has changed since the file was read."""
    await locks.take(connection, Lock.SPECS)
    catalog, definition = await catalogs.current(connection), schema_change.spec.definition
    before = catalog.specs.get(schema_change.spec.id)
    if before is None or before.version + 1 != schema_change.spec.version:
        return False
    comment = f"Added {format_list(schema_change.fields)}, which came in {file}"
    document = {f"{before.kind}_name": before.name, "schema": definition.schema}
    # In the locks' order, and before the spec's open files are closed, whose writers hold `INTAKE`.
    await locks.take(connection, Lock.SCHEMA)
    await locks.take(connection, Lock.INTAKE, [before.id])
    try:
        await specs.revise(connection, catalog, before, Parsed(definition, comment, []), document)
    except (Conflict, Invalid) as refusal:
        raise Conflict(
            f"The {before} cannot gain {format_list(schema_change.fields)}: {refusal}. "
            "To ignore a column, map it to null with the option columns"
        ) from None
    return True
