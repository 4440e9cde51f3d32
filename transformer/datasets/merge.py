"""Updating a dataset's stored sums, counts and other figures with those of the rows that were added and removed.

The groups that the rows touch are taken out of the table, combined with the rows' partial aggregates, and put back:

    stored         district=north  present=10  _rows=4
    added rows     district=north  present= 3  _rows=1
    removed rows   district=north  present=-5  _rows=-2
    put back       district=north  present= 8  _rows=3

`_combine` does that arithmetic. `strategies` chooses the fastest way to take the groups out and put them back.
"""

from collections.abc import Mapping

from cubemill.spec.datasets.model import DatasetRef, PlannedAggregate
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import (
    AggregateTable,
    State,
    count_name,
    daily_extremes_tables,
    distinct_values_tables,
    main_table,
    plan_of,
    sum_name,
)
from cubemill.transformer.datasets.extremes import LOST, LostExtremes, has_lost_an_extreme
from cubemill.transformer.datasets.joins import join_referenced_dataset
from cubemill.transformer.datasets.partial_aggregates import PartialAggregates, SourceRows
from cubemill.transformer.datasets.percentiles import Percentile, with_percentiles
from cubemill.transformer.datasets.preaggregate import PreAggregators
from cubemill.transformer.datasets.strategies import Strategies, Written
from cubemill.transformer.sql.expressions import null_safe_equal, quotient, with_formulas
from cubemill.transformer.sql.fragments import Fragment, Sql, select_list, sql
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


