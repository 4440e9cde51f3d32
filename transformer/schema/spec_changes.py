"""Registering, revising and deleting specs, each in one transaction with the change to its tables."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import TypeVar

import asyncpg
from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid, concerning, spec_ids_of
from cubemill.spec import registry
from cubemill.spec.catalog import Catalog, Pipeline
from cubemill.spec.following import Changes
from cubemill.spec.model import FieldChange, Kind, Spec
from cubemill.spec.names import format_list
from cubemill.spec.parser import Parsed
from cubemill.spec.registry import CatalogCache
from cubemill.spec.revisions import RevisionSet
from cubemill.spec.versions import alteration, check_keeps_data, check_keeps_meaning
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.jobs import scheduler, sends
from cubemill.store.jobs.scheduler import Schedule
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.datasets.refresh import Refresh
from cubemill.transformer.load.copy import AcceptedFiles
from cubemill.transformer.schema import coverage, dependent_views, search_indexes, tables, views
from cubemill.transformer.schema.lock_waits import retry_while_locked
from cubemill.transformer.schema.rekey import KeyAnswers, rekey
from cubemill.transformer.sql.temp_tables import TempTables

T = TypeVar("T")

PIPELINE_TYPES = {
    Kind.EVENT: "ingest_to_db",
    Kind.DIMENSION: "dimension_to_db",
    Kind.DATASET: "dataset_to_db",
}


class SpecService:
    """Makes every change to a spec. `after_edit` ends the transaction of each `edit`, and gets the new catalog."""

    def __init__(
        self, store: Store, catalogs: CatalogCache, after_edit: Callable[[Connection, Catalog], Awaitable[None]]
    ) -> None:
        self._after_edit = after_edit
        self._store = store
        self._catalogs = catalogs

    @asynccontextmanager
    async def editing(self) -> AsyncIterator[tuple[Connection, Catalog]]:
        """A transaction in which nobody else changes a spec, pipeline or schedule. To change tables, use `edit`."""
        async with self._store.database.transaction() as connection:
            await locks.take(connection, Lock.SPECS)
            yield connection, await self._catalogs.current(connection)

    async def edit(self, change: Callable[[Connection, Catalog], Awaitable[T]]) -> T:
        """Calls `change` in a transaction like that of `editing`, and again for as long as its tables are in use."""

        async def attempt(connection: Connection) -> T:
            await locks.take(connection, Lock.SPECS)
            result = await change(connection, await self._catalogs.current(connection))
            await self.finish_edit(connection)
            return result

        database = self._store.database
        seconds = self._store.settings.spec_change_seconds
        return await retry_while_locked(database, database.transaction, attempt, seconds)

    async def finish_edit(self, connection: Connection) -> None:
        """Brings grants and indexes into line with the specs. It ends each transaction that changes them."""
        catalog = await self._catalogs.current(connection)
        await self._after_edit(connection, catalog)
        await search_indexes.sync(connection, catalog)

    async def register(self, parsed: Parsed, document: object) -> Spec:
        return await self.edit(lambda connection, catalog: self.create(connection, catalog, parsed, document))

    async def create(self, connection: Connection, catalog: Catalog, parsed: Parsed, document: object) -> Spec:
        """Within `edit`, makes a spec's first version, with its table and its pipeline."""
        definition = parsed.definition
        catalog.require_free_name(definition)
        spec_id = await registry.save(connection, definition, document, parsed.comment)
        new = await self._catalogs.current(connection)
        spec = new.specs[spec_id]
        await _exclude_loads(connection, [spec.id], new)
        async with coverage.following(connection, catalog, new, {}):
            await tables.create(connection, spec)
        await views.create(connection, spec)
        pipeline = Pipeline(
            spec.pipeline_name, PIPELINE_TYPES[spec.kind], [{f"{spec.kind}_name": spec.name}], (spec.id,)
        )
        await registry.add_pipeline(connection, pipeline)
        await _sync_schedule(connection, catalog, spec, self._store.settings.timezone_or_utc)
        if spec.plan:
            await _rebuild(connection, [spec])
        return spec

    async def revise(
        self,
        connection: Connection,
        catalog: Catalog,
        found: RevisionSet,
        files: AcceptedFiles,
        answers: KeyAnswers,
    ) -> dict[int, list[str]]:
        """Within `edit`, saves new versions and alters their tables. Returns, by spec id, notes on the stored rows."""
        if not found.revisions:
            return {}
        for revision in found.revisions.values():
            await registry.save(connection, revision.parsed.definition, revision.document, revision.parsed.comment)
        await tracker.close_open_files(connection, list(found.revisions))
        new = await self._catalogs.current(connection)
        stale = await _alter_tables(connection, catalog, new, found.revisions, found.changes)

        notes = {}
        for spec_id, change in found.changes.items():
            if change.has_new_key:
                before, after = catalog.specs[spec_id], new.specs[spec_id]
                notes[spec_id] = await rekey(connection, files, before, after, answers)
                await tables.create_index(connection, after)
                derived = new.derived_from(spec_id)
                stale.update(dataset.id for dataset in derived)
                if notes[spec_id]:
                    await sends.request_after_load(connection, [spec.table for spec in (after, *derived)])
        await _refill(connection, new, stale)

        for spec_id in found.revisions:
            if new.specs[spec_id].definition.schedule != catalog.specs[spec_id].definition.schedule:
                await _sync_schedule(connection, catalog, new.specs[spec_id], self._store.settings.timezone_or_utc)
        return notes

    async def set_source(self, connection: Connection, dataset: Spec, event: Spec) -> None:
        """Within `edit`, makes a dataset in cQube's format one that is derived from `event`."""
        catalog = await self._catalogs.current(connection)
        dataset = catalog.specs[dataset.id]
        if dataset.definition.source is None:
            await registry.amend(connection, dataset, replace(dataset.definition, source=event.name))
            new = await self._catalogs.current(connection)
            await _refill(connection, new, await _alter_tables(connection, catalog, new, [dataset.id], {}))
        elif catalog.named(dataset.definition.source) != event and event not in catalog.inputs_of([dataset.id]):
            source = catalog.named(dataset.definition.source)
            raise Invalid(
                f"The {dataset} is derived from '{dataset.definition.source}', not from '{event.name}'",
                spec_ids=[source.id] if source else [],
            )

    async def delete(self, kind: Kind, name: str, *, drop_data: bool) -> Spec:
        async def drop(connection: Connection, catalog: Catalog) -> Spec:
            spec = catalog.spec(kind, name)
            _require_no_dependents(catalog, spec)
            await _exclude_loads(connection, [spec.id], catalog)
            files = await _lock_files(connection, spec)
            if not drop_data and (_any_holds_data(files) or await tables.has_rows(connection, spec)):
                raise Conflict(f"The {spec} holds data; add ?drop_data=true to delete that as well")
            await views.drop(connection, spec)  # first, as these are what may have to wait
            await coverage.drop_with(connection, catalog, spec)
            await tables.drop(connection, spec)
            for file in files:
                locked = await tracker.get(connection, file.pid, lock=True)
                await tracker.move(connection, locked, Status.DELETED)
            for pipeline in catalog.pipelines.values():
                if spec.id in pipeline.spec_ids:
                    await registry.remove_pipeline(connection, pipeline)
            await registry.remove(connection, spec)
            return spec

        return await self.edit(drop)


