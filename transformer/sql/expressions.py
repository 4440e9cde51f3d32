"""The parts of a plan as SQL expressions, shared by the incremental engine and the from-scratch check."""

from collections.abc import Iterable

from cubemill.spec.datasets.model import Condition, Group, Percent, Plan
from cubemill.store.db.pool import quote
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.temp_tables import Workspace, alike, all_of


def group_value(group: Group) -> str:
    """Sessions run in UTC, so that is where a time's day begins."""
    column = quote(group.column)
    return f"date_trunc('{group.grain}', {column}::timestamp)::date" if group.grain else column


def passes(work: Workspace, plan: Plan, conditions: Iterable[Condition]) -> str:
    return all_of(_test(work, plan, condition) for condition in conditions)


def _test(work: Workspace, plan: Plan, condition: Condition) -> str:
    column, type = quote(condition.column), plan.type_of(condition.column)
    if condition.values == (None,):
        return f"{column} IS {'' if condition.operator == '=' else 'NOT '}NULL"
    values = ", ".join(work.value(value, "numeric" if type.is_numeric else type) for value in condition.values)
    if condition.operator == "in":
        return f"{column} IN ({values})" if values else "false"
    return f"{column} {condition.operator} {values}"


def mean(total: str, count: str) -> str:
    """Trailing zeros, which depend on what was once added and removed, must not set the precision."""
    return f"trim_scale({total}::numeric) / nullif({count}, 0)"


def percentage(measure: Percent, values: dict[str, str]) -> str:
    numerator, denominator = (f"({values[name]})::numeric" for name in (measure.numerator, measure.denominator))
    return mean(f"100 * {numerator}", f"trim_scale({denominator})")


def lender_join(plan: Plan, groups: str) -> str:
    """Joins the dataset that a measure is borrowed from, as `lent`, to rows called `groups`."""
    if plan.referenced is None:
        return ""
    return f"LEFT JOIN {table(plan.referenced.table)} AS lent ON {alike(groups, 'lent', plan.referenced.columns)}"
