"""The parts of a dataset's plan as SQL expressions, shared by the refresh and by the verification from scratch."""

from collections.abc import Iterable, Mapping

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Condition, Group, Percent, Plan
from cubemill.store.db.sql import quote
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, parameter, sql


def group_value(plan: Plan, group: Group) -> Fragment:
    """The value by which a row is grouped."""
    column = quote(group.column)
    if not group.grain:
        return column
    local: Fragment = f"{column}::timestamp"
    if plan.timezone and plan.type_of(group.column) is Type.TIMESTAMP:
        # The first and last hours that a time can have would otherwise fall in the year 0 or 10000.
        # Unlike `least` and `greatest`, these functions keep a NULL.
        local = sql(
            "timestamp_smaller(timestamp_larger({time}, '0001-01-01'), '9999-12-31')",
            time=local_time(column, plan.timezone),
        )
    return sql("date_trunc('{grain}', {local})::date", grain=group.grain, local=local)


def local_time(instant: str, timezone: str) -> Sql:
    """What clocks in a zone show. Without the colon, Postgres would take a name such as CET for a fixed offset."""
    return sql("({instant} AT TIME ZONE {zone})", instant=instant, zone=parameter(f":{timezone}", "text"))


def group_by_positions(group_count: int) -> str:
    """The `GROUP BY` list of a query that selects its groups first. With no groups, all rows make one."""
    return ", ".join(str(position + 1) for position in range(group_count)) or "()"


def predicate(plan: Plan, conditions: Iterable[Condition]) -> Sql:
    """An expression that is true of the rows that meet all the conditions."""
    return all_of(to_sql(plan.expression_of(condition)) for condition in conditions)


def quotient(dividend: Fragment, divisor: Fragment) -> Sql:
    """A division that gives NULL for a divisor of 0.

    Trailing zeros depend on which rows were once added and removed, so they are trimmed before they set the precision.
    """
    return sql("trim_scale({dividend}::numeric) / nullif({divisor}, 0)", dividend=dividend, divisor=divisor)


def percentage(measure: Percent, values: Mapping[str, Fragment]) -> Sql:
    """A percent measure, given the expressions of the other measures by name."""
    return quotient(
        sql("100 * ({numerator})::numeric", numerator=values[measure.numerator]),
        sql("trim_scale(({denominator})::numeric)", denominator=values[measure.denominator]),
    )


def null_safe_equal(left: str, right: str, columns: Iterable[Column]) -> Sql:
    """Whether the rows called `left` and `right` are equal in these columns, with NULL equal to NULL.

    Unlike `IS NOT DISTINCT FROM`, a comparison of arrays can be joined by hash.
    """
    values = [f"{quote(column.name)}::{column.type}" for column in columns]
    return all_of(f"ARRAY[{left}.{value}] = ARRAY[{right}.{value}]" for value in values)
