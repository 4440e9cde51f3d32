"""Partial aggregates: what some of the source's rows contribute to each group of a dataset."""

from dataclasses import dataclass

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer.datasets.aggregate_state import AggregateTable, State, plan_of
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.preaggregate import PreAggregator, columns_needed
from cubemill.transformer.sql.expressions import group_by_positions, group_value, predicate
from cubemill.transformer.sql.fragments import Fragment, select_list, sql
from cubemill.transformer.sql.relations import Relation


@dataclass(frozen=True)
class SourceRows:
    """Rows of a dataset's source, to be added to the dataset or subtracted from it."""

    rows: Relation
    subtract: bool = False


class PartialAggregates:
    """Builds the queries for one dataset. They join to its lookup tables as those are when the query is run."""

    def __init__(self, dataset: Spec, preaggregator: PreAggregator) -> None:
        self._dataset = dataset
        self._plan = plan_of(dataset)
        self._preaggregator = preaggregator

    async def query(self, table: AggregateTable, source: SourceRows, *, order_by: str | None = None) -> Relation:
        """One row for each group, with the columns of `table`. Subtracted rows give negative sums and counts.

        `order_by` may use only the source columns that the table is grouped by.
        """
        rows = await self._preaggregator.preaggregate(source.rows, columns_needed(self._dataset, table))
        selected = {column.name: group_value(self._plan, group) for column, group in table.groups}
        for state in table.states:
            selected[state.column.name] = self._partial(state, subtract=source.subtract)
        groups = group_by_positions(len(table.groups))
        order = ""
        if order_by:
            groups = f"{order_by}, {groups}"  # so that one sort serves both
            order = f"ORDER BY {order_by}"
        query = sql(
            """SELECT {selected} FROM {rows} AS source {joins} WHERE {where}
               GROUP BY {groups} HAVING count(*) > 0 {order}""",
            selected=select_list(selected),
            rows=rows.sql,
            joins=LookupTables(self._dataset).inner_joins(),
            where=predicate(self._plan, table.where),
            groups=groups,
            order=order,
        )
        return Relation.subquery(query, rows.count)

    def _partial(self, state: State, *, subtract: bool) -> Fragment:
        """The aggregate expression for one stored figure."""
        if state.function == "count_distinct":
            return "0::bigint"  # it changes only through its distinct-values table
        if state.is_extreme:
            return self._filtered(f"{state.function}({quote(state.source_column or '')})", state)
        if state.function == "sum":
            subtotal = self._preaggregator.sum_of(state.source_column or "")
        else:
            subtotal = self._preaggregator.count_of(state.source_column)
        total = self._filtered(f"sum({subtotal})", state)
        if subtract:
            total = sql("-{total}", total=total)
        if state.function == "count":
            return sql("coalesce({total}, 0)::bigint", total=total)
        return total

    def _filtered(self, aggregate: str, state: State) -> Fragment:
        if not state.where:
            return aggregate
        return sql("{aggregate} FILTER (WHERE {where})", aggregate=aggregate, where=predicate(self._plan, state.where))
