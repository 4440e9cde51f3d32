"""Counting the source rows that find no single match in a join, by join value, as rows and dimensions change.

A row counts at its first failed join, and only if it meets those of the dataset's conditions that need no join.
"""

from collections import Counter
from collections.abc import Sequence

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Source
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.partial_aggregates import SourceRows
from cubemill.transformer.datasets.preaggregate import PreAggregators, columns_matched
from cubemill.transformer.datasets.reports import MAX_SAMPLE_KEYS, Report
from cubemill.transformer.schema.indexes import Index
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.expressions import predicate
from cubemill.transformer.sql.fragments import Fragment, Sql, join, parameter, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

TABLE = "cubemill.unmatched_keys"
_TYPES = {
    "dataset_id": Type.INTEGER,
    "dimension_id": Type.INTEGER,
    "key": Type.JSON,
    "ambiguous": Type.BOOLEAN,
}
_INDEX = Index(TABLE, tuple(Column(name, name, type) for name, type in _TYPES.items()))


class UnmatchedRows:
    """Keeps one dataset's counts."""

    def __init__(self, temp: TempTables, dataset: Spec, preaggregators: PreAggregators) -> None:
        self._temp = temp
        self._dataset = dataset
        self._plan = plan_of(dataset)
        self._preaggregators = preaggregators

    async def clear(self) -> None:
        await self._temp.execute(sql("DELETE FROM {table} WHERE {own}", table=TABLE, own=of_dataset(self._dataset)))

    async def count(self, given: SourceRows) -> Report:
        """Adds or subtracts the rows that have no single match as the lookup tables are now, and reports them."""
        source = given.source
        report = Report(self._dataset.name)
        if not source.lookups:
            return report
        rows = await self._preaggregators[source.id].preaggregate(given.rows, columns_matched(source))
        joins = LookupTables(self._dataset, source).joins(keep_all=True)
        query = counts_query(self._dataset, source, rows.sql, joins, "-sum(_rows)" if given.subtract else "sum(_rows)")
        hint = planner_hints.for_lookups(self._plan, rows)
        counts = Relation.subquery(query, rows.count) if rows.is_small else await self._temp.materialize(query, hint)
        if counts is None:
            return report

        found = await self._temp.fetch(_summary_query(counts), hint)
        if found:
            await self._temp.execute(_merge_statement(counts), planner_hints.for_stored_groups(self._plan, counts))
        for is_ambiguous, row_count, keys in found:
            if is_ambiguous:
                report += Report(report.dataset, ambiguous=row_count, ambiguous_keys=keys)
            else:
                report += Report(report.dataset, unmatched=row_count, unmatched_keys=keys)
        return report


async def count_by_file(temp: TempTables, spec: Spec, rows: Relation, datasets: Sequence[Spec]) -> Counter[int]:
    """By pid, how many of the spec's rows have no single match in one or more of the datasets.

    Each of `rows` has a `_file_id`, and stands for `_rows` of that file's.
    """
    readers = [
        (dataset, source)
        for dataset in datasets
        for source in plan_of(dataset).sources
        if source.id == spec.id and source.lookups
    ]
    if not readers or not await _has_any(temp, [dataset for dataset, _ in readers]):
        return Counter()
    columns = quote_all(["_file_id", *sorted({name for _, source in readers for name in columns_matched(source)})])
    grouping = "SELECT row_number() OVER () AS _row, {columns}, sum(_rows) AS _rows FROM {rows} AS r GROUP BY {columns}"
    grouped = await temp.materialize(sql(grouping, columns=columns, rows=rows.sql), Hint.BLOCK_RANGES)
    if grouped is None:
        return Counter()
    searches = (
        sql(
            "SELECT _row, _file_id, _rows FROM {grouped} AS source {joins} WHERE {is_unmatched}",
            grouped=grouped.sql,
            joins=LookupTables(dataset, source).joins(keep_all=True),
            is_unmatched=is_unmatched(source),
        )
        for dataset, source in readers
    )
    template = "SELECT _file_id, sum(_rows)::bigint FROM ({searches}) AS unmatched GROUP BY 1"
    hints = {planner_hints.for_lookups(plan_of(dataset), grouped) for dataset, _ in readers}
    hint = Hint.HASH if Hint.HASH in hints else Hint.NESTED_LOOP
    found = await temp.fetch(sql(template, searches=join(" UNION ", searches)), hint)
    return Counter({row["_file_id"]: row["sum"] for row in found})