class AggregateMerge:
    """Collects the source rows to add to one dataset and to subtract from it, and then writes their groups once."""

    def __init__(self, temp: TempTables, dataset: Spec, preaggregators: PreAggregators) -> None:
        self._temp = temp
        self._plan = plan_of(dataset)
        self._main = main_table(dataset)
        self._distinct_values = distinct_values_tables(dataset)
        self._aggregates = PartialAggregates(dataset, preaggregators)
        self._daily_extremes = daily_extremes_tables(dataset)
        self._lost_extremes = LostExtremes(temp, dataset, self._aggregates)
        self._strategies = Strategies(temp, dataset, preaggregators)
        self._pending: list[SourceRows] = []  # not aggregated yet
        self._partials: dict[AggregateTable, list[Relation]] = {
            table: [] for table in (self._main, *self._distinct_values, *self._daily_extremes)
        }
        self._subtracted_from: set[int] = set()  # the indexes of those sources
        self._percentiles: list[Percentile] = []

    def include(self, rows: SourceRows) -> None:
        self._pending.append(rows)
        if rows.subtract:
            self._subtracted_from.add(rows.source.index)

    async def aggregate_pending(self) -> None:
        """Aggregates the rows given so far, under the lookup tables as they are now. Otherwise `write` does it."""
        for table, partials in self._partials.items():
            queries = [await self._aggregates.query(table, rows) for rows in self._pending_for(table)]
            partials += await self._strategies.materialize(queries)
        self._pending.clear()

    async def touch_referencing_groups(self, referenced_delta: Delta) -> None:
        """Has the groups written again that show a figure of the referenced dataset, where that has changed."""
        if not self._plan.referenced or not referenced_delta.relations:
            return
        shared_columns = self._plan.referenced.columns
        changed = union_all((column.name for column in shared_columns), referenced_delta.relations)
        query = sql(
            "SELECT {partial} FROM {table} AS own WHERE EXISTS (SELECT FROM {changed} AS changed WHERE {same_group})",
            partial=self._neutral_partial(overrides={}),
            table=self._main.name,
            changed=changed.sql,
            same_group=null_safe_equal("own", "changed", shared_columns),
        )
        touched = await self._temp.materialize(query)
        if touched:
            self._partials[self._main].append(touched)

    async def write(self, *, has_dependents: bool) -> Written:
        """Writes the touched groups. The dataset's own delta is kept only if it has dependents to pass it to."""
        for table, measure_indexes in self._distinct_values.items():
            delta = (await self._write_table(table, has_dependents=True)).delta
            for index in measure_indexes:
                measure = self._plan.measures[index]
                if isinstance(measure, PlannedAggregate) and measure.function == "percentile":
                    self._percentiles.append(Percentile(measure, index, table, delta))
                else:  # a value that enters or leaves the table moves its group's distinct count by one
                    self._count_each(delta.added, measure.name, "1::bigint")
                    self._count_each(delta.removed, measure.name, "-1::bigint")
        for table in self._daily_extremes:
            await self._write_table(table, has_dependents=False)
        return await self._write_table(self._main, has_dependents=has_dependents)

    async def _write_table(self, table: AggregateTable, *, has_dependents: bool) -> Written:
        percentiles = [each for each in self._percentiles if table is self._main and each.delta.relations]
        touched = await self._strategies.take_out(
            table,
            self._pending_for(table),
            self._partials[table],
            has_dependents=has_dependents,
            may_recompute=bool(percentiles or self._extremes_at_risk(table)),
        )
        if touched is None:
            return Written(Delta(), group_count=0)
        merged = touched.rows
        if not touched.has_one_row_per_group:
            merged = await self._combine(table, touched.rows)
        if percentiles:
            merged = await with_percentiles(self._temp, merged, percentiles)
        insert = self._insert_statement(table, merged)
        return await self._strategies.put_back(table, touched, insert, has_dependents=has_dependents)

    def _pending_for(self, table: AggregateTable) -> list[SourceRows]:
        return [rows for rows in self._pending if table.reads(rows.source)]

    async def _combine(self, table: AggregateTable, rows: Relation) -> Relation:
        """Makes one row for each group out of its stored row and its partial aggregates.

        Sums and counts are added up: those of removed rows are negative. Minimums and maximums are compared.
        """
        selected = {name: quote(name) for name in table.group_names}
        for state in table.states:
            selected[state.column.name] = state.combined
        extremes = self._extremes_at_risk(table)
        if extremes:
            selected[LOST] = has_lost_an_extreme(extremes)
        query = sql(
            "SELECT {selected} FROM {rows} AS partial GROUP BY {groups}",
            selected=select_list(selected),
            rows=rows.sql,
            groups=quote_all(table.group_names) or "()",
        )
        if extremes:
            merged = await self._temp.materialize(query)
            if merged:
                await self._lost_extremes.recompute(table, merged, extremes)
                return merged
        return Relation.subquery(query, rows.count)

    def _extremes_at_risk(self, table: AggregateTable) -> list[State]:
        """The table's minimums and maximums, if rows are being removed that may have held them."""
        return [state for state in table.states if state.is_extreme and state.source_index in self._subtracted_from]

    def _insert_statement(self, table: AggregateTable, merged: Relation) -> Sql:
        """Inserts the merged groups that still have rows, with their measures computed from their stored figures."""
        values: dict[str, Fragment] = {column.name: f"merged.{quote(column.name)}" for column in table.columns}
        referenced_join: Fragment = ""
        if table is self._main:
            referenced_join = join_referenced_dataset(self._plan, "merged")
            for index, measure in enumerate(self._plan.measures):
                values[measure.name] = _measure_value(measure, index)
        rows = sql(
            "SELECT {values} FROM {merged} AS merged {referenced_join} WHERE merged._rows > 0",
            values=select_list(values),
            merged=merged.sql,
            referenced_join=referenced_join,
        )
        names = list(values)
        if table is self._main:
            rows = with_formulas(self._plan, rows)
            names += self._plan.formula_names
        insert = "INSERT INTO {table} AS target ({columns}) SELECT {columns} FROM ({rows}) AS merged"
        return sql(insert, table=table.name, columns=quote_all(names), rows=rows)

    def _count_each(self, values: Relation | None, measure_name: str, step: str) -> None:
        """Moves a distinct count by `step` for each of these rows of its distinct-values table."""
        if values:
            partial = self._neutral_partial(overrides={measure_name: step})
            query = sql("SELECT {partial} FROM {values} AS own", partial=partial, values=values.sql)
            self._partials[self._main].append(Relation.subquery(query, values.count))

    def _neutral_partial(self, overrides: Mapping[str, str]) -> Sql:
        """Selects a partial aggregate for the group of a row called `own`. It changes only the figures given."""
        selected = {name: f"own.{quote(name)}" for name in self._main.group_names}
        for state in self._main.states:
            selected[state.column.name] = overrides.get(state.column.name, state.neutral_value)
        return select_list(selected)


def _measure_value(measure: PlannedAggregate | DatasetRef, index: int) -> Fragment:
    """The value that users see, from the figures of a row called `merged`."""
    stored = f"merged.{quote(measure.name)}"
    value_count = f"merged.{count_name(index)}"
    match measure:
        case PlannedAggregate(function="sum"):
            total = f"CASE WHEN {value_count} > 0 THEN {stored} END"
            if measure.none_as_zero:
                return f"coalesce({total}, 0)"
            return total
        case PlannedAggregate(function="avg"):
            return quotient(f"merged.{sum_name(index)}", value_count)
        case DatasetRef():
            return f"referenced.{quote(measure.column)}"
    return stored
