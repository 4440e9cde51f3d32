"""The SQL condition for a row to be in a scope. Reading and sending both use it, and nothing else decides."""

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import HistoryColumns
from cubemill.spec.row_scope import ScopePlan
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.history import DAYS, with_days
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.expressions import PERIOD_LENGTHS, local_time
from cubemill.transformer.sql.fragments import Fragment, Sql, all_of, sql


def in_scope(plan: ScopePlan | None) -> Fragment:
    """A condition on the spec's own columns, which is false or NULL of a row outside the scope."""
    if plan is None:
        return "true"
    by_own_columns = all_of(map(to_sql, plan.own_tests.values()))
    if not plan.key:
        return by_own_columns
    if not plan.is_key_optional:
        return _in_scope_by_key(plan)
    lacks_key = " OR ".join(f"{quote(column.name)} IS NULL" for column in plan.key)
    template = "({by_key} OR ({lacks_key}) AND {by_own_columns})"
    return sql(template, by_key=_in_scope_by_key(plan), lacks_key=lacks_key, by_own_columns=by_own_columns)


def _in_scope_by_key(plan: ScopePlan) -> Sql:
    tests = all_of(map(to_sql, plan.tests.values()))
    members = sql(
        "SELECT {key} FROM {table} WHERE {tests}",
        key=quote_all(column.name for column in plan.dimension_key),
        table=table(plan.dimension.table),
        tests=tests,
    )
    if plan.dimension.history is None:
        return sql("({key}) IN ({members})", key=quote_all(column.name for column in plan.key), members=members)
    return _in_scope_on_its_days(plan, plan.dimension.history, tests, members)


def _in_scope_on_its_days(plan: ScopePlan, history: HistoryColumns, tests: Sql, members: Sql) -> Sql:
    """Whether the row's member was in scope on one of the row's days, and was outside it on none.

    No spec's column has a space in its name, so the other names here are those of the row that is tested.
    """
    names = [quote(column.name) for column in plan.dimension_key]
    rows = sql(
        "(SELECT * FROM {table} WHERE ({key}) IN ({members}))",
        table=table(plan.dimension.table),
        key=", ".join(names),
        members=members,
    )
    return sql(
        """EXISTS (
               SELECT FROM (
                   SELECT {renamed},
                          range_agg({days}) FILTER (WHERE {tests}) AS "days inside",
                          coalesce(range_agg({days}) FILTER (WHERE ({tests}) IS NOT TRUE), '{{}}') AS "days outside"
                   FROM {rows} AS dated GROUP BY {key}
               ) AS member
               WHERE {same_key} AND {on_its_days}
           )""",
        renamed=", ".join(f'{name} AS "key {index}"' for index, name in enumerate(names)),
        days=DAYS,
        tests=tests,
        rows=with_days(rows, history),
        key=", ".join(names),
        same_key=all_of(f'"key {index}" = {quote(column.name)}' for index, column in enumerate(plan.key)),
        on_its_days=_on_days_of_row(plan),
    )


def _on_days_of_row(plan: ScopePlan) -> Fragment:
    """The test of the member's "days inside" and "days outside". A row whose date is empty may be for any day."""
    always = """(NOT isempty("days inside") AND isempty("days outside"))"""
    if plan.days == "always":
        return always
    if plan.days == "today":
        return sql('"days inside" @> {today}', today=_local_date("now()", plan.timezone))
    first = _date_of(plan.days.column, plan.timezone)
    if plan.days.grain == "day":
        return sql('coalesce("days inside" @> {day}, {always})', day=first, always=always)
    template = "daterange({first}, ({first} + interval '{length}')::date)"
    period = sql(template, first=first, length=PERIOD_LENGTHS[plan.days.grain])
    return sql('"days inside" && {period} AND NOT "days outside" && {period}', period=period)


def _date_of(column: Column, timezone: str) -> Fragment:
    if column.type is Type.DATE:
        return quote(column.name)
    return _local_date(quote(column.name), timezone)


def _local_date(time: str, timezone: str) -> Sql:
    return sql("{local}::date", local=local_time(time, timezone))
