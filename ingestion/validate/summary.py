"""Summing up one pass over a file: its row counts, its notes, and whether it may load."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cubemill.core.errors import Code, Failure
from cubemill.core.read_options import ReadOptions, ResolvedOptions
from cubemill.ingestion.corrections.correction import Correction
from cubemill.ingestion.corrections.rows import without_rejected
from cubemill.ingestion.inference.new_columns import SchemaChange
from cubemill.ingestion.output.error_summary import ErrorGroup, ErrorSummary
from cubemill.ingestion.parse.tables import TableParser
from cubemill.ingestion.readers.headers import ROW
from cubemill.ingestion.validate.result import BatchResult, FileResult, RowCounts
from cubemill.spec.model import Spec
from cubemill.spec.names import format_list
from cubemill.spec.rules import Computed, plan_computed


class FileSummary:
    def __init__(self, spec: Spec, parsers: Sequence[TableParser], correction: Correction | None) -> None:
        self._correction = correction
        self._rejected_again: list[int] = []  # the numbers of a correction's rejected rows
        self._spec = spec
        self._parsers = parsers
        self._counts = RowCounts()
        self._warnings = ErrorSummary()
        self._first_error: str | None = None
        self._rejected_totals: defaultdict[TableParser, set[int]] = defaultdict(set)

    def add(self, parser: TableParser, result: BatchResult) -> None:
        self._counts += result.counts
        if result.warnings is not None:
            self._warnings.add(result.warnings)
        if result.rejected is None:
            return
        if self._first_error is None:
            self._first_error = _describe_first(result.rejected.errors)
        if self._correction:
            self._rejected_again += result.rejected.rows[ROW].to_list()
        if parser.suspected_totals:
            self._rejected_totals[parser] |= set(result.rejected.rows[ROW]) & parser.suspected_totals

    def result(self, options: ReadOptions, schema_change: SchemaChange | None) -> FileResult:
        failure = self._failure(options.max_invalid)
        if failure:
            schema_change = None
        resolved = ResolvedOptions.agreed(options, [parser.formats() for parser in self._parsers])
        result = FileResult(
            self._counts, failure, self._notes(), schema_change=schema_change, resolved_options=resolved
        )
        correction = self._correction
        if correction is None:
            return result
        return replace(
            result,
            original_pid=correction.original_pid,
            resolved_options=ResolvedOptions(resolved.read, {**resolved.formats, **correction.inherited_formats}),
            ledger_rows=without_rejected(correction.identities, self._rejected_again),
            passed_over=correction.passed_over,
        )

    def _failure(self, max_invalid: float | None) -> Failure | None:
        """Why a file with these counts must not load. A `max_invalid` below 1 is a share of the rows."""
        counts = self._counts
        if not counts.total and self._correction:
            return Failure(Code.NO_VALID_ROWS, "Every row has been corrected already, so there is nothing to load")
        if not counts.total:
            return Failure(Code.NO_VALID_ROWS, "The file has no rows below its header")
        first = f"The first error: {self._first_error}"
        if not counts.accepted and self._correction and self._correction.passed_over:
            return Failure(Code.NO_VALID_ROWS, f"Its corrected rows were sent before, and no other is valid. {first}")
        if not counts.accepted:
            return Failure(Code.NO_VALID_ROWS, f"No row is valid: all {counts.rejected:,} were rejected. {first}")
        if max_invalid is None:
            return None
        allowed = max_invalid if max_invalid >= 1 else max_invalid * counts.total
        if counts.rejected <= allowed:
            return None
        return Failure(
            Code.TOO_MANY_REJECTED_ROWS,
            f"{counts.rejected:,} of {counts.total:,} rows were rejected, "
            f"more than the limit of {max_invalid:g} allows. {first}",
        )

    def _notes(self) -> list[str]:
        tables = [parser.table for parser in self._parsers]
        headers = [parser.header for parser in self._parsers]
        ignored = dict.fromkeys(name for header in headers for name in header.ignored)
        present = {column for header in headers for column in header.positions}
        absent = [column.field for column in self._spec.columns if column not in present and not column.is_computed]

        notes: list[str] = []
        if self._correction:
            notes += self._correction.notes
        if tables[0].label:
            notes.append(f"Read from {format_list(table.label for table in tables)}.")
        notes += [note for table in tables for note in table.notes]
        if ignored:
            notes.append(f"These columns were ignored: {format_list(ignored)}.")
        if absent:
            notes.append(f"The file has no column for {format_list(absent)}.")
        overwritten = [field.column.field for field in self._computed_only() if field.column in present]
        if overwritten and not self._correction:
            notes.append(
                f"These columns are computed, so the file's own values were not used: {format_list(overwritten)}."
            )
        notes += map(_describe_warnings, self._warnings.commonest_first())
        for parser in self._parsers:
            notes += parser.notes() + self._loaded_totals_note(parser)
        return list(dict.fromkeys(notes))

    def _computed_only(self) -> list[Computed]:
        """The computed fields that do not read the value that was sent for them."""
        fields = plan_computed(self._spec.definition.computed, self._spec.columns, "UTC")
        return [field for field in fields if not field.reads_sent_value]

    def _loaded_totals_note(self, parser: TableParser) -> list[str]:
        loaded = [str(row) for row in sorted(parser.suspected_totals - self._rejected_totals[parser])]
        if not loaded:
            return []
        place = f"row {format_list(loaded, most=10)}"
        if parser.table.label:
            place = f"{parser.table.label}, {place}"
        return [
            f"Looks like a total but was loaded as data, as its figures do not prove it: {place}. "
            "If it is a total, delete that row and send the file as a replacement."
        ]


def _describe_warnings(group: ErrorGroup) -> str:
    rows = ", ".join(str(example.row) for example in group.examples)
    if group.count > len(group.examples):
        rows += f" and {group.count - len(group.examples):,} more"
    return f"Warning for row {rows}, {group.column or 'as a whole'}: {group.message}"


def _describe_first(errors: pl.DataFrame) -> str:
    row, column, value, _, message = errors.row(0)
    if not column:
        return f"row {row}: {message}"
    if not value:
        return f"row {row}, {column}: {message}"
    return f"row {row}, {column}: {value} {message}"