async def _has_any(temp: TempTables, datasets: Sequence[Spec]) -> bool:
    of_any = join(" OR ", map(of_dataset, datasets))
    return await temp.has_rows(sql("SELECT FROM {table} WHERE {of_any}", table=TABLE, of_any=of_any))


def of_dataset(dataset: Spec) -> Sql:
    return sql("dataset_id = {id}", id=parameter(str(dataset.id), "bigint"))


def is_unmatched(source: Source) -> Sql:
    """The condition on a source's rows, once they have been through joins that keep them all."""
    return sql(
        "({any_failed}) AND {where}",
        any_failed=" OR ".join(_has_failed(index) for index in range(len(source.lookups))),
        where=predicate(filter(source.can_evaluate, source.where)),
    )


def counts_query(dataset: Spec, source: Source, rows: Fragment, joins: Fragment, count: str) -> Sql:
    """A query with the columns of `TABLE` for these rows. `count` is the aggregate that counts them."""
    dimensions: list[Fragment] = []
    keys: list[Fragment] = []
    ambiguities = []
    for index, lookup in enumerate(source.lookups):
        when = f"WHEN {_has_failed(index)} THEN"
        pairs = [join(", ", [parameter(column.name, "text"), quote(column.name)]) for column in lookup.using]
        dimensions.append(join(" ", [when, parameter(str(lookup.dimension.id), "bigint")]))
        keys.append(sql("{when} jsonb_build_object({pairs})", when=when, pairs=join(", ", pairs)))
        ambiguities.append(f"{when} lookup_{index}._ambiguous IS NOT NULL")
    return sql(
        """SELECT {dataset_id} AS dataset_id, CASE {dimensions} END AS dimension_id, CASE {keys} END AS key,
                  CASE {ambiguities} END AS ambiguous, {count}::bigint AS rows
           FROM {rows} AS source {joins} WHERE {is_unmatched} GROUP BY 2, 3, 4""",
        dataset_id=parameter(str(dataset.id), "bigint"),
        dimensions=join(" ", dimensions),
        keys=join(" ", keys),
        ambiguities=" ".join(ambiguities),
        count=count,
        rows=rows,
        joins=joins,
        is_unmatched=is_unmatched(source),
    )


def _has_failed(index: int) -> str:
    return f"lookup_{index}._ambiguous IS NOT FALSE"  # it is NULL where there is no match


def _summary_query(counts: Relation) -> Sql:
    """A query for the count and the commonest join values of the ambiguous rows, and of the unmatched rows."""
    return sql(
        """SELECT ambiguous, sum(rows)::bigint AS rows, (array_agg(key ORDER BY rows DESC, key))[:{max_keys}] AS keys
           FROM {counts} AS counts GROUP BY ambiguous""",
        max_keys=str(MAX_SAMPLE_KEYS),
        counts=counts.sql,
    )


def _merge_statement(counts: Relation) -> Sql:
    return sql(
        """WITH counts AS {counts}, taken AS ({delete} RETURNING *)
           INSERT INTO {table} SELECT {identity}, sum(rows) FROM (TABLE counts UNION ALL TABLE taken) AS parts
           GROUP BY {identity} HAVING sum(rows) <> 0""",
        counts=sql("(SELECT * FROM {counts} AS counts)", counts=counts.sql),
        delete=_INDEX.delete_statement(Relation.named("counts", counts.count)),
        table=TABLE,
        identity=quote_all(_TYPES),
    )
