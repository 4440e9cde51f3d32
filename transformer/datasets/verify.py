"""Comparing a dataset's table with its definition, computed from scratch in one plain `GROUP BY`."""

from msgspec import Struct

from cubemill.spec.datasets.model import Aggregate, DatasetRef, Percent, Plan
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupTables, join_referenced_dataset
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import (
    group_by_positions,
    group_value,
    null_safe_equal,
    percentage,
    predicate,
    quotient,
)
from cubemill.transformer.sql.fragments import Fragment, Sql, select_list, sql
from cubemill.transformer.sql.temp_tables import TempTables

_MAX_LISTED_DIFFERENCES = 100


class Difference(Struct, frozen=True):
    """A group as it is stored and as it should be. One side is null if the group is missing from it."""

    stored: dict[str, object] | None
    expected: dict[str, object] | None


class Verification(Struct, frozen=True):
    ok: bool
    groups: int
    difference_count: int
    differences: list[Difference]


async def verify(temp: TempTables, dataset: Spec) -> Verification:
    """Compares the two in one statement, so that a load under way is seen whole or not at all."""
    # The stored copies of each group are numbered, so that a second copy is a difference.
    partition = ""
    if dataset.unique_columns:
        partition = f"PARTITION BY {quote_all(column.name for column in dataset.unique_columns)}"
    query = sql(
        """WITH compared AS (
               SELECT to_jsonb(s.*) - '_row' AS stored, to_jsonb(e.*) - '_row' AS expected
               FROM (SELECT {columns}, row_number() OVER ({partition}) AS _row FROM {table}) AS s
               FULL JOIN (SELECT {columns}, 1 AS _row FROM ({from_scratch}) AS computed) AS e
               ON s._row = e._row AND {same_group}
           ), differing AS (SELECT * FROM compared WHERE stored IS DISTINCT FROM expected)
           SELECT (SELECT count(expected) FROM compared), (SELECT count(*) FROM differing),
                  ARRAY(SELECT to_jsonb(differing) FROM differing LIMIT {max_listed})""",
        columns=quote_all(column.name for column in dataset.columns),
        partition=partition,
        table=table(dataset.table),
        from_scratch=_from_scratch_query(dataset),
        same_group=null_safe_equal("s", "e", dataset.unique_columns),
        max_listed=str(_MAX_LISTED_DIFFERENCES),
    )
    ((group_count, difference_count, listed),) = await temp.fetch(query)
    differences = [Difference(**sides) for sides in listed]
    return Verification(difference_count == 0, group_count, difference_count, differences)


def _from_scratch_query(dataset: Spec) -> Sql:
    plan = plan_of(dataset)
    grouped: dict[str, Fragment] = {group.name: group_value(plan, group) for group in plan.groups}
    for measure in plan.measures:
        if isinstance(measure, Aggregate):
            grouped[measure.name] = _aggregate(plan, measure)
    values: dict[str, Fragment] = {name: f"grouped.{quote(name)}" for name in grouped}
    for measure in plan.measures:
        if isinstance(measure, DatasetRef):
            values[measure.name] = f"referenced.{quote(measure.column)}"
        elif isinstance(measure, Percent):
            values[measure.name] = percentage(measure, values)
    return sql(
        """SELECT {values} FROM (
               SELECT {grouped} FROM {source} AS source {joins} WHERE {where} GROUP BY {groups} HAVING count(*) > 0
           ) AS grouped {referenced_join}""",
        values=select_list(values),
        grouped=select_list(grouped),
        source=table(plan.source.table),
        joins=LookupTables(dataset).inner_joins_from_scratch(),
        where=predicate(plan, plan.where),
        groups=group_by_positions(len(plan.groups)),
        referenced_join=join_referenced_dataset(plan, "grouped"),
    )


def _aggregate(plan: Plan, measure: Aggregate) -> Sql:
    column = quote(measure.column) if measure.column else "*"

    def filtered(aggregate: str) -> Sql:
        return sql("({aggregate} FILTER (WHERE {where}))", aggregate=aggregate, where=predicate(plan, measure.where))

    match measure.function:
        case "avg":
            return quotient(filtered(f"sum({column})"), filtered(f"count({column})"))
        case "count_distinct":
            return filtered(f"count(DISTINCT {column})")
        case "sum" if measure.none_as_zero:
            return sql("coalesce({total}, 0)", total=filtered(f"sum({column})"))
    return filtered(f"{measure.function}({column})")
