"""Keeping exact medians and percentiles, at a cost that does not grow with the number of a group's values.

The distinct-values table has each group's values in order. The group stores a pivot, which is the value at which its
percentile was last found, and how many of its values are below that. A change of n values moves the percentile by at
most n places, so it is found again by a short walk along the index from the pivot:

    values   3  5  [8]  9  12            pivot=8  below=2  count=5
    add 1, 2, 4                          pivot=8  below=5  count=8     the median's place is now 3.5, from 0
    values   1  2  3  [4]  5  8  9  12   pivot=4  below=3  count=8     two steps down; the median is 4.5
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.spec.datasets.model import PlannedAggregate
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.aggregate_state import AggregateTable, below_name, count_name, pivot_name
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, Sql, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Delta, Relation
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class Percentile:
    """The measure at `index`, its distinct-values table, and the delta that has just been made to that."""

    measure: PlannedAggregate
    index: int
    values: AggregateTable
    delta: Delta


async def with_percentiles(temp: TempTables, merged: Relation, percentiles: Sequence[Percentile]) -> Relation:
    """The merged groups, with these percentiles and their pivots found again."""
    groups = await temp.materialize(sql("SELECT * FROM {merged} AS merged WHERE _rows > 0", merged=merged.sql))
    if groups is None:
        return merged
    for each in percentiles:
        await temp.execute(_count_below_statement(groups, each.index, each.values, each.delta))
        await temp.execute(_walk_statement(groups, each.measure, each.index, each.values), Hint.INDEX_SEARCH)
    return groups


def _count_below_statement(merged: Relation, index: int, values: AggregateTable, delta: Delta) -> Sql:
    """Corrects the number of values below each pivot for those that came and went."""
    columns = ", ".join(map(quote, values.group_names))
    signed = [(delta.added, "_rows"), (delta.removed, "-_rows")]
    changes = (
        sql("SELECT {columns}, {count} AS _rows FROM {rows}", columns=columns, count=count, rows=rows.sql)
        for rows, count in signed
        if rows
    )
    return sql(
        """UPDATE {merged} AS merged SET {below} = merged.{below} + moved.count FROM (
               SELECT own.ctid AS id, sum(changed._rows) AS count
               FROM {merged} AS own JOIN ({changes}) AS changed ON {same_group} AND changed._value < own.{pivot}
               WHERE own.{pivot} IS NOT NULL GROUP BY 1
           ) AS moved WHERE merged.ctid = moved.id""",
        merged=merged.sql,
        below=below_name(index),
        pivot=pivot_name(index),
        changes=join(" UNION ALL ", changes),
        same_group=null_safe_equal("own", "changed", values.index.columns),
    )


def _walk_statement(merged: Relation, measure: PlannedAggregate, index: int, values: AggregateTable) -> Sql:
    """Walks to the value at the percentile's place. If the place is between two values, it interpolates."""
    fraction = parameter(measure.fraction, "numeric")
    parts: dict[str, Fragment] = {
        "values": values.name,
        "below": below_name(index),
        "pivot": pivot_name(index),
        "place": sql("((sought.{count} - 1) * {fraction})", count=count_name(index), fraction=fraction),
        "ascending": values.index.scan_order("ASC"),
        "descending": values.index.scan_order("DESC"),
    }
    walks = """
        SELECT _value, _rows, sought.{below} - _rows + sum(_rows) OVER (ORDER BY {ascending} ROWS UNBOUNDED PRECEDING)
        FROM {values} AS stored
        WHERE {place} >= sought.{below} AND {same_group} AND _value >= coalesce(sought.{pivot}, '-Infinity')
        UNION ALL
        SELECT _value, _rows, sought.{below} - sum(_rows) OVER (ORDER BY {descending} ROWS UNBOUNDED PRECEDING)
        FROM {values} AS stored
        WHERE {place} < sought.{below} AND {same_group} AND _value < sought.{pivot}"""
    next_value = """
        (SELECT _value FROM {values} AS stored WHERE {same_group} AND _value > found.value
         ORDER BY {ascending} LIMIT 1)"""
    searches = values.index.search_conditions()
    return sql(
        """UPDATE {merged} AS sought SET ({measure}, {pivot}, {below}) = (
               SELECT trim_scale(CASE WHEN {place} <= found.below + found.count - 1 THEN found.value
                                 ELSE found.value + ({place} % 1) * (coalesce({next_value}) - found.value) END),
                      found.value, found.below
               FROM ({walks}) AS found (value, count, below)
               WHERE {place} >= found.below AND {place} < found.below + found.count
               LIMIT 1
           )""",
        merged=merged.sql,
        measure=quote(measure.name),
        walks=join(" UNION ALL ", (sql(walks, same_group=search, **parts) for search in searches)),
        next_value=join(", ", (sql(next_value, same_group=search, **parts) for search in searches)),
        **parts,
    )
