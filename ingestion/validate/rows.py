"""The row stage, where each row is accepted or rejected. Every way in passes through it, with cells or with JSON."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from cubemill.core.settings import Settings
from cubemill.ingestion.parse.batch import LONGEST_VALUE_SHOWN, ParsedBatch, RowViolations
from cubemill.ingestion.readers.headers import ROW
from cubemill.ingestion.validate.computed import compute, whole_record_violations
from cubemill.ingestion.validate.digits import digit_violations
from cubemill.ingestion.validate.json_schema import (
    cross_field_violations,
    field_violations,
    indexes_without,
    outside,
    rows_without,
)
from cubemill.ingestion.validate.references import DimensionKeys
from cubemill.ingestion.validate.result import VIOLATION_COLUMNS, BatchResult, Rejected
from cubemill.ingestion.validate.rules import check_violations, reference_violations
from cubemill.spec import row_size
from cubemill.spec.expressions.evaluator import Evaluator
from cubemill.spec.history import history_rules
from cubemill.spec.model import Spec
from cubemill.spec.rules import plan_checks, plan_computed
from cubemill.spec.validator import validator_of
from cubemill.spec.violations import Violation


class RowValidator:
    def __init__(self, spec: Spec, settings: Settings, keys: DimensionKeys | None = None) -> None:
        """`keys` is needed only for a spec with `references` rules, or a sender with a scope."""
        self._spec = spec
        self._validator = validator_of(spec, settings.max_cell_bytes)
        self._keys = keys or DimensionKeys()
        timezone = spec.timezone or settings.timezone_or_utc
        self._timezone = timezone
        self._computed = plan_computed(spec.definition.computed, spec.columns, timezone)
        self._unused = {field.column for field in self._computed if not field.reads_sent_value}
        self._checks = plan_checks(spec.definition.rules + history_rules(spec.definition), spec.columns, timezone)

    def validate(self, batch: ParsedBatch) -> BatchResult:
        """Validates each row against the JSON Schema. Those that pass are computed, and validated as typed rows."""
        violations = field_violations(self._validator, batch, self._unused)
        if not self._computed:
            violations += cross_field_violations(self._validator, batch, violations)
        is_valid = rows_without(violations, len(batch.row_numbers))
        rows = batch.typed_rows(is_valid, self._unused)

        late_violations: list[RowViolations] = []
        warnings: list[RowViolations] = []
        if self._computed or self._checks or self._spec.references:
            evaluator = Evaluator(rows)
            rows, late_violations = self._compute(batch, rows, indexes_without(violations, batch), evaluator)
            broken, warnings = self._apply_rules(evaluator)
            late_violations += outside(broken, late_violations)
        late_violations += self._validate_typed_rows(rows)
        late_violations += self._check_scope(rows, late_violations)
        violations += [_in_batch(found, is_valid) for found in late_violations if found.rows.height]
        is_accepted = rows_without(late_violations, rows.height)
        if is_accepted is not None:
            rows = rows.filter(is_accepted)
        warnings = [_in_batch(found, is_valid) for found in outside(warnings, late_violations) if found.rows.height]

        rejected = _reject(batch, violations) if violations else None
        listed_warnings = _list_errors(batch, warnings).errors if warnings else None
        return BatchResult(rows, rejected, batch.row_numbers, listed_warnings)

    def _compute(
        self, batch: ParsedBatch, rows: pl.DataFrame, indexes: pl.Series, evaluator: Evaluator
    ) -> tuple[pl.DataFrame, list[RowViolations]]:
        """The rows with their computed fields, and the violations by index in `rows`, which are those at `indexes`."""
        fields = [field for field in self._computed if field.column.name in rows.columns]
        violations: list[RowViolations] = []
        for field in fields:
            cells, found = compute(field, evaluator, self._validator)
            rows = rows.with_columns(cells)
            violations += outside(found, violations)
        if self._computed:
            in_records = whole_record_violations(fields, self._validator, batch, indexes, rows)
            violations += outside(in_records, violations)
        return rows, violations

    def _apply_rules(self, evaluator: Evaluator) -> tuple[list[RowViolations], list[RowViolations]]:
        """The violations that reject their rows, and those that are only warnings."""
        outcomes = [
            *check_violations(self._checks, evaluator),
            *reference_violations(self._spec.references, self._keys, evaluator, self._timezone),
        ]
        errors = [found for rule, found in outcomes if rule.rejects]
        warnings = [found for rule, found in outcomes if not rule.rejects]
        return errors, warnings

    def _check_scope(self, rows: pl.DataFrame, found: Sequence[RowViolations]) -> list[RowViolations]:
        """Only the rows that are valid in every other way are checked."""
        if self._keys.scope is None:
            return []
        indexes = pl.int_range(rows.height, dtype=pl.UInt32, eager=True)
        is_valid = rows_without(found, rows.height)
        if is_valid is not None:
            indexes = indexes.filter(is_valid)
        return list(self._keys.scope.violations(self._spec, rows, indexes))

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
    """The rows that have these violations."""
    errors, violations, places = _list_errors(batch, found)
    indexes = places["index"].unique(maintain_order=True)
    rows = batch.rejected_rows(indexes, set(filter(None, map(_field_of, violations))))
    rows = rows.with_columns(pl.Series(batch.row_numbers, dtype=pl.Int64).gather(indexes).alias(ROW))
    return Rejected(rows, errors, violations, places)


class _Listed(NamedTuple):
    """See `Rejected` for these."""

    errors: pl.DataFrame
    violations: list[Violation]
    places: pl.DataFrame


def _list_errors(batch: ParsedBatch, found: Sequence[RowViolations]) -> _Listed:
    """An error for each violation: by row, and then in the order in which it was found."""
    violations: list[Violation] = []
    frames = []
    for group in found:
        frames.append(group.rows.with_columns(pl.col("violation") + len(violations)))
        violations += group.violations
    places = pl.concat(frames, how="diagonal").sort("index", maintain_order=True)

    described = pl.DataFrame(
        {
            "column": pl.Series([_field_of(violation) for violation in violations], dtype=pl.String),
            "keyword": [violation.keyword for violation in violations],
            "message": [violation.message_at(1) for violation in violations],
        }
    )
    errors = described[places["violation"]]
    values = batch.values_as_sent(places["index"], errors["column"])
    labels = batch.column_labels(places["index"], errors["column"])
    if "value" in places.columns:
        values = places["value"].fill_null(values)
    if "column" in places.columns:
        labels = places["column"].fill_null(labels)
    row_numbers = pl.Series(batch.row_numbers, dtype=pl.Int64).gather(places["index"])
    errors = errors.with_columns(row=row_numbers, value=values.str.head(LONGEST_VALUE_SHOWN), column=labels)
    return _Listed(errors.select(VIOLATION_COLUMNS.names()), violations, places.select("index", "violation"))


def _field_of(violation: Violation) -> str | None:
    """The field that a violation is about: the one that holds the value, or the one that is missing or unwanted."""
    if violation.path:
        return str(violation.path[0])
    return violation.subject
