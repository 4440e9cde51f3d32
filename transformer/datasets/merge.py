"""Updating a dataset's stored sums, counts and other figures with those of the rows that were added and removed.

The groups that the rows touch are taken out of the table, combined with the rows' partial aggregates, and put back:

    stored         district=north  present=10  _rows=4
    added rows     district=north  present= 3  _rows=1
    removed rows   district=north  present=-5  _rows=-2
    put back       district=north  present= 8  _rows=3

`_combine` does that arithmetic. `strategies` chooses the fastest way to take the groups out and put them back.
"""

from collections.abc import Mapping, Sequence

from cubemill.spec.datasets.model import Aggregate, DatasetRef, Measure, Percent
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import (
    AggregateTable,
    State,
    count_name,
    distinct_values_tables,
    main_table,
    plan_of,
    sum_name,
)
from cubemill.transformer.datasets.joins import join_referenced_dataset
from cubemill.transformer.datasets.partial_aggregates import PartialAggregates, SourceRows
from cubemill.transformer.datasets.preaggregate import PreAggregator
from cubemill.transformer.datasets.strategies import Strategies, Written
from cubemill.transformer.schema.names import table as table_name
from cubemill.transformer.sql.expressions import null_safe_equal, percentage, quotient
from cubemill.transformer.sql.fragments import Fragment, Sql, join, select_list, sql
from cubemill.transformer.sql.relations import Delta, Relation, union_all
from cubemill.transformer.sql.temp_tables import TempTables


