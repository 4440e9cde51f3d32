"""The ways to take a dataset's touched groups out of its table and put them back, and the choice between them.

All give the same result, which `merge` defines:

- New groups: a large file whose dates all come after the stored ones touches no stored group, so none is looked for.
  Its rows are grouped by sorting if they make nearly as many groups, and otherwise by hashing.
- One statement: a small file's groups are deleted and inserted together, as temporary tables would cost it more than
  its rows do.
- Temporary tables: in every other case, the stored groups are first moved into a temporary table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cubemill.spec.columns import Column
from cubemill.spec.datasets.model import Source
from cubemill.spec.expressions.tree import Field
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote_all
from cubemill.transformer import thresholds
from cubemill.transformer.datasets.aggregate_state import AggregateTable, plan_of
from cubemill.transformer.datasets.partial_aggregates import PartialAggregates, SourceRows
from cubemill.transformer.datasets.preaggregate import PreAggregators, columns_needed
from cubemill.transformer.schema.indexes import Index
from cubemill.transformer.sql import planner_hints
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, join, sql
from cubemill.transformer.sql.planner_hints import Hint
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


@dataclass(frozen=True)
class TouchedGroups:
    """The partial aggregates of the groups that a delta touches, together with those groups' stored rows."""

    rows: Relation
    hint: Hint
    has_one_row_per_group: bool = False
    is_in_index_order: bool = False
    removed: Relation | None = None  # the stored rows, if they were moved into a temporary table
    with_clause: Fragment = ""  # must begin the statement that reads `rows`


@dataclass(frozen=True)
class Written:
    """What was written to a table. The delta is empty unless the table has dependents."""

    delta: Delta
    group_count: int


