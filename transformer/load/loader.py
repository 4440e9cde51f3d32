"""Loading, replacing and deleting a file: its rows, its datasets and its state change in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.core.errors import Conflict, Failure, Invalid
from cubemill.core.row_scope import RowScope
from cubemill.spec.catalog import Catalog
from cubemill.spec.model import Kind, Spec
from cubemill.spec.registry import CatalogCache
from cubemill.spec.row_scope import require_scope_plan
from cubemill.store.context import Store
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.locks import Lock
from cubemill.store.files.drafts import Abandoned, Draft
from cubemill.store.jobs import sends
from cubemill.store.tracker import full_refresh, history
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.full_refresh import FullRefresh
from cubemill.store.tracker.model import File, Status
from cubemill.transformer import thresholds
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.refresh import Refresh
from cubemill.transformer.datasets.reports import Report
from cubemill.transformer.datasets.verify import Verification, verify
from cubemill.transformer.load import restoring
from cubemill.transformer.load.copy import AcceptedFiles, AcceptedRows, CurrentRows, drafted_rows
from cubemill.transformer.load.dataset_counts import refresh_and_count
from cubemill.transformer.load.merge import merge_file, merge_together
from cubemill.transformer.load.outside_scope import (
    CORRECTIONS_REFUSED,
    REPLACEMENT_REFUSED,
    UNDO_REFUSED,
    check_changes_only_inside,
    check_stays_inside,
)
from cubemill.transformer.load.questions import Incoming, ask_before_losing
from cubemill.transformer.load.staging import StagedFile, stage, stage_apart
from cubemill.transformer.schema.names import superseded_table, table
from cubemill.transformer.sql.temp_tables import TempTables


async def _lock_rows(connection: Connection, catalogs: CatalogCache, spec_id: int | None) -> Catalog:
    """Locks a spec and all that is derived from it, so that no two changes can meet in one dataset."""
    if spec_id is None:  # the spec has been deleted
        return await catalogs.current(connection)
    await locks.share(connection, Lock.SCHEMA, spec_id)
    catalog = await catalogs.current(connection)
    dataset_ids = [dataset.id for dataset in catalog.derived_from(spec_id)]
    await locks.take(connection, Lock.ROWS, [spec_id, *dataset_ids])
    return catalog


def may_share_transaction(file: File) -> bool:
    """Whether this is a small file of events that only adds rows: it replaces, corrects and brings back no other."""
    is_linked = file.replaces or file.replaced_pids or file.parent or file.full_refresh_id or file.position != file.pid
    if is_linked or file.has_been(Status.DELETED):
        return False
    is_small = file.stats.accepted <= thresholds.SMALL_ROW_COUNT
    return file.file_status is Status.UPLOADED and file.ingestion_type == Kind.EVENT and is_small


@dataclass(frozen=True)
class Loaded:
    files: Sequence[File]
    reports: list[Report]


@dataclass(frozen=True)
class Undo:
    deleted: list[File]  # the file and its corrections, as they were
    restored: list[File]
    reports: list[Report]


class Loader:
    """Makes every change to the rows of a spec's table, and refreshes the datasets that are derived from it."""

    def __init__(self, store: Store, catalogs: CatalogCache, current_rows: CurrentRows) -> None:
        self._store = store
        self._catalogs = catalogs
        self._accepted = AcceptedFiles(store.folders, current_rows)

    async def load(self, connection: Connection, file: File) -> Loaded | None:
        """Loads a file within the caller's transaction. None means that it is no longer to be loaded."""
        catalog = await _lock_rows(connection, self._catalogs, file.spec_id)
        return await self._load(TempTables(connection), catalog, file.pid, staged=None)

    async def load_together(self, connection: Connection, files: Sequence[File]) -> Loaded:
        """Like `load`, with one refresh for waiting files of one spec that pass `may_share_transaction`.

        If this raises, the caller must roll back, and may then load them one by one.
        """
        spec_id = files[0].spec_id or 0
        catalog = await _lock_rows(connection, self._catalogs, spec_id)
        files = await tracker.move_all(connection, files, Status.PROCESSING)
        loaded = await self._replace_files(TempTables(connection), catalog, catalog.specs[spec_id], files, [])
        if any(file.key_counts and file.key_counts.repeated for file in loaded.files):
            raise Abandoned  # of two files with one key, the first must count it as new and the second as replaced
        readers = {dataset.name for dataset in catalog.derived_from(spec_id) if spec_id in plan_of(dataset).input_ids}
        if any(report.unmatched or report.ambiguous for report in loaded.reports if report.dataset not in readers):
            raise Abandoned  # a dataset further on cannot tell whose rows it left out
        return loaded

    async def load_draft(self, connection: Connection, draft: Draft) -> Loaded:
        """Like `load`, but copies the rows while they are validated, and finishes once the file is tracked as valid.

        If this raises, the caller must roll back, and may then load the file in the ordinary way.
        """
        temp = TempTables(connection)
        with draft.open() as reader:
            rows = drafted_rows(draft, reader)
            catalog = await _lock_rows(connection, self._catalogs, draft.file.spec_id)
            spec = catalog.specs.get(draft.file.spec_id or 0)
            if spec is None or spec.version != draft.version:
                raise Abandoned
            is_replacement = bool(draft.file.replaced_pids or draft.file.full_refresh_id)
            staged = await _stage(temp, catalog, spec, rows, is_replacement=is_replacement)
            await draft.wait_until_validated()
            file = await tracker.get(connection, draft.file.pid, lock=True)
            is_same = file.version == draft.version and file.stats.accepted == staged.rows.count
            if file.file_status is not Status.UPLOADED or not is_same or not reader.has_read(file.stats):
                raise Abandoned
        await tracker.move(connection, file, Status.PROCESSING)
        loaded = await self._load(temp, catalog, file.pid, staged)
        if loaded is None:
            raise Abandoned
        return loaded

    async def _load(self, temp: TempTables, catalog: Catalog, pid: int, staged: StagedFile | None) -> Loaded | None:
        connection = temp.connection
        file = await tracker.get(connection, pid, lock=True)
        if file.file_status is not Status.PROCESSING or file.spec_id is None:
            return None
        spec = catalog.specs[file.spec_id]
        catalog.target_spec(spec.kind, spec.name)  # raises if it has become a derived dataset
        if await history.follow_deleted_original(connection, file):
            return None
        pull = await full_refresh.of(connection, file)
        if pull is None:
            files = [file]
            replaced = await history.replaced_by_loading(connection, file)
        elif pull.files:
            files, replaced = await _begin_full_refresh(connection, spec, pull)
        else:
            await tracker.hold(connection, file)  # it loads together with the last file of its full refresh
            return None
        return await self._replace_files(temp, catalog, spec, files, replaced, staged)

    async def clear(self, connection: Connection, source_id: int, spec_id: int) -> None:
        """Removes all the rows that a source has loaded, within the caller's transaction."""
        catalog = await _lock_rows(connection, self._catalogs, spec_id)
        files = await full_refresh.replaced_by(connection, source_id, spec_id, None)
        await self._replace_files(TempTables(connection), catalog, catalog.specs[spec_id], [], files)

    async def delete(
        self, pid: int, *, all_requests: bool, restore: bool = True, scope: RowScope | None = None
    ) -> Undo:
        """Undoes a file, leaving every table as if it had never been sent.

        Its corrections go with it. With `restore`, the files that it replaced come back.
        With a `scope`, it raises rather than change a row outside that.
        """
        async with self._store.database.connection() as connection:
            async with connection.transaction():
                file = await tracker.get(connection, pid)
                catalog = await _lock_rows(connection, self._catalogs, file.spec_id)
                file = await tracker.get(connection, pid, lock=True)
                history.check_removable(file, all_requests=all_requests)
                if file.spec_id is None:
                    raise Conflict(f"The spec of {file} has been deleted")
                replaced = await history.restored_by_undoing(connection, file) if restore else []
                deleted = await history.take_out(connection, [file], successor=None)
                restored = await restoring.restore(connection, self._store, replaced)
                await history.release_replaced(connection, file)
                spec = catalog.specs[file.spec_id]
                loaded = [each for each in restored if each.is_loaded]
                temp = TempTables(connection)
                reports = await self._change_rows(
                    temp, catalog, spec, add=(), restore=loaded, remove=deleted, scope=scope
                )
            for changed in (*deleted, *restored):
                await tracker.sync_folders(connection, self._store.folders, changed.pid)
        return Undo(deleted, restored, reports)

    async def rebuild(self, dataset: Spec) -> list[Report]:
        """Computes a dataset, and those derived from it, again."""
        async with self._store.database.transaction() as connection:
            catalog = await _lock_rows(connection, self._catalogs, dataset.id)
            dataset = _require_derived(catalog.spec(dataset.kind, dataset.name))
            return await Refresh(TempTables(connection), [dataset, *catalog.derived_from(dataset.id)]).rebuild()

    async def verify(self, dataset: Spec) -> Verification:
        async with self._store.database.transaction() as connection:
            await locks.share(connection, Lock.SCHEMA, dataset.id)
            catalog = await self._catalogs.current(connection)
            dataset = _require_derived(catalog.spec(dataset.kind, dataset.name))
            return await verify(TempTables(connection), dataset)

    async def _replace_files(
        self,
        temp: TempTables,
        catalog: Catalog,
        spec: Spec,
        files: Sequence[File],
        replaced: Sequence[File],
        staged: StagedFile | None = None,
    ) -> Loaded:
        connection = temp.connection
        deleted = await history.take_out(connection, replaced, successor=files[0] if files else None)
        corrections = await restoring.restore_corrections(connection, self._store, files)
        scope = files[0].limiting_scope if files else None
        reports = await self._change_rows(
            temp, catalog, spec, add=files, restore=corrections, remove=deleted, staged=staged, scope=scope
        )
        return Loaded(await tracker.move_all(connection, files, Status.LOADED), reports)

    async def _change_rows(
        self,
        temp: TempTables,
        catalog: Catalog,
        spec: Spec,
        *,
        add: Sequence[File],
        restore: Sequence[File],
        remove: Sequence[File],
        staged: StagedFile | None = None,
        scope: RowScope | None = None,
    ) -> list[Report]:
        """Adds and removes files' rows, and refreshes the datasets. Nothing is asked about the files in `restore`.

        `staged` holds the rows of the file in `add`, if they have been copied already. `scope` is that of whoever
        asked for the change: the rows that go or come back must be in it.
        """
        loaded = [file for file in remove if file.is_loaded]
        files = [*add, *restore]
        if not files and not loaded:
            return []
        if staged and (len(files) > 1 or (staged.is_in_table and spec.unique_columns and loaded)):
            raise Abandoned

        connection = temp.connection
        datasets = catalog.derived_from(spec.id)
        for file in add:
            await self._check_scope(temp, catalog, spec, file, staged)
        if len(files) > 1:
            merged = await merge_together(temp, self._accepted, spec, files, loaded)
        else:
            if files and staged is None:
                async with self._accepted.open(spec, files[0]) as rows:
                    staged = await _stage(temp, catalog, spec, rows, is_replacement=bool(loaded))
            merged = await merge_file(temp, spec, staged, loaded)
        if scope and (loaded or restore):
            plan = require_scope_plan(scope, spec, catalog, self._store.settings.timezone_or_utc)
            await check_stays_inside(connection, plan, merged.delta, _scope_refusal(add, restore))
        await tracker.record_key_counts(connection, {pid: outcome.counts for pid, outcome in merged.outcomes.items()})
        if add:
            incoming = {file.pid: Incoming.of(file) for file in add}
            outcomes = {pid: outcome for pid, outcome in merged.outcomes.items() if pid in incoming}
            await ask_before_losing(
                temp, catalog, spec, incoming, remove, outcomes, table(spec.table), superseded_table(spec)
            )
        delta = None if merged.needs_rebuild else merged.delta
        reports = await refresh_and_count(temp, catalog, spec, delta, add, staged)
        await sends.request_after_load(connection, [changed.table for changed in (spec, *datasets)])
        return reports

    async def _check_scope(
        self, temp: TempTables, catalog: Catalog, spec: Spec, file: File, staged: StagedFile | None
    ) -> None:
        """Checks a file again as it loads, since others' rows may have loaded after it was validated."""
        if file.scope is None:
            return
        plan = require_scope_plan(file.scope, spec, catalog, self._store.settings.timezone_or_utc)
        if not plan.may_change_outside:
            return
        if staged is None:
            async with self._accepted.open(spec, file) as rows:
                staged = await stage_apart(temp, spec, rows)
        await check_changes_only_inside(temp.connection, catalog, plan, file, staged.rows)


