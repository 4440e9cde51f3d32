"""Validating a batch against the spec's JSON Schema: each distinct value of a field once, then whole records."""

from array import array
from collections.abc import Collection, Sequence

import polars as pl
from msgspec.structs import replace

from cubemill.ingestion.parse.batch import DistinctValues, ParsedBatch, RowViolations
from cubemill.spec.built_in_rules import NOT_NULL
from cubemill.spec.columns import Column
from cubemill.spec.validator import InvalidValues, RecordValidator
from cubemill.spec.violations import Violation


def field_violations(validator: RecordValidator, batch: ParsedBatch, unused: Collection[Column]) -> list[RowViolations]:
    """What parsing found wrong, and what the schema finds wrong with each field of the rest, `unused` ones aside."""
    in_fields = []
    for column in batch.columns:
        if column not in unused:
            in_fields += _column_violations(validator, batch, column)
    return [*batch.violations, *outside(in_fields, batch.violations)]


def rows_without(violations: Sequence[RowViolations], row_count: int) -> pl.Series | None:
    """A mask of the rows that have none of these violations. None stands for all rows."""
    if not violations:
        return None
    return pl.repeat(True, row_count, eager=True).scatter(_indexes(violations).unique().sort(), False)


def indexes_without(violations: Sequence[RowViolations], batch: ParsedBatch) -> pl.Series:
    """The indexes of the rows that have none of these violations."""
    is_valid = rows_without(violations, len(batch.row_numbers))
    if is_valid is None:
        return pl.int_range(len(batch.row_numbers), dtype=pl.UInt32, eager=True)
    return is_valid.arg_true()


def _column_violations(validator: RecordValidator, batch: ParsedBatch, column: Column) -> list[RowViolations]:
    """What is sent for a computed field need only have its type. The schema is for the value that is computed."""
    parsed = batch.columns[column]
    find_invalid = validator.unstorable_values if column.is_computed else validator.invalid_values
    invalid = find_invalid(column, parsed.distinct.values)
    if column.type.is_temporal and batch.date_format:
        invalid = _naming_date_format(invalid, batch.date_format)
    violations = in_rows(invalid, parsed.distinct, within=(column.field,))

    if (column.required or column.should_not_null) and not column.is_computed:
        empty = parsed.empty_rows()
        if empty is not None:
            if_empty = empty_violations(validator, column, has_nulls=batch.has_nulls)
            violations += [RowViolations.at(empty, found) for found in if_empty]
    return [*parsed.violations, *outside(violations, parsed.violations)]


def empty_violations(validator: RecordValidator, column: Column, *, has_nulls: bool) -> list[Violation]:
    """An empty cell is an absent property, unless `shouldnotnull` says what a null there means."""
    is_null = not has_nulls and column.should_not_null is not None
    if column.required:
        if is_null and not column.should_not_null and validator.accepts(column, [None]):
            return []
        return [Violation((), "required", f"must have required property '{column.field}'", column.field)]
    if is_null and column.should_not_null:
        return [replace(NOT_NULL, path=(column.field,))]
    return []


def cross_field_violations(
    validator: RecordValidator, batch: ParsedBatch, known: Sequence[RowViolations]
) -> list[RowViolations]:
    """Violations of keywords that look at a whole record, such as `if`, in the rows that are valid so far."""
    compared = validator.cross_field_inputs([*(column.field for column in batch.columns), *batch.undeclared])
    if compared is None:
        return []
    records = batch.records(indexes_without(known, batch), compared)
    return in_rows(validator.invalid_records(records.values), records, within=())


def in_rows(invalid: InvalidValues, distinct: DistinctValues, within: tuple[str, ...]) -> list[RowViolations]:
    """Spreads the violations of distinct values over the rows that have them. `within` is their path in a record."""
    numbers: dict[Violation, int] = {}  # many values break a schema in the same way
    positions = array("I")
    violation_numbers = array("I")
    for position, violations in invalid:
        for violation in violations:
            positions.append(position)
            violation_numbers.append(numbers.setdefault(violation, len(numbers)))
    if not numbers:
        return []
    by_value = pl.DataFrame(
        [pl.Series("position", positions, pl.UInt32), pl.Series("violation", violation_numbers, pl.UInt32)]
    )
    rows = distinct.rows_with(by_value["position"].unique().to_list())
    rows = rows.join(by_value, on="position", maintain_order="left_right")
    in_record = [replace(violation, path=(*within, *violation.path)) for violation in numbers]
    return [RowViolations(in_record, rows.drop("position"))]


def outside(violations: Sequence[RowViolations], overriding: Sequence[RowViolations]) -> Sequence[RowViolations]:
    """The violations in rows other than the overriding ones': what a total's cells lack is beside the point."""
    if not violations or not overriding:
        return violations
    is_elsewhere = ~pl.col("index").is_in(_indexes(overriding).implode())
    return [RowViolations(found.violations, found.rows.filter(is_elsewhere)) for found in violations]


def _indexes(violations: Sequence[RowViolations]) -> pl.Series:
    return pl.concat([found.rows["index"] for found in violations])


def _naming_date_format(invalid: InvalidValues, date_format: str) -> InvalidValues:
    def named(violation: Violation) -> Violation:
        if violation.keyword != "format":
            return violation
        return replace(violation, message=f"{violation.message}, or the date format {date_format}")

    return ((position, list(map(named, violations))) for position, violations in invalid)