async def lock_spec(connection: Connection, catalog: Catalog, spec: Spec) -> None:
    """Keeps out the spec's loads and its new files until the transaction ends."""
    await _exclude_loads(connection, [spec.id], catalog)
    await locks.take(connection, Lock.INTAKE, [spec.id])


async def _alter_tables(
    connection: Connection, old: Catalog, new: Catalog, revised_ids: Collection[int], changes: Changes
) -> set[int]:
    """Brings the tables of revised specs, and of all that is derived from them, into line with them.

    Returns the ids of the datasets that must now be computed again.
    """
    changed = [spec for spec in new.specs.values() if spec.id in changes or _needs_altering(old.specs[spec.id], spec)]
    await _exclude_loads(connection, [*revised_ids, *(spec.id for spec in changed)], old, new)
    for spec_id in revised_ids:
        before = old.specs[spec_id]
        if not new.specs[spec_id].plan:
            check_new_version(old, new, spec_id, changes.get(spec_id, FieldChange()))
        elif not before.plan and _any_holds_data(await _lock_files(connection, before)):
            raise Invalid(
                f"The {before} holds rows that were sent to it, so it cannot be given a source; "
                "a dataset is sent or derived, never both"
            )
    for spec in changed:  # all before any is altered, so that no rewrite of a table is wasted
        with concerning(spec.id):
            await tables.lock_to_alter(connection, old.specs[spec.id], spec, changes.get(spec.id, FieldChange()))
    stale: set[int] = set()
    viewed = [*(new.specs[spec_id] for spec_id in revised_ids), *changed]
    async with (
        coverage.following(connection, old, new, changes),
        views.following(connection, old.specs, viewed, changes),
    ):
        for spec in changed:
            with concerning(spec.id):
                await tables.alter(connection, old.specs[spec.id], spec, changes.get(spec.id, FieldChange()))
            if spec.plan:
                stale |= {spec.id, *(dataset.id for dataset in new.derived_from(spec.id))}
    await sends.request_after_load(connection, [spec.table for spec in changed])
    return stale


