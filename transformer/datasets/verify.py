"""A dataset's table, compared with its definition computed from scratch in one plain `GROUP BY`."""

from msgspec import Struct

from cubemill.spec.datasets.model import Aggregate, DatasetRef, Percent
from cubemill.spec.model import Spec
from cubemill.store.db.pool import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import Lookups
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import group_value, lender_join, mean, passes, percentage
from cubemill.transformer.sql.temp_tables import Workspace, alike

_MOST_LISTED = 100


class Difference(Struct, frozen=True):
    """One side is null where the group is missing from it."""

    stored: dict[str, object] | None
    expected: dict[str, object] | None


class Verification(Struct, frozen=True):
    ok: bool
    groups: int
    difference_count: int
    differences: list[Difference]


async def verify(work: Workspace, spec: Spec) -> Verification:
    """One statement, so that a load under way is seen whole or not at all."""
    columns = ", ".join(quote(column.name) for column in spec.columns)
    groups = quote_all(column.name for column in spec.unique_columns)
    copy = f"row_number() OVER ({groups and f'PARTITION BY {groups}'})"  # a group stored twice is a difference
    ((count, differing, listed),) = await work.fetch(
        f"""WITH compared AS (
                SELECT to_jsonb(s.*) - '_row' AS stored, to_jsonb(e.*) - '_row' AS expected
                FROM (SELECT {columns}, {copy} AS _row FROM {table(spec.table)}) AS s
                FULL JOIN (SELECT {columns}, 1 AS _row FROM ({_from_scratch(work, spec)}) AS scratch) AS e
                ON s._row = e._row AND {alike("s", "e", spec.unique_columns)}
            ), differing AS (SELECT * FROM compared WHERE stored IS DISTINCT FROM expected)
            SELECT (SELECT count(expected) FROM compared), (SELECT count(*) FROM differing),
                   ARRAY(SELECT to_jsonb(differing) FROM differing LIMIT {_MOST_LISTED})"""
    )
    return Verification(not differing, count, differing, [Difference(**each) for each in listed])


def _from_scratch(work: Workspace, spec: Spec) -> str:
    plan = plan_of(spec)
    grouped = {group.name: group_value(group) for group in plan.groups}
    grouped |= {each.name: _aggregate(work, spec, each) for each in plan.measures if isinstance(each, Aggregate)}
    values = {name: f"grouped.{quote(name)}" for name in grouped}
    for measure in plan.measures:
        if isinstance(measure, DatasetRef):
            values[measure.name] = f"lent.{quote(measure.column)}"
        elif isinstance(measure, Percent):
            values[measure.name] = percentage(measure, values)
    positions = ", ".join(str(position + 1) for position in range(len(plan.groups)))
    return f"""
        SELECT {_named(values)} FROM (
            SELECT {_named(grouped)} FROM {table(plan.source.table)} AS source {Lookups(spec).joins(from_scratch=True)}
            WHERE {passes(work, plan, plan.where)}
            GROUP BY {positions or "()"} HAVING count(*) > 0
        ) AS grouped {lender_join(plan, "grouped")}"""


def _named(values: dict[str, str]) -> str:
    return ", ".join(f"{value} AS {quote(name)}" for name, value in values.items())


def _aggregate(work: Workspace, spec: Spec, measure: Aggregate) -> str:
    column = quote(measure.column) if measure.column else "*"
    only = f"FILTER (WHERE {passes(work, plan_of(spec), measure.where)})"
    match measure.function:
        case "avg":
            return mean(f"(sum({column}) {only})", f"count({column}) {only}")
        case "count_distinct":
            return f"count(DISTINCT {column}) {only}"
        case "sum" if measure.none_as_zero:
            return f"coalesce(sum({column}) {only}, 0)"
    return f"{measure.function}({column}) {only}"
