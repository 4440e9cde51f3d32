"""Comparing a dataset's table and its unmatched counts with its definition, computed from scratch."""

from msgspec import Struct

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote_all
from cubemill.transformer.datasets import from_scratch, unmatched
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.schema.names import table
from cubemill.transformer.sql.expressions import null_safe_equal
from cubemill.transformer.sql.fragments import Fragment, join, sql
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
           ), differing AS (
               SELECT * FROM (TABLE compared UNION ALL {unmatched}) AS pairs WHERE stored IS DISTINCT FROM expected
           )
           SELECT (SELECT count(expected) FROM compared), (SELECT count(*) FROM differing),
                  ARRAY(SELECT to_jsonb(differing) FROM differing LIMIT {max_listed})""",
        columns=quote_all(column.name for column in dataset.columns),
        partition=partition,
        table=table(dataset.table),
        from_scratch=from_scratch.select(plan_of(dataset)),
        unmatched=_unmatched_comparison(dataset),
        same_group=null_safe_equal("s", "e", dataset.unique_columns),
        max_listed=str(_MAX_LISTED_DIFFERENCES),
    )
    ((group_count, difference_count, listed),) = await temp.fetch(query)
    differences = [Difference(**sides) for sides in listed]
    return Verification(difference_count == 0, group_count, difference_count, differences)


def _unmatched_comparison(dataset: Spec) -> Fragment:
    """A query for the stored and the expected count of unmatched rows of each join value."""
    counts = []
    for source in plan_of(dataset).sources:
        if source.lookups:
            joins = from_scratch.joins(source, keep_all=True)
            counts.append(unmatched.counts_query(dataset, source, table(source.table), joins, "count(*)"))
    if not counts:
        return "SELECT NULL, NULL WHERE false"
    summed = """SELECT jsonb_build_object('unmatched', key, 'rows', sum(rows)) AS shown, {identity}
                FROM ({counts}) AS counts GROUP BY {identity}"""
    identity = "dimension_id, key, ambiguous"
    stored = sql("SELECT * FROM {table} WHERE {own}", table=unmatched.TABLE, own=unmatched.of_dataset(dataset))
    return sql(
        "SELECT s.shown, e.shown FROM ({stored}) AS s FULL JOIN ({expected}) AS e USING ({identity})",
        identity=identity,
        stored=sql(summed, counts=stored, identity=identity),
        expected=sql(summed, counts=join(" UNION ALL ", counts), identity=identity),
    )
