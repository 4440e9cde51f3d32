"""The parts of a dataset's plan as SQL expressions, shared by the refresh and by the verification from scratch."""

from collections.abc import Iterable

from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Plan
from cubemill.spec.expressions.tree import Expression
from cubemill.store.db.sql import quote
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, parameter, select_list, sql

PERIOD_LENGTHS = {"day": "1 day", "week": "7 days", "month": "1 month", "quarter": "3 months", "year": "1 year"}


def local_time(instant: str, timezone: str) -> Sql:
    """What clocks in a zone show. Without the colon, Postgres would take a name such as CET for a fixed offset."""
    return sql("({instant} AT TIME ZONE {zone})", instant=instant, zone=parameter(f":{timezone}", "text"))


def group_by_positions(group_count: int) -> str:
    """The `GROUP BY` list of a query that selects its groups first. With no groups, all rows make one."""
    return ", ".join(str(position + 1) for position in range(group_count)) or "()"


def predicate(conditions: Iterable[Expression]) -> Sql:
    """An expression that is true of the rows that meet all the conditions."""
    return all_of(map(to_sql, conditions))


def quotient(dividend: Fragment, divisor: Fragment) -> Sql:
    """A division that gives NULL for a divisor of 0.

    Trailing zeros depend on which rows were once added and removed, so they are trimmed before they set the precision.
    """
    return sql("trim_scale({dividend}::numeric) / nullif({divisor}, 0)", dividend=dividend, divisor=divisor)


def with_formulas(plan: Plan, figures: Sql) -> Sql:
    """Adds a column for each of the plan's formulas to a query for its groups and its other measures."""
    for number, stage in enumerate(plan.formulas):
        if number:  # Postgres would otherwise write a formula out again in each place where another one uses it
            figures = sql("{figures} OFFSET 0", figures=figures)
        formulas = select_list({name: to_sql(value) for name, value in stage})
        figures = sql("SELECT *, {formulas} FROM ({figures}) AS figures", formulas=formulas, figures=figures)
    return figures


def null_safe_equal(left: str, right: str, columns: Iterable[Column]) -> Sql:
    """Whether the rows called `left` and `right` are equal in these columns, with NULL equal to NULL.

    Unlike `IS NOT DISTINCT FROM`, a comparison of arrays can be joined by hash.
    """
    values = [f"{quote(column.name)}::{column.type}" for column in columns]
    return all_of(f"ARRAY[{left}.{value}] = ARRAY[{right}.{value}]" for value in values)
