"""Making new versions of specs, with all that must follow: stored rows, waiting files, other specs, sinks and sources.

It changes nothing outside Postgres. Accepted files stay as they were written, and are converted whenever they are read.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec.structs import replace

from cubemill.core.errors import Conflict, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.duplicates import value_ranges
from cubemill.ingestion.output.earlier_files import current_rows
from cubemill.runtime import field_users
from cubemill.runtime.narrowing import narrow
from cubemill.runtime.service import Service
from cubemill.spec.catalog import Catalog
from cubemill.spec.field_changes import sent_columns
from cubemill.spec.model import FieldChange, Spec
from cubemill.spec.revisions import Revision, with_followers
from cubemill.spec.versions import alteration, check_keeps_data, has_new_key
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import File, Status
from cubemill.transformer.load.copy import AcceptedFiles
from cubemill.transformer.schema.rekey import KeyAnswers
from cubemill.transformer.schema.spec_changes import lock_spec
from cubemill.transformer.schema.stored_rules import notes_on_stored_rows
from cubemill.transformer.schema.views import notes_on_view


@dataclass(frozen=True)
class Revised:
    spec: Spec
    notes: list[str]


async def revise(
    service: Service,
    connection: Connection,
    catalog: Catalog,
    revisions: Sequence[Revision],
    answers: KeyAnswers,
) -> list[Revised]:
    """Within `SpecService.edit`, saves those of the revisions that change something. Gives a result for each."""
    store = service.store
    files = AcceptedFiles(store.folders, current_rows)
    stated = [await _prepare(connection, store, files, catalog, each) for each in revisions if each.is_change]
    found = await with_followers(connection, catalog, stated, store.settings)
    notes = await service.specs.revise(connection, catalog, found, files, answers)
    new = await service.catalogs.current(connection)
    for spec_id, change in found.changes.items():
        if not new.specs[spec_id].plan:
            await _follow_files(connection, files, new.specs[spec_id], change)
    if found.changes:
        await field_users.follow_changes(connection, catalog, new, found.changes, store.settings)

    results = []
    for revision in revisions:
        after = new.specs[revision.before.id]
        change = found.changes.get(after.id, FieldChange())
        on_rules = await notes_on_stored_rows(
            connection, revision.before, after, change, store.settings.timezone_or_utc
        )
        on_view = await notes_on_view(connection, after)
        results.append(Revised(after, [*revision.parsed.notes, *notes.get(after.id, ()), *on_rules, *on_view]))
    return results


async def _prepare(
    connection: Connection, store: Store, files: AcceptedFiles, catalog: Catalog, revision: Revision
) -> Revision:
    """Completes what the revision does to the fields, with its conversions and whether it has a new key."""
    before = revision.before
    definition = revision.parsed.definition
    if definition.source or definition.schema is None:
        return revision
    after = replace(before, definition=definition, columns=sent_columns(definition))
    change = revision.field_change
    check_keeps_data(before, after, change)
    altered = alteration(before.columns, after.columns, change)
    change = replace(change, has_new_key=has_new_key(before, after, change))
    if change == FieldChange(version=change.version) and not altered.narrowed:
        return revision

    await lock_spec(connection, catalog, before)
    waiting = await _files_in(connection, before, Status.UPLOADED, Status.PROCESSING)
    read = definition.read.with_defaults(ReadOptions(timezone=store.settings.timezone))
    old_names = {new: old for old, new in altered.renamed.items()}
    old_columns = {column.name: column for column in before.columns}
    conversions = []
    for column in altered.narrowed:
        old = old_columns[old_names.get(column.name, column.name)]
        rows = _rows_of(files, before, waiting)
        conversions.append(await narrow(connection, before, after, old, column, read=read, waiting=rows))
    return revision.with_field_change(replace(change, conversions=tuple(conversions)))


async def _follow_files(connection: Connection, files: AcceptedFiles, spec: Spec, change: FieldChange) -> None:
    if change.conversions or change.has_new_key:
        waiting = await _files_in(connection, spec, Status.UPLOADED, Status.PROCESSING)
        await asyncio.to_thread(_check_loadable, files, spec, waiting)
    if not spec.unique_columns:
        await value_ranges.reset(connection, spec)


def _check_loadable(files: AcceptedFiles, spec: Spec, waiting: Sequence[File]) -> None:
    try:
        for _ in _rows_of(files, spec, waiting):
            pass
    except Conflict as error:
        message = f"A waiting file could not be loaded after this change: {error}. Replace or undo that file first"
        raise Conflict(message, pids=error.pids) from None


def _rows_of(files: AcceptedFiles, spec: Spec, waiting: Sequence[File]) -> Iterator[pl.DataFrame]:
    for file in waiting:
        try:
            yield from files.batches(spec, file)
        except Invalid:  # it is missing or damaged, which its load will say
            continue


async def _files_in(connection: Connection, spec: Spec, *states: Status) -> list[File]:
    files = []
    for status in states:
        files += await tracker.search(connection, tracker.Search(spec_ids=[spec.id], file_status=status))
    return files
