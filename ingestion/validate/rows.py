"""The row stage, where each row is accepted or rejected. Every way in passes through it, with cells or with JSON."""

from collections.abc import Sequence

import polars as pl

from cubemill.core.settings import Settings
from cubemill.ingestion.parse.batch import LONGEST_VALUE_SHOWN, ParsedBatch, RowViolations
from cubemill.ingestion.readers.headers import ROW
from cubemill.ingestion.validate.digits import digit_violations
from cubemill.ingestion.validate.json_schema import rows_without, schema_violations
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS, BatchResult, Rejected
from cubemill.spec import row_size
from cubemill.spec.model import Spec
from cubemill.spec.validator import validator_of
from cubemill.spec.violations import Violation


class RowValidator:
    def __init__(self, spec: Spec, settings: Settings) -> None:
        self._spec = spec
        self._validator = validator_of(spec, settings.max_cell_bytes)

    def validate(self, batch: ParsedBatch) -> BatchResult:
        """Validates each row against the JSON Schema, and then the rows that pass as typed rows of the table."""
        violations = schema_violations(self._validator, batch)
        is_valid = rows_without(violations, batch)
        rows = batch.typed_rows(is_valid)

        late_violations = self._validate_typed_rows(rows)
        if late_violations:
            violations += [_in_batch(found, is_valid) for found in late_violations]
            rows = batch.typed_rows(rows_without(violations, batch))

        if not violations:
            return BatchResult(rows, row_numbers=batch.row_numbers)
        return BatchResult(rows, _reject(batch, violations), batch.row_numbers)

    def _validate_typed_rows(self, rows: pl.DataFrame) -> list[RowViolations]:
        """What JSON Schema cannot express. The indexes are those of `rows`."""
        violations = digit_violations(self._spec, rows)
        if row_size.is_wide(self._spec):
            too_wide = row_size.too_wide(self._spec, rows)
            if len(too_wide):
                violations.append(RowViolations.at(too_wide, Violation((), "storable", row_size.TOO_WIDE)))
        return violations


def _in_batch(found: RowViolations, kept: pl.Series | None) -> RowViolations:
    """Turns indexes among the rows that a mask kept into indexes in the whole batch."""
    if kept is None:
        return found
    return RowViolations(found.violations, found.rows.with_columns(index=kept.arg_true().gather(found.rows["index"])))


def _reject(batch: ParsedBatch, found: Sequence[RowViolations]) -> Rejected:
    """The rows that have these violations, with an error for each violation in the order in which it was found."""
    violations: list[Violation] = []
    frames = []
    for group in found:
        frames.append(group.rows.select("index", pl.col("violation") + len(violations)))
        violations += group.violations
    places = pl.concat(frames).sort("index", maintain_order=True)

    described = pl.DataFrame(
        {
            "column": pl.Series([_field_of(violation) for violation in violations], dtype=pl.String),
            "keyword": [violation.keyword for violation in violations],
            "message": [violation.message_at(1) for violation in violations],
        }
    )
    row_numbers = pl.Series(batch.row_numbers, dtype=pl.Int64)
    errors = described[places["violation"]]
    values = batch.values_as_sent(places["index"], errors["column"]).str.head(LONGEST_VALUE_SHOWN)
    labels = batch.column_labels(places["index"], errors["column"])
    errors = errors.with_columns(row=row_numbers.gather(places["index"]), value=values, column=labels)

    indexes = places["index"].unique(maintain_order=True)
    rows = batch.rejected_rows(indexes, set(described["column"]))
    rows = rows.with_columns(row_numbers.gather(indexes).alias(ROW))
    return Rejected(rows, errors.select(VIOLATION_COLUMNS.names()), violations, places)


def _field_of(violation: Violation) -> str | None:
    """The field that a violation is about: the one that holds the value, or the one that is missing or unwanted."""
    if violation.path:
        return str(violation.path[0])
    return violation.subject
