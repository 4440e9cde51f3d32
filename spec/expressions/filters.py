"""The tests in a dataset's or a query's `where`, as expressions. Their values are checked already, and are text.

Only Postgres runs these, so three functions here have no counterpart in Polars: `in_spans`, `ilike` and `stored_text`.
"""

from collections.abc import Sequence

from cubemill.core.time_zones import span_of
from cubemill.spec.columns import Type
from cubemill.spec.expressions.tree import Call, Expression, Field, Literal, between, condition


def comparison(column: Field, operator: str, values: Sequence[str], timezone: str) -> Expression:
    """`column = value`, `column in (values)` and so on. For a time, a date stands for its whole day in `timezone`."""
    if not values:
        return Literal("false", Type.BOOLEAN)
    if column.type is Type.TIMESTAMP:
        ends = [Literal(end, Type.TIMESTAMP) for value in values for end in span_of(value, timezone)]
        return _time_comparison(column, operator, ends)
    return condition(operator, column, *(Literal(value, column.type) for value in values))


def null_test(column: Field, *, is_null: bool) -> Expression:
    test = condition("is_null", column)
    return test if is_null else condition("not", test)


def pattern_test(column: Field, operator: str, pattern: str) -> Expression:
    """`like` or `ilike`, on a column of any type as Postgres prints it."""
    return condition(operator, Call("stored_text", (column,), Type.TEXT), Literal(pattern, Type.TEXT))


def _time_comparison(column: Field, operator: str, ends: Sequence[Literal]) -> Expression:
    """`ends` has the first and the last instant of each span."""
    first, last = ends[:2]
    match operator:
        case "in":
            return condition("in_spans", column, *ends)
        case "=":
            return between(column, first, last)
        case "!=":
            return condition("not", between(column, first, last))
        case "<" | ">=":
            return condition(operator, column, first)
    return condition(operator, column, last)