def _scope_refusal(add: Sequence[File], restore: Sequence[File]) -> Failure:
    if not add:
        return UNDO_REFUSED
    if restore:
        return CORRECTIONS_REFUSED
    return REPLACEMENT_REFUSED


async def _stage(
    temp: TempTables, catalog: Catalog, spec: Spec, rows: AcceptedRows, *, is_replacement: bool
) -> StagedFile:
    """Copies the rows straight into the table where that may work. Datasets are then refreshed from their totals."""
    datasets = catalog.derived_from(spec.id)
    if is_replacement and spec.unique_columns:  # the rows must be ranked with those that are restored
        return await stage_apart(temp, spec, rows)
    if rows.file.scope and spec.unique_columns:  # they must be compared with the stored rows first
        return await stage_apart(temp, spec, rows)
    if not datasets:
        return await stage(temp, spec, rows, grouping=None)
    if spec.kind is Kind.EVENT and not rows.is_small:
        return await stage(temp, spec, rows, Refresh(temp, datasets).grouping(spec))
    return await stage_apart(temp, spec, rows)


async def _begin_full_refresh(connection: Connection, spec: Spec, pull: FullRefresh) -> tuple[list[File], list[File]]:
    """Moves all the files of a full refresh to Processing. Returns them, and the files that they replace."""
    own_pids = {file.pid for file in pull.files}
    earlier = await full_refresh.replaced_by(connection, pull.source_id, spec.id, min(own_pids))
    files = []
    for file in pull.files:
        if file.replaced_pids:  # an answer has put it in the place of files that came another way
            earlier += await history.replaced_at(connection, file.positions, file.pid)
        if file.file_status is Status.UPLOADED:
            file = await tracker.move(connection, file, Status.PROCESSING)
        files.append(file)
    replaced = {file.pid: file for file in earlier if file.pid not in own_pids}
    return files, list(replaced.values())


def _require_derived(spec: Spec) -> Spec:
    if spec.plan is None:
        raise Invalid(f"The {spec} is sent ready-made, so there is nothing to compute it from")
    return spec
