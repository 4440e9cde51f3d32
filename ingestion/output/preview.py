"""What a dry run shows of a file: its counts, its first rows and a summary of its errors."""

from collections.abc import Sequence
from decimal import Decimal

import polars as pl
from msgspec import Struct, field

from cubemill.core.errors import Choice, Code, Failure
from cubemill.core.serialization import decode_json
from cubemill.ingestion.output.error_summary import ErrorGroup, ErrorSummary
from cubemill.ingestion.readers.headers import ROW, SURPLUS
from cubemill.ingestion.validate.result import BatchResult, FileResult, Rejected
from cubemill.spec.columns import Column, Type
from cubemill.store.tracker.model import KeyCounts, key_count_fields

_ROWS_SHOWN = 20
_REJECTED_ROWS_SHOWN = 100


class RejectedRow(Struct, frozen=True):
    row: int
    cells: dict[str, str | None]
    surplus: str | None
    errors: list[dict[str, str | None]] = field(name="faults")


class KeyReport(Struct, frozen=True):
    """What loading a file would do to a table with a key."""

    counts: KeyCounts
    repeated: Sequence[tuple[dict[str, object], Sequence[int]]]  # keys, with their indexes among the accepted rows
    restated: int | None  # for a dimension, the loaded rows that it would move


class RepeatedKey(Struct, frozen=True):
    key: dict[str, object]
    rows: list[int]  # the last of them wins


class DryRun(Struct, frozen=True, kw_only=True):
    total_data_count: int
    processed_data_count: int
    error_data_count: int
    warning_count: int
    new_row_count: int | None
    replaced_row_count: int | None
    repeated_key_count: int | None
    repeated_keys: list[RepeatedKey]
    restated_row_count: int | None
    error: str | None
    error_code: Code | None
    choices: Sequence[Choice]
    duplicate: bool
    error_groups: list[ErrorGroup] = field(name="faults")
    notes: list[str]
    columns: list[dict[str, object]]
    rows: list[dict[str, object]]
    rejected: list[RejectedRow]


class Preview:
    """An `Output` that keeps only the first rows, and a summary of the errors."""

    def __init__(self, *, numbers_rows: bool = False) -> None:
        """With `numbers_rows` it also keeps the number of every accepted row, by which repeated keys are shown."""
        self._numbers_rows = numbers_rows
        self.start(())

    def start(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.errors = ErrorSummary()
        self._warning_count = 0
        self.rows: list[dict[str, object]] = []
        self.rejected_rows: list[RejectedRow] = []
        self._accepted_row_numbers = pl.Series(dtype=pl.Int64)

    def write(self, result: BatchResult) -> None:
        for row in result.accepted.head(_ROWS_SHOWN - len(self.rows)).to_dicts():
            self.rows.append({column.field: _json_value(column, row[column.name]) for column in self.columns})
        if result.rejected:
            self.errors.add(result.rejected.errors)
            self._keep_first(result.rejected)
        if result.warnings is not None:
            self._warning_count += result.warnings.height
        if self._numbers_rows:
            self._accepted_row_numbers.append(_accepted_row_numbers(result))

    def report(self, result: FileResult, failure: Failure | None, keys: KeyReport | None = None) -> DryRun:
        notes = list(result.notes)
        if result.schema_change and not failure:
            notes += result.schema_change.notes("would gain")
        repeated_keys = []
        if keys:
            numbers = self._accepted_row_numbers
            repeated_keys = [RepeatedKey(key, [numbers[index] for index in indexes]) for key, indexes in keys.repeated]
        return DryRun(
            total_data_count=result.counts.total,
            processed_data_count=result.counts.accepted,
            error_data_count=result.counts.rejected,
            warning_count=self._warning_count,
            **key_count_fields(keys.counts if keys else None),
            repeated_keys=repeated_keys,
            restated_row_count=keys.restated if keys else None,
            error=failure.message if failure else None,
            error_code=failure.code if failure else None,
            choices=failure.choices if failure else (),
            duplicate=failure is not None and failure.code is Code.DUPLICATE_FILE,
            error_groups=self.errors.commonest_first(),
            notes=notes,
            columns=[column.reply() for column in self.columns],
            rows=self.rows,
            rejected=self.rejected_rows,
        )

    def _keep_first(self, rejected: Rejected) -> None:
        indexes = rejected.places["index"]  # rows that were unpivoted from one share their number
        shown = rejected.rows.head(_REJECTED_ROWS_SHOWN - len(self.rejected_rows)).to_dicts()
        for index, row in zip(indexes.unique(maintain_order=True), shown, strict=False):
            cells = {column.field: row[column.name] for column in self.columns}
            errors = rejected.errors.filter(indexes == index).drop("row").head(len(cells) + _ROWS_SHOWN)
            self.rejected_rows.append(RejectedRow(row[ROW], cells, row[SURPLUS], errors.to_dicts()))


def _accepted_row_numbers(result: BatchResult) -> pl.Series:
    numbers = pl.Series(result.row_numbers, dtype=pl.Int64)
    if result.rejected is None:
        return numbers
    return numbers.clone().scatter(result.rejected.places["index"].unique().sort(), None).drop_nulls()


def _json_value(column: Column, cell: object) -> object:
    """An accepted cell as the reply shows it."""
    if not isinstance(cell, str):
        return cell
    if column.type.is_numeric:
        return Decimal(cell)
    if column.type in (Type.BOOLEAN, Type.JSON):
        return decode_json(cell)
    return cell
