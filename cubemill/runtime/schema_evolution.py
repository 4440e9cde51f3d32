"""Adds a file's new columns to its spec: ingestion proposes the change, and the transformer alters the table."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from functools import partial

from cubemill.access.db_users.grants import update_grants
from cubemill.core.errors import Blocked, Conflict, Invalid, Unavailable
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.output.earlier_files import current_rows
from cubemill.ingestion.validate.job import ValidationJob
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import FieldChange
from cubemill.spec.names import format_list
from cubemill.spec.parser import Parsed
from cubemill.spec.registry import CatalogCache
from cubemill.spec.revisions import Revision, RevisionSet
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.tracker.model import File
from cubemill.transformer.load.copy import AcceptedFiles
from cubemill.transformer.load.outside_scope import find_outside
from cubemill.transformer.schema.lock_waits import retry_while_locked
from cubemill.transformer.schema.rekey import KeyAnswers
from cubemill.transformer.schema.spec_changes import SpecService, check_new_version

_WAIT_SECONDS = 1  # in a validation slot; for longer, the file goes back into the queue


def make_validation_job(store: Store, catalogs: CatalogCache) -> ValidationJob:
    """A validation job that can save the schema changes that files call for."""
    return ValidationJob(store, catalogs, partial(apply_schema_change, store, catalogs), find_outside)


async def apply_schema_change(
    store: Store, catalogs: CatalogCache, connection: Connection, schema_change: SchemaChange, file: File
) -> bool:
    """Saves the new version in the caller's transaction. Returns False if the spec changed since the file was read."""

    @asynccontextmanager
    async def savepoint() -> AsyncIterator[Connection]:
        async with connection.transaction():
            yield connection

    save = partial(_save_version, store, catalogs, schema_change, file)
    try:
        return await retry_while_locked(store.database, savepoint, save, _WAIT_SECONDS)
    except Blocked as error:
        if (datetime.now(UTC) - file.created_at).total_seconds() < store.settings.spec_change_seconds:
            raise Unavailable(str(error)) from None
        raise Blocked(
            f"The {schema_change.spec} cannot gain {format_list(schema_change.fields)} just now. {error}, "
            "by having this file read again",
            spec_ids=error.spec_ids,
        ) from None


async def _save_version(
    store: Store, catalogs: CatalogCache, schema_change: SchemaChange, file: File, connection: Connection
) -> bool:
    await locks.take(connection, Lock.SPECS)
    catalog = await catalogs.current(connection)
    definition = schema_change.spec.definition
    before = catalog.specs.get(schema_change.spec.id)
    if before is None or before.version + 1 != schema_change.spec.version:
        return False
    comment = f"Added {format_list(schema_change.fields)}, which came in {file}"
    document = {f"{before.kind}_name": before.name, "schema": definition.schema}
    # Before `revise` closes the spec's open files, as their writers hold `INTAKE`.
    await locks.take(connection, Lock.INTAKE, [before.id])
    revisions = RevisionSet({before.id: Revision(before, Parsed(definition, comment, []), document)})
    with _explaining_refusal(schema_change):
        files = AcceptedFiles(store.folders, current_rows)
        await SpecService(store, catalogs, update_grants).revise(connection, catalog, revisions, files, KeyAnswers())
    return True


def check_schema_change(catalog: Catalog, schema_change: SchemaChange) -> None:
    """Raises what saving the new version would be refused for, without saving it."""
    with _explaining_refusal(schema_change):
        check_new_version(catalog, catalog.with_version(schema_change.spec), schema_change.spec.id, FieldChange())


@contextmanager
def _explaining_refusal(schema_change: SchemaChange) -> Iterator[None]:
    try:
        yield
    except (Conflict, Invalid) as error:
        raise Conflict(
            f"The {schema_change.spec} cannot gain {format_list(schema_change.fields)}: {error}. "
            "To ignore a column, map it to nothing with the reading option columns",
            spec_ids=error.spec_ids,
        ) from None