async def _refill(connection: Connection, catalog: Catalog, dataset_ids: set[int]) -> None:
    await _rebuild(connection, [spec for spec in catalog.specs.values() if spec.id in dataset_ids])
    with concerning(*dataset_ids):
        await dependent_views.refresh_materialized(connection)


def check_new_version(old: Catalog, new: Catalog, spec_id: int, change: FieldChange) -> None:
    """Refuses a version of a spec that is sent rows, if stored rows or datasets would lose their meaning."""
    before, after = old.specs[spec_id], new.specs[spec_id]
    check_keeps_data(before, after, change)
    added = alteration(before.columns, after.columns, change).added
    for dataset in old.derived_from(spec_id):
        check_keeps_meaning(added, dataset, new.specs[dataset.id])


def _needs_altering(before: Spec, after: Spec) -> bool:
    return (after.plan, after.columns) != (before.plan, before.columns)


async def _exclude_loads(connection: Connection, spec_ids: list[int], *catalogs: Catalog) -> None:
    """Keeps out, until the transaction ends, each load that could reach these specs or what is derived from them."""
    involved: set[int] = set()
    for catalog in catalogs:
        derived = [dataset.id for spec_id in spec_ids for dataset in catalog.derived_from(spec_id)]
        involved |= {spec.id for spec in catalog.inputs_of([*spec_ids, *derived])}
    await locks.take(connection, Lock.SCHEMA, involved)


def _require_no_dependents(catalog: Catalog, spec: Spec) -> None:
    """Raises if a dataset is derived from the spec, or names it as its source, or a rule references it."""
    for other in catalog.specs.values():
        if any(reference.dimension_id == spec.id for reference in other.references):
            raise Conflict(
                f"The {spec} cannot be deleted while a rule of the {other} references it", spec_ids=[other.id]
            )
    naming = [other for other in catalog.specs.values() if catalog.named(other.definition.source or "") == spec]
    dependents = {dataset.id: dataset.name for dataset in (*catalog.derived_from(spec.id), *naming)}
    if dependents:
        names = format_list(dependents.values())
        raise Conflict(f"The {spec} cannot be deleted while these are derived from it: {names}", spec_ids=dependents)


async def _sync_schedule(connection: Connection, catalog: Catalog, spec: Spec, timezone: str) -> None:
    """Gives the spec's own pipeline the schedule that the spec states. `timezone` is for one that had none."""
    name = spec.pipeline_name
    scheduled_at = spec.definition.schedule
    if scheduled_at is None:
        await scheduler.remove(connection, name)
    else:
        earlier = catalog.schedules.get(name.lower(), Schedule(name, scheduled_at, timezone))
        await scheduler.put(connection, replace(earlier, scheduled_at=scheduled_at))


async def _rebuild(connection: Connection, datasets: list[Spec]) -> None:
    temp = TempTables(connection)
    try:
        await Refresh(temp, datasets).rebuild()
    except (asyncpg.DataError, asyncpg.ProgramLimitExceededError) as error:
        message = f"The dataset cannot be computed from the stored rows: {error.as_dict()['message']}"
        raise Invalid(message, spec_ids=spec_ids_of(error)) from None
    await temp.clear()


async def _lock_files(connection: Connection, spec: Spec) -> list[File]:
    """Returns the spec's files that are not deleted, and keeps new ones out until the transaction ends."""
    await locks.take(connection, Lock.INTAKE, [spec.id])
    files = await tracker.search(connection, tracker.Search(spec_ids=[spec.id]))
    return [file for file in files if file.file_status is not Status.DELETED]


def _any_holds_data(files: list[File]) -> bool:
    return any(file.file_status is not Status.ERROR for file in files)