class AggregateMerge:
    """Collects the source rows to add to one dataset and to subtract from it, and then writes their groups once."""

    def __init__(self, temp: TempTables, dataset: Spec, preaggregator: PreAggregator) -> None:
        self._temp = temp
        self._plan = plan_of(dataset)
        self._main = main_table(dataset)
        self._distinct_values = distinct_values_tables(dataset)
        self._aggregates = PartialAggregates(dataset, preaggregator)
        self._strategies = Strategies(temp, dataset, preaggregator)
        self._pending: list[SourceRows] = []  # not aggregated yet
        self._partials: dict[AggregateTable, list[Relation]] = {
            table: [] for table in (self._main, *self._distinct_values.values())
        }
        self._has_subtracted = False

    def add(self, rows: Relation | None) -> None:
        if rows:
            self._pending.append(SourceRows(rows))

    def subtract(self, rows: Relation | None) -> None:
        if rows:
            self._pending.append(SourceRows(rows, subtract=True))
            self._has_subtracted = True

    async def aggregate_pending(self) -> None:
        """Aggregates the rows given so far, under the lookup tables as they are now. Otherwise `write` does it."""
        for table, partials in self._partials.items():
            queries = [await self._aggregates.query(table, rows) for rows in self._pending]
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
        for measure_name, table in self._distinct_values.items():
            # A value that enters or leaves the distinct-values table moves its group's distinct count by one.
            values = await self._write_table(table, has_dependents=True)
            self._count_each(values.delta.added, measure_name, "1")
            self._count_each(values.delta.removed, measure_name, "-1")
        return await self._write_table(self._main, has_dependents=has_dependents)

    async def _write_table(self, table: AggregateTable, *, has_dependents: bool) -> Written:
        touched = await self._strategies.take_out(
            table,
            self._pending,
            self._partials[table],
            has_dependents=has_dependents,
            may_recompute=bool(self._extremes_at_risk(table)),
        )
        if touched is None:
            return Written(Delta(), group_count=0)
        merged = touched.rows
        if not touched.has_one_row_per_group:
            merged = await self._combine(table, touched.rows)
        insert = self._insert_statement(table, merged)
        return await self._strategies.put_back(table, touched, insert, has_dependents=has_dependents)

    async def _combine(self, table: AggregateTable, rows: Relation) -> Relation:
        """Makes one row for each group out of its stored row and its partial aggregates.

        Sums and counts are added up: those of removed rows are negative. Minimums and maximums are compared.
        """
        selected = {name: quote(name) for name in table.group_names}
        for state in table.states:
            selected[state.column.name] = _combined(state)
        extremes = self._extremes_at_risk(table)
        if extremes:
            selected["lost?"] = _has_lost_an_extreme(extremes)
        query = sql(
            "SELECT {selected} FROM {rows} AS partial GROUP BY {groups}",
            selected=select_list(selected),
            rows=rows.sql,
            groups=quote_all(table.group_names) or "()",
        )
        if extremes:
            merged = await self._temp.materialize(query)
            if merged:
                await self._recompute_lost_extremes(merged, extremes)
                return merged
        return Relation.subquery(query, rows.count)

    def _extremes_at_risk(self, table: AggregateTable) -> list[State]:
        """The table's minimums and maximums, if rows are being removed that may have held them."""
        if not self._has_subtracted:
            return []
        return [state for state in table.states if state.is_extreme]

    async def _recompute_lost_extremes(self, merged: Relation, extremes: Sequence[State]) -> None:
        """Reads the source again for the groups whose minimum or maximum was in a removed row."""
        if not await self._temp.has_rows(sql('SELECT FROM {merged} AS merged WHERE "lost?"', merged=merged.sql)):
            return
        source = Relation.named(table_name(self._plan.source.table))
        recomputed = await self._aggregates.query(self._main, SourceRows(source))
        names = [quote(state.column.name) for state in extremes]
        update = sql(
            """UPDATE {merged} AS merged SET {assignments} FROM {recomputed} AS recomputed
               WHERE merged."lost?" AND {same_group}""",
            merged=merged.sql,
            assignments=", ".join(f"{name} = recomputed.{name}" for name in names),
            recomputed=recomputed.sql,
            same_group=null_safe_equal("merged", "recomputed", self._main.index.columns),
        )
        await self._temp.execute(update)

    def _insert_statement(self, table: AggregateTable, merged: Relation) -> Sql:
        """Inserts the merged groups that still have rows, with their measures computed from their stored figures."""
        values: dict[str, Fragment] = {column.name: f"merged.{quote(column.name)}" for column in table.columns}
        referenced_join: Fragment = ""
        if table is self._main:
            referenced_join = join_referenced_dataset(self._plan, "merged")
            for index, measure in enumerate(self._plan.measures):
                values[measure.name] = _measure_value(measure, index, values)
        return sql(
            """INSERT INTO {table} AS target ({columns})
               SELECT {values} FROM {merged} AS merged {referenced_join} WHERE merged._rows > 0""",
            table=table.name,
            columns=quote_all(values),
            values=join(", ", values.values()),
            merged=merged.sql,
            referenced_join=referenced_join,
        )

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
            value = overrides.get(state.column.name, state.neutral_value)
            selected[state.column.name] = f"{value}::{state.column.type}"
        return select_list(selected)


def _combined(state: State) -> str:
    return f"{state.combine_function}({quote(state.column.name)})"


def _has_lost_an_extreme(extremes: Sequence[State]) -> str:
    """Whether a group still has rows, and one of its extremes equals that of the removed rows (`_rows < 0`)."""
    was_removed = [f"{_combined(state)} FILTER (WHERE _rows < 0) = {_combined(state)}" for state in extremes]
    return f"sum(_rows) > 0 AND ({' OR '.join(was_removed)})"


def _measure_value(measure: Measure, index: int, earlier: Mapping[str, Fragment]) -> Fragment:
    """The value that users see, from the figures of a row called `merged` and the measures before this one."""
    stored = f"merged.{quote(measure.name)}"
    value_count = f"merged.{count_name(index)}"
    match measure:
        case Aggregate(function="sum"):
            total = f"CASE WHEN {value_count} > 0 THEN {stored} END"
            if measure.none_as_zero:
                return f"coalesce({total}, 0)"
            return total
        case Aggregate(function="avg"):
            return quotient(f"merged.{sum_name(index)}", value_count)
        case Percent():
            return percentage(measure, earlier)
        case DatasetRef():
            return f"referenced.{quote(measure.column)}"
    return stored
