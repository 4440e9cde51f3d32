"""Preparing a correction for validation: its cells are restored, and the rows that are no longer open are left out."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cubemill.core.errors import Code, Conflict, CubemillError, Invalid
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.ingestion.corrections import ledger, questions
from cubemill.ingestion.corrections.correction import Correction
from cubemill.ingestion.corrections.questions import Doubt
from cubemill.ingestion.corrections.rows import SheetRows, identify_rows, without_rejected
from cubemill.ingestion.corrections.sheet import Sheet, read_sheet
from cubemill.ingestion.corrections.stored_rejects import StoredRejects, read_stored
from cubemill.ingestion.corrections.words import with_words_mapped
from cubemill.ingestion.parse.date_text import DAY_FIRST, MONTH_FIRST
from cubemill.ingestion.parse.hints import ParseHints
from cubemill.ingestion.readers.headers import ROW
from cubemill.spec.field_changes import changes_since, follow_resolved
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.violations import Violation
from cubemill.store.context import Store
from cubemill.store.db.connection import Connection
from cubemill.store.tracker import repository as tracker
from cubemill.store.tracker.model import Artifact, File, Status

_IDENTITY = ["first_pid", "first_label"]
_CHANGED = Violation((), "corrected", "has been corrected already, with other values, which are kept")
_REPEATED = Violation((), "corrected", "has the _row of a row above it; clear _row if it is a new row")


@dataclass(frozen=True)
class UploadTerms:
    """How a file was sent."""

    sender: str
    sends_only: bool  # whether its sender may change only their own files
    options: ReadOptions
    force: bool
    confirmed: Sequence[Code]
    removes: Callable[[File], bool]  # whether it replaces that file itself, not just that file's original


async def prepare_correction(
    connection: Connection, store: Store, spec: Spec, sheet: Sheet, terms: UploadTerms
) -> Correction:
    """Raises a `Conflict` or `Invalid`, with choices where there are any, if the sheet must not load as it is."""
    related = [file for file in await ledger.related_files(connection, sheet.parent) if file.spec_id == spec.id]
    originals = _originals_of(sheet.parent, related)
    if terms.sends_only and any(original.sender != terms.sender for original in originals):
        raise Conflict("_parent names a file that this token did not send; only its sender or an editor can correct it")
    terms = _sparing_failed(terms, originals)
    for original in originals:
        if terms.removes(original):
            message = f"These are the corrected rows of {original}, so they add to it, and cannot replace it"
            raise Conflict(message, pids=[original.pid])
    unknown = await record_earlier_corrections(connection, store, spec, related)
    ledger_rows = await ledger.rows_of(connection, related)
    unreplaced = await _still_to_replace(connection, originals, terms)
    preparation = _Preparation(spec, sheet, terms, originals, _staying(related, terms), unreplaced)
    stored = await asyncio.to_thread(read_stored, store.folders, spec, originals[0]) if originals else None
    return await asyncio.to_thread(preparation.run, stored, ledger_rows, unknown)


def _originals_of(pid: int | None, related: Sequence[File]) -> list[File]:
    """The file with this pid, then the file that it corrects, and so on."""
    by_pid = {file.pid: file for file in related}
    originals = []
    while pid in by_pid:
        originals.append(by_pid.pop(pid))
        pid = originals[-1].parent
    return originals


def _sparing_failed(terms: UploadTerms, originals: Sequence[File]) -> UploadTerms:
    """A correction may take the place in the load order that its failed original asked for. That original stays."""
    failed = {file.pid for file in originals if file.file_status is Status.ERROR}
    return replace(terms, removes=lambda file: file.pid not in failed and terms.removes(file))


async def _still_to_replace(connection: Connection, originals: Sequence[File], terms: UploadTerms) -> list[File]:
    """The files that the original was sent to replace, if they have stayed because all its rows were rejected."""
    if not originals or any(file.file_status is not Status.ERROR or file.stats.accepted for file in originals):
        return []
    named = [await tracker.get(connection, pid) for pid in originals[-1].replaced_pids]
    return [file for file in named if file.holds_rows and not terms.removes(file)]


def _staying(related: Sequence[File], terms: UploadTerms) -> dict[int, File]:
    """By pid, the files that will be waiting or loaded beside the new one. Corrections go with their original."""
    return {
        file.pid: file
        for file in related
        if file.file_status not in (Status.VALIDATING, Status.ERROR, Status.DELETED)
        and not any(map(terms.removes, _originals_of(file.pid, related)))
    }


@dataclass(frozen=True)
class _Preparation:
    spec: Spec
    sheet: Sheet
    terms: UploadTerms
    originals: Sequence[File]
    staying: dict[int, File]
    unreplaced: Sequence[File]

    def run(self, stored: StoredRejects | None, ledger_rows: pl.DataFrame, unknown: Sequence[File]) -> Correction:
        resolved = _resolved_options(self.spec, self.originals, stored)
        rows = identify_rows(self.sheet, stored, ledger_rows, resolved, self.terms.options)
        if rows.restored.questions:
            question = rows.restored.questions[0]
            raise Invalid(question.message, code=question.code, choices=question.choices)

        accepted = ledger_rows.filter(pl.col("digest").is_not_null(), pl.col("pid").is_in(list(self.staying)))
        latest = accepted.sort("pid").unique(_IDENTITY, keep="last").select(*_IDENTITY, "pid", earlier="digest")
        # A row that is still as it was downloaded says nothing against an earlier correction of it.
        differs = (pl.col("digest") != pl.col("earlier")).fill_null(False)
        is_changed = differs & ~rows.restored.untouched_rows
        compared = rows.identities.join(latest, on=_IDENTITY, how="left", maintain_order="left").with_columns(
            is_loaded=pl.col("earlier").is_not_null() & ~is_changed,
            is_changed=is_changed,
            is_repeated=~pl.struct(_IDENTITY).is_first_distinct(),
        )
        doubts = self._doubts(stored, rows, compared, accepted, unknown)
        doubts = [doubt for doubt in doubts if doubt.code not in self.terms.confirmed]
        if doubts and not self.terms.force:
            raise questions.question_of(doubts, self.terms.confirmed)
        return self._correction(rows, compared, resolved)

    def _doubts(
        self,
        stored: StoredRejects | None,
        rows: SheetRows,
        compared: pl.DataFrame,
        accepted: pl.DataFrame,
        unknown: Sequence[File],
    ) -> list[Doubt]:
        doubts = questions.about_originals(self.originals)
        if self.unreplaced:
            doubts.append(questions.about_failed_replacement(self.originals[-1], self.unreplaced))
        changed = compared.filter("is_changed", ~pl.col("is_repeated"))
        if changed.height:
            pids = changed["pid"].unique().sort().to_list()
            files = list(self.staying.values())
            going = [file.pid for file in files if any(each.pid in pids for each in _originals_of(file.pid, files))]
            resent = compared.filter(pl.col("is_changed") | (pl.col("digest") == pl.col("earlier")))
            lost = accepted.filter(pl.col("pid").is_in(going)).join(resent, on=_IDENTITY, how="anti")
            numbers = format_list(changed["row_label"], most=10)
            doubts.append(questions.about_changed_rows(numbers, [self.staying[pid] for pid in pids], lost.height))
        ancestors = {file.pid for file in self.originals}
        doubts += [questions.about_unrecorded(file) for file in unknown if file.pid in self.staying.keys() - ancestors]
        added = compared.filter("is_added", ~pl.col("is_loaded"), pl.col("first_pid") == self.sheet.parent)
        if stored is None:
            doubts.append(questions.about_missing_rejects(self.sheet.parent))
        elif added.height:
            doubts.append(questions.about_added_rows(added.height))
        if rows.restored.damaged:
            doubts.append(questions.about_damaged_cell(rows.restored.damaged))
        return doubts

    def _correction(self, rows: SheetRows, compared: pl.DataFrame, resolved: ResolvedOptions) -> Correction:
        rejected_rows = dict(rows.non_data)
        for flag, violation in (("is_changed", _CHANGED), ("is_repeated", _REPEATED)):
            rejected_rows |= dict.fromkeys(self.sheet.cells.rows.filter(compared[flag]), violation)
        is_open = ~compared["is_loaded"]
        inherited = resolved.read.with_defaults(self.spec.definition.read).inherited()
        # A correction has ISO dates beside the ones that were retyped, and no spreadsheet has swapped them.
        options = self.terms.options.with_defaults(inherited).with_defaults(ReadOptions(mixed_dates="keep"))
        cells = with_words_mapped(self.sheet, rows.restored, options, self.spec).filter(is_open)
        batches = [cells] if len(cells.rows) else []
        orders = {field: order for field, order in resolved.formats.items() if order in (DAY_FIRST, MONTH_FIRST)}
        return Correction(
            original_pid=self.sheet.parent,
            table=replace(self.sheet.table, batches=lambda: iter(batches)),
            options=options,
            hints=ParseHints(rows.restored.decimals, orders, rejected_rows),
            identities=rows.identities.filter(is_open),
            passed_over=compared.height - len(cells.rows),
            inherited_formats=resolved.formats,
            notes=_notes(self.sheet.cells.rows.filter(~is_open), rows.restored.rewritten_count),
        )


def _notes(passed_over: pl.Series, rewritten_count: int) -> list[str]:
    notes = []
    if len(passed_over):
        numbers = format_list(passed_over.cast(pl.String), most=10)
        notes.append(f"Rows passed over, as they have been corrected already: {len(passed_over):,} (row {numbers}).")
    if rewritten_count:
        notes.append(f"Cells that a spreadsheet had rewritten, and that keep their first values: {rewritten_count:,}.")
    return notes


def _resolved_options(spec: Spec, originals: Sequence[File], stored: StoredRejects | None) -> ResolvedOptions:
    if stored:
        return stored.resolved
    if originals:
        original = originals[0]
        resolved = original.resolved_options or ResolvedOptions(original.options.inherited())
        return follow_resolved(resolved, changes_since(spec.definition, original.version))
    return ResolvedOptions()


async def record_earlier_corrections(
    connection: Connection, store: Store, spec: Spec, related: Sequence[File]
) -> list[File]:
    """Enters corrections from the first release in the ledger, by reading them again. Returns those that it cannot."""
    unknown = []
    for file in await ledger.unrecorded(connection, related):
        ledger_rows = await ledger.rows_of(connection, related)
        rows = await asyncio.to_thread(_read_earlier, store, spec, _originals_of(file.pid, related), ledger_rows)
        if rows is None:
            unknown.append(file)
        else:
            async with connection.transaction():
                await ledger.save(connection, file.pid, rows)
    return unknown


def _read_earlier(
    store: Store, spec: Spec, file_and_originals: Sequence[File], ledger_rows: pl.DataFrame
) -> pl.DataFrame | None:
    file, *originals = file_and_originals
    try:
        with store.folders.open(file.name(Artifact.ORIGINAL)) as content:
            sheet = read_sheet(file.uploaded_file_name, content, spec, file.options, store.settings)
    except (FileNotFoundError, CubemillError):
        return None
    own_rejects = read_stored(store.folders, spec, file)
    if sheet is None or not originals or (file.stats.rejected and own_rejects is None):
        return None
    stored = read_stored(store.folders, spec, originals[0])
    rows = identify_rows(sheet, stored, ledger_rows, _resolved_options(spec, originals, stored), file.options)
    return without_rejected(rows.identities, own_rejects.rows[ROW].cast(pl.Int64).to_list() if own_rejects else [])
