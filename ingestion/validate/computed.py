"""Working out a spec's `computed` fields, and validating them like any other.

The batch keeps the values that were sent. Those are what a rejected row shows, so its correction is computed once.
"""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

import polars as pl
from msgspec.structs import replace

from cubemill.ingestion.parse.batch import ParsedBatch, RowViolations
from cubemill.ingestion.parse.columns import KeyedValues
from cubemill.ingestion.validate.json_schema import empty_violations, in_rows, outside
from cubemill.ingestion.validate.rules import rule_violations
from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions.evaluator import Evaluator
from cubemill.spec.expressions.series import as_text
from cubemill.spec.expressions.tree import Call, Literal, condition, walk
from cubemill.spec.model import Spec
from cubemill.spec.rules import Computed, plan_computed
from cubemill.spec.validator import RecordValidator

_FILL_NULLS = ("coalesce", "case", "least", "greatest", "is_null", "and", "or", "in")


def compute(field: Computed, evaluator: Evaluator, validator: RecordValidator) -> tuple[pl.Series, list[RowViolations]]:
    """The field's cells, as the accepted file holds them, and what is wrong with them."""
    column = field.column
    values, failed = evaluator.evaluate(field.value)
    violations = list(_cut_by_lpad(field, evaluator))
    if failed.any():
        message = f"cannot be used to work out {column.field} as {field.text}"
        violations.append(rule_violations(failed.arg_true(), field.columns, message, evaluator))
    if column.type is Type.TEXT:
        values = values.str.normalize("NFC")
    evaluator.assign(column.name, values)

    keys = values.filter(~failed).drop_nulls().unique()
    distinct = KeyedValues(json_values(as_text(keys, column.type), column), keys, values)
    invalid = in_rows(validator.invalid_values(column, distinct.values), distinct, within=(column.field,))
    if values.has_nulls():
        empty = (values.is_null() & ~failed).arg_true()
        invalid += [RowViolations.at(empty, found) for found in empty_violations(validator, column, has_nulls=False)]
    cells = as_text(values, column.type).alias(column.name)
    return cells, [
        *violations,
        *outside([_naming_the_expression(found, field, cells) for found in invalid], violations),
    ]


def json_values(cells: pl.Series, column: Column) -> list[Any]:
    """Computed cells as the schema sees them."""
    if column.type is Type.BOOLEAN:
        return (cells == "true").to_list()
    if not column.type.is_numeric:
        return cells.to_list()
    integers = cells.cast(pl.Int64, strict=False)
    if integers.null_count() == cells.null_count():
        return integers.to_list()
    return [Decimal(cell) if whole is None and cell else whole for cell, whole in zip(cells, integers, strict=True)]


def whole_record_violations(
    fields: Sequence[Computed], validator: RecordValidator, batch: ParsedBatch, indexes: pl.Series, rows: pl.DataFrame
) -> list[RowViolations]:
    """Violations of keywords such as `if`, with the computed values in place, by index in `rows`.

    `rows` are those of the batch at `indexes`.
    """
    computed = [field.column for field in fields]
    compared = validator.cross_field_inputs(
        [*(column.field for column in (*batch.columns, *computed)), *batch.undeclared]
    )
    if compared is None or indexes.is_empty():
        return []
    sent = batch.records(indexes, compared | {column.field for field in fields for column in field.columns})
    first_rows = sent.rows_with(range(len(sent.values))).unique("position").sort("position")["index"]
    records = [dict(record) for record in sent.values]
    for column in computed:
        values = json_values(rows[column.name].gather(indexes.search_sorted(first_rows)), column)
        for record, value in zip(records, values, strict=True):
            record[column.field] = value
            if value is None and not column.required:
                del record[column.field]
    return [
        RowViolations(found.violations, found.rows.with_columns(index=indexes.search_sorted(found.rows["index"])))
        for found in in_rows(validator.invalid_records(records), sent, within=())
    ]


def with_computed_columns(spec: Spec, present: Collection[Column]) -> set[Column]:
    """The columns that a file with these columns will load.

    An optional field that only tidies its own value, as `upper(name)` does, is left out of a file that lacks it. So
    the load still asks before it blanks that field's stored values.
    """
    loaded = set(present)
    for field in plan_computed(spec.definition.computed, spec.columns, "UTC"):
        has_default = any(isinstance(part, Call) and part.function in _FILL_NULLS for part in walk(field.value))
        if field.column.required or has_default or not field.reads_sent_value:
            loaded.add(field.column)
    return loaded


def _cut_by_lpad(field: Computed, evaluator: Evaluator) -> Iterator[RowViolations]:
    """Postgres's `lpad` also shortens text, which would turn a code that is too long into another's code."""
    match field.value:
        case Call("lpad", (text, Literal() as width, _)):
            is_longer = evaluator.evaluate(condition(">", Call("length", (text,), Type.INTEGER), width)).values
            if is_longer.any():
                message = f"has more than {width.text} characters, so {field.text} would cut it"
                yield rule_violations(is_longer.arg_true(), field.columns, message, evaluator)


def _naming_the_expression(found: RowViolations, field: Computed, cells: pl.Series) -> RowViolations:
    violations = [replace(each, message=f"{each.message} (computed as {field.text})") for each in found.violations]
    shown = cells.gather(found.rows["index"]).fill_null("")
    return RowViolations(violations, found.rows.with_columns(value=shown))
