"""Applying a spec's `rules` to rows that have passed its schema."""

from collections.abc import Iterator, Sequence

import polars as pl

from cubemill.ingestion.parse.batch import RowViolations
from cubemill.ingestion.validate.references import DAY, DimensionKeys
from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions.evaluator import Evaluator
from cubemill.spec.expressions.series import as_text
from cubemill.spec.expressions.tree import Field
from cubemill.spec.model import Reference, Rule
from cubemill.spec.rules import Check, plan_day
from cubemill.spec.violations import RULE


def check_violations(checks: Sequence[Check], evaluator: Evaluator) -> Iterator[tuple[Rule, RowViolations]]:
    """A row for which the condition is NULL passes, as in a SQL `CHECK`."""
    for check in checks:
        holds, failed = evaluator.evaluate(check.condition)
        outcomes = [
            (~holds & ~failed, check.rule.message or f"must satisfy {check.rule.check}"),
            (failed, f"cannot be used to work out {check.rule.check}"),
        ]
        for mask, message in outcomes:
            if mask.any():
                yield check.rule, rule_violations(mask.arg_true(), check.columns, message, evaluator)


def reference_violations(
    references: Sequence[Reference], keys: DimensionKeys, evaluator: Evaluator, timezone: str
) -> Iterator[tuple[Rule, RowViolations]]:
    for reference in references:
        ours = {column.name: as_text(_values(column, evaluator), column.type) for column in reference.columns}
        columns = reference.columns
        wanted = f"must be in the dimension '{reference.rule.references}'"
        if reference.date_column:
            ours[DAY] = as_text(evaluator.evaluate(plan_day(reference.date_column, timezone)).values, Type.DATE)
            columns += (reference.date_column,)
            wanted += " on its day"
        unknown = keys.unknown_rows(reference, pl.DataFrame(ours))
        if unknown.is_empty():
            continue
        rule = reference.rule
        message = rule.message or wanted
        if reference.dimension_id in keys.waiting_ids:
            message += f" (files of '{rule.references}' are waiting; send this row again when they have loaded)"
        yield rule, rule_violations(unknown, columns, message, evaluator)


def rule_violations(indexes: pl.Series, columns: Sequence[Column], message: str, evaluator: Evaluator) -> RowViolations:
    """The same violation in each of these rows, showing their values in the columns concerned."""
    cells = [(column.field, as_text(_values(column, evaluator).gather(indexes), column.type)) for column in columns]
    return RowViolations.showing(indexes, cells, RULE, message)


def _values(column: Column, evaluator: Evaluator) -> pl.Series:
    return evaluator.evaluate(Field(column.name, column.type)).values