class Strategies:
    """Reads and writes the groups of one dataset, in the way that suits the size of the delta."""

    def __init__(self, temp: TempTables, dataset: Spec, preaggregators: PreAggregators) -> None:
        self._temp = temp
        self._plan = plan_of(dataset)
        self._preaggregators = preaggregators
        self._aggregates = PartialAggregates(dataset, preaggregators)

    async def materialize(self, queries: Iterable[Relation]) -> list[Relation]:
        """Runs queries for partial aggregates, and returns the results that have rows."""
        results = []
        for query in queries:
            result = await self._temp.materialize(query.sql, planner_hints.for_lookups(self._plan, query))
            if result:
                results.append(result)
        return results

    async def take_out(
        self,
        table: AggregateTable,
        pending: Sequence[SourceRows],
        partials: Sequence[Relation],
        *,
        has_dependents: bool,
        may_recompute: bool,
    ) -> TouchedGroups | None:
        """Takes out the groups that the pending rows and the partial aggregates touch. None means that there are none.

        `may_recompute` says that other statements may have to read the groups before they are put back.
        """
        if len(pending) == 1 and not partials and await self._makes_only_new_groups(table, pending[0]):
            if await self._has_few_rows_per_group(table, pending[0]):
                return await self._new_groups_by_sorting(table, pending[0])
            return await self._new_groups_by_hashing(table, pending[0])

        # The partial aggregates are read twice, to find the stored groups and to be combined with them.
        queries = [await self._aggregates.query(table, rows) for rows in pending]
        small = [query for query in queries if query.is_small]
        large = await self.materialize(query for query in queries if not query.is_small)
        partials = [*partials, *small, *large]
        if not partials:
            return None
        all_partials = _union(table, partials)
        if all_partials.is_small and not has_dependents and not may_recompute:
            return self._in_one_statement(table, all_partials)
        return await self._through_temp_table(table, partials)

    async def put_back(
        self, table: AggregateTable, touched: TouchedGroups, insert: Sql, *, has_dependents: bool
    ) -> Written:
        """Runs the `INSERT ... SELECT` that reads the touched groups, once combined, under the name `merged`."""
        clauses = [touched.with_clause, insert]
        if table.groups and not touched.is_in_index_order:
            clauses.append(f"ORDER BY {table.index.order('merged.')}")
        statement = join(" ", clauses)
        if not has_dependents:
            group_count = await self._temp.execute(statement, touched.hint)
            return Written(Delta(), group_count)
        added = await self._temp.materialize_changed(statement, touched.hint)
        return Written(Delta(added, touched.removed), added.count if added else 0)

    async def _new_groups_by_hashing(self, table: AggregateTable, given: SourceRows) -> TouchedGroups:
        groups = await self._aggregates.query(table, given)
        return TouchedGroups(groups, Hint.HASH, has_one_row_per_group=True)

    async def _new_groups_by_sorting(self, table: AggregateTable, given: SourceRows) -> TouchedGroups:
        order = Index(table.name, _grouped_fields(table, given.source)).order()
        groups = await self._aggregates.query(table, given, order_by=order)
        return TouchedGroups(groups, Hint.SORT, has_one_row_per_group=True, is_in_index_order=True)

    def _in_one_statement(self, table: AggregateTable, partials: Relation) -> TouchedGroups:
        touched = Relation.named("touched", partials.count)
        taken = Relation.named("taken", partials.count)
        with_clause = sql(
            "WITH touched AS {partials}, taken AS ({delete} RETURNING *)",
            partials=partials.sql,
            delete=table.index.delete_statement(touched),
        )
        hint = planner_hints.for_stored_groups(self._plan, partials)
        return TouchedGroups(_union(table, [touched, taken]), hint, with_clause=with_clause)

    async def _through_temp_table(self, table: AggregateTable, partials: Sequence[Relation]) -> TouchedGroups:
        touched = _union(table, partials)
        hint = planner_hints.for_stored_groups(self._plan, touched)
        stored = await self._temp.materialize_changed(table.index.delete_statement(touched), hint)
        if stored is None:
            return TouchedGroups(touched, hint, has_one_row_per_group=len(partials) == 1)
        return TouchedGroups(_union(table, [touched, stored]), hint, removed=stored)

    async def _makes_only_new_groups(self, table: AggregateTable, given: SourceRows) -> bool:
        """Whether these are many added rows whose groups all come after the stored ones, as a new day's do."""
        source = given.source
        time = table.time_value(source)
        if given.subtract or given.rows.is_small or time is None or not source.can_evaluate(time):
            return False
        preaggregator = self._preaggregators[source.id]
        # The table's own pre-aggregate is needed anyway. Made first, it spares the times a pass over all the rows.
        await preaggregator.preaggregate(given.rows, columns_needed(source, table))
        times = await preaggregator.preaggregate(given.rows, source.own_columns([time]))
        maybe_stored = sql(
            "SELECT FROM (SELECT {time} AS {time_column} FROM {times} AS source) AS sought WHERE {may_be_stored}",
            time=to_sql(time),
            time_column=table.index.time_column or "",
            times=times.sql,
            may_be_stored=table.index.may_be_stored(),
        )
        return not await self._temp.has_rows(maybe_stored)

    async def _has_few_rows_per_group(self, table: AggregateTable, given: SourceRows) -> bool:
        """Whether a sample of the rows makes nearly as many groups as it has rows."""
        columns = columns_needed(given.source, table)
        fields = _grouped_fields(table, given.source)
        if len(fields) < len(table.groups) or not columns <= {field.name for field in fields} & set(table.group_names):
            return False  # the distinct values of these columns would say little about the number of groups
        preaggregated = await self._preaggregators[given.source.id].preaggregate(given.rows, columns)
        query = sql(
            "SELECT count(DISTINCT hash_record(ROW({columns}))) FROM (SELECT * FROM {rows} AS r LIMIT {size}) AS r",
            columns=quote_all(sorted(columns)),
            rows=preaggregated.sql,
            size=str(thresholds.SAMPLE_ROW_COUNT),
        )
        ((group_count,),) = await self._temp.fetch(query)
        return bool(group_count > thresholds.SORT_ABOVE_GROUP_COUNT)


def _union(table: AggregateTable, relations: Sequence[Relation]) -> Relation:
    return union_all((column.name for column in table.columns), relations)


def _grouped_fields(table: AggregateTable, source: Source) -> tuple[Column, ...]:
    """The columns that the table is grouped by as they are, under the names that they have in the source's rows."""
    values = table.group_values(source)
    return tuple(Column(value.name, value.name, value.type) for value in values if isinstance(value, Field))
