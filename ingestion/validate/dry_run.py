"""What would become of a file, with nothing stored."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, BinaryIO

import polars as pl
from msgspec import Struct

from cubemill.core.serialization import decode_json
from cubemill.core.settings import Settings
from cubemill.ingestion.output.error_summary import ErrorGroup, ErrorSummary
from cubemill.ingestion.parse.format_detection import Choice
from cubemill.ingestion.readers.headers import ROW, SURPLUS
from cubemill.ingestion.validate.file import examine
from cubemill.ingestion.validate.result import Verdicts
from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec
from cubemill.spec.read_options import ReadOptions

_ROWS_SHOWN = 20


class RejectedRow(Struct, frozen=True):
    row: int
    cells: dict[str, str | None]
    surplus: str | None
    faults: list[dict[str, str | None]]


class DryRun(Struct, frozen=True):
    total_data_count: int
    processed_data_count: int
    error_data_count: int
    error: str | None
    choices: Sequence[Choice]
    faults: list[ErrorGroup]
    notes: list[str]
    columns: list[dict[str, object]]
    rows: list[dict[str, object]]
    rejected: list[RejectedRow]


def dry_run(file_name: str, content: BinaryIO, spec: Spec, stated: ReadOptions, settings: Settings) -> DryRun:
    """Blocks."""
    seen = _Glimpse()
    outcome = examine(file_name, content, spec, stated, settings, seen)
    return DryRun(
        seen.accepted + seen.rejected,
        seen.accepted,
        seen.rejected,
        outcome.error,
        outcome.choices,
        seen.faults.commonest_first(),
        [*outcome.notes, *(outcome.schema_change.notes("would gain") if outcome.schema_change else ())],
        [column.reply() for column in seen.columns],
        seen.rows,
        seen.rejected_rows,
    )


class _Glimpse:
    """A sink that counts everything and keeps only the first rows."""

    def start(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.accepted = self.rejected = 0
        self.faults = ErrorSummary()
        self.rows: list[dict[str, object]] = []
        self.rejected_rows: list[RejectedRow] = []

    def take(self, verdicts: Verdicts) -> None:
        self.accepted += verdicts.accepted.height
        for row in verdicts.accepted.head(_ROWS_SHOWN - len(self.rows)).to_dicts():
            self.rows.append({column.field: _typed(column, row[column.name]) for column in self.columns})
        if verdicts.rejected is None or verdicts.faults is None:
            return
        self.rejected += verdicts.rejected.height
        self.faults.add(verdicts.faults)
        for row in verdicts.rejected.head(_ROWS_SHOWN - len(self.rejected_rows)).to_dicts():
            cells = {column.field: row[column.name] for column in self.columns}
            faults = verdicts.faults.filter(pl.col("row") == row[ROW]).drop("row").head(len(cells) + _ROWS_SHOWN)
            self.rejected_rows.append(RejectedRow(row[ROW], cells, row[SURPLUS], faults.to_dicts()))


def _typed(column: Column, landed: Any) -> object:
    if not isinstance(landed, str):
        return landed
    if column.type.is_numeric:
        return Decimal(landed)
    return decode_json(landed) if column.type in (Type.BOOLEAN, Type.JSON) else landed
