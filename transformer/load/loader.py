"""Loading, replacing and deleting a file: its rows, its datasets and its state change in one transaction."""

from collections.abc import Sequence

from cubemill.core.errors import Conflict, Invalid
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import Connection
from cubemill.store.tracker import full_refresh
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.full_refresh import Snapshot
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.datasets.refresh import Refresh
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.datasets.verify import Verification, verify
from cubemill.transformer.load.merge import merge_file
from cubemill.transformer.sql.temp_tables import TempTables

_MOST_KEYED_FILES = 100  # each one's scratch tables hold locks to the end, and Postgres has room for only so many


async def _lock_rows(connection: Connection, catalogs: CatalogCache, spec_id: int | None) -> Catalog:
    """Locks a spec and all that is derived from it, so that no two changes can meet in one dataset."""
    await locks.share(connection, Lock.SCHEMA)
    catalog = await catalogs.current(connection)
    if spec_id is not None:
        await locks.take(connection, Lock.ROWS, [spec_id, *(each.id for each in catalog.derived_from(spec_id))])
    return catalog


class Loader:
    def __init__(self, store: Store, catalogs: CatalogCache) -> None:
        self._store, self._catalogs = store, catalogs

    async def load(self, connection: Connection, file: File) -> list[Report] | None:
        """Loads a file within the caller's transaction. None means that it is no longer to be loaded."""
        catalog = await _lock_rows(connection, self._catalogs, file.spec_id)
        file = await tracker.get(connection, file.pid, lock=True)
        if file.file_status is not Status.PROCESSING or file.spec_id is None:
            return None
        spec = catalog.specs[file.spec_id]
        catalog.target_spec(spec.kind, spec.name)
        snapshot = await full_refresh.of(connection, file)
        if snapshot is None:
            return await self._swap(connection, catalog, spec, [file], await tracker.others_in_place(connection, file))
        if snapshot.files:
            return await self._load_snapshot(connection, catalog, spec, snapshot)
        await tracker.hold(connection, file)  # it loads when the last file of its snapshot has its turn
        return None

    async def clear(self, connection: Connection, source_id: int, spec_id: int) -> None:
        """Takes out all that a source has brought, within the caller's transaction."""
        catalog = await _lock_rows(connection, self._catalogs, spec_id)
        brought = await full_refresh.replaced_by(connection, source_id, spec_id, None)
        await self._swap(connection, catalog, catalog.specs[spec_id], [], brought)

    async def delete(self, pid: int, *, all_requests: bool) -> tuple[File, list[Report]]:
        """Leaves every table as if the file had never been sent."""
        async with self._store.database.connection() as connection:
            async with connection.transaction():
                catalog = await _lock_rows(connection, self._catalogs, (await tracker.get(connection, pid)).spec_id)
                file = await tracker.get(connection, pid, lock=True)
                await tracker.check_removable(connection, file, all_requests=all_requests, replacing=False)
                if file.spec_id is None:
                    raise Conflict(f"The spec of {file} has been deleted")
                reports = await self._change(connection, catalog, catalog.specs[file.spec_id], add=[], remove=[file])
            await tracker.sync_folders(connection, self._store.folders, pid)
        self._store.wakeup.notify()
        return file, reports

    async def rebuild(self, dataset: Spec) -> list[Report]:
        """Computes a dataset, and those derived from it, again."""
        async with self._store.database.transaction() as connection:
            catalog = await _lock_rows(connection, self._catalogs, dataset.id)
            dataset = _derived(catalog.spec(dataset.kind, dataset.name))
            return await Refresh(TempTables(connection), [dataset, *catalog.derived_from(dataset.id)]).rebuild()

    async def verify(self, dataset_name: str) -> Verification:
        async with self._store.database.transaction() as connection:
            catalog = await _lock_rows(connection, self._catalogs, None)
            return await verify(TempTables(connection), _derived(catalog.spec(Kind.DATASET, dataset_name)))

    async def _load_snapshot(
        self, connection: Connection, catalog: Catalog, spec: Spec, snapshot: Snapshot
    ) -> list[Report]:
        replaced = await full_refresh.replaced_by(connection, snapshot.source_id, spec.id, snapshot.files[0].position)
        files = [
            await tracker.move(connection, file, Status.PROCESSING) if file.file_status is Status.UPLOADED else file
            for file in snapshot.files
        ]
        if spec.unique_columns and len(files) > _MOST_KEYED_FILES:
            raise Invalid(
                f"A FULL pull into the {spec} may have {_MOST_KEYED_FILES} files at most, and this one has "
                f"{len(files):,}; join them, or use INCREMENTAL with on_change=replace"
            )
        return await self._swap(connection, catalog, spec, files, replaced)

    async def _swap(
        self, connection: Connection, catalog: Catalog, spec: Spec, files: Sequence[File], replaced: Sequence[File]
    ) -> list[Report]:
        for each in replaced:
            await tracker.check_removable(connection, each, all_requests=True, replacing=True)
        reports = await self._change(connection, catalog, spec, add=files, remove=replaced)
        for file in files:
            await tracker.move(connection, file, Status.LOADED)
        return reports

    async def _change(
        self, connection: Connection, catalog: Catalog, spec: Spec, *, add: Sequence[File], remove: Sequence[File]
    ) -> list[Report]:
        work, datasets, folders = TempTables(connection), catalog.derived_from(spec.id), self._store.folders
        loaded = [file for file in remove if file.is_loaded]
        for file in remove:
            await tracker.move(connection, file, Status.DELETED)
        if not add and not loaded:
            return []
        first, others = next(iter(add), None), add[1:]
        change = await merge_file(
            work, folders, spec, add=first, remove=loaded, has_dependents=bool(datasets) and not others
        )
        for other in others:
            await merge_file(work, folders, spec, add=other, remove=(), has_dependents=False)
        flow = Refresh(work, datasets)
        return await (flow.rebuild() if others else flow.apply(spec, change))  # once, not once for each file


def _derived(spec: Spec) -> Spec:
    if spec.plan is None:
        raise Invalid(f"The {spec} is sent ready-made, so there is nothing to compute it from")
    return spec
