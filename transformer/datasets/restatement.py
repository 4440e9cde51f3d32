"""Counting the loaded rows that a change to a dimension moves or drops, before the refresh or in a dry run."""

from collections import defaultdict

from cubemill.core.errors import concerning
from cubemill.spec.catalog import Catalog
from cubemill.spec.datasets.model import Source
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.affected_rows import ROW_ID, AffectedRows
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.expressions import predicate
from cubemill.transformer.sql.fragments import Sql, join, select_list, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables


async def count_leaving(temp: TempTables, affected: AffectedRows, dataset: Spec) -> int:
    """The source rows that the dataset counts now, and that would lose their match."""
    total = 0
    for source in plan_of(dataset).sources:
        lookups = LookupTables(dataset, source)
        if not await lookups.may_lose_matches(temp, await affected.changes(dataset, source)):
            continue
        rows = await affected.find(dataset, source)
        if rows is None:
            continue
        query = sql(
            """SELECT count(*) FROM (
                   SELECT {row_id} FROM {rows} AS source {joins_now} WHERE {where}
                   EXCEPT
                   SELECT {row_id} FROM {rows} AS source {joins_then}
               ) AS leaving""",
            row_id=ROW_ID,
            rows=rows.sql,
            joins_now=lookups.joins(),
            where=predicate(source.where),
            joins_then=lookups.joins_given(affected.spec, affected.new_table),
        )
        ((row_count,),) = await temp.fetch(query)
        total += row_count
    return total


async def count_restated(temp: TempTables, affected: AffectedRows, catalog: Catalog) -> int:
    """The loaded rows that a dataset counts now, and would count in another group or in none. Each counts once.

    A derived source's rows stand for loaded rows that cannot be named. They may be those that are counted through
    another source, so the larger count is taken.
    """
    moved: dict[int, list[Sql]] = defaultdict(list)  # by the source's id
    for dataset in catalog.derived_from(affected.spec.id):
        for source in plan_of(dataset).sources:
            with concerning(dataset.id):
                rows = await affected.find(dataset, source)
            if rows:
                weight = "source._rows" if catalog.specs[source.id].plan else "1"
                moved[source.id].append(_moved_rows_query(affected, dataset, source, rows, weight))

    of_sent_sources = 0
    of_derived_sources = 0
    for source_id, queries in moved.items():
        template = "SELECT coalesce(sum(weight), 0)::bigint FROM ({moved}) AS moved"
        ((row_count,),) = await temp.fetch(sql(template, moved=join(" UNION ", queries)))
        if catalog.specs[source_id].plan:
            of_derived_sources = max(of_derived_sources, row_count)
        else:
            of_sent_sources += row_count
    return max(of_sent_sources, of_derived_sources)


def _moved_rows_query(affected: AffectedRows, dataset: Spec, source: Source, rows: Relation, weight: str) -> Sql:
    lookups = LookupTables(dataset, source)
    joined_groups = {
        f"group_{i}": to_sql(value) for i, value in enumerate(source.groups) if not source.can_evaluate(value)
    }
    return sql(
        """SELECT id, weight FROM (
               SELECT {placed} FROM {rows} AS source {joins_now} WHERE {where}
               EXCEPT
               SELECT {placed} FROM {rows} AS source {joins_then} WHERE {where}
           ) AS differing""",
        placed=select_list({"id": ROW_ID, "weight": weight} | joined_groups),
        rows=rows.sql,
        joins_now=lookups.joins(),
        joins_then=lookups.joins_given(affected.spec, affected.new_table),
        where=predicate(source.where),
    )
