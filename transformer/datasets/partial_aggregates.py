"""Partial aggregates: what some of a source's rows contribute to each group of a dataset."""

from dataclasses import dataclass
from typing import Self

from cubemill.spec.datasets.model import Source
from cubemill.spec.model import Spec
from cubemill.transformer.datasets.aggregate_state import AggregateTable, State
from cubemill.transformer.datasets.joins import LookupTables
from cubemill.transformer.datasets.preaggregate import PreAggregator, PreAggregators, columns_needed
from cubemill.transformer.schema.names import table as table_name
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.expressions import group_by_positions, predicate
from cubemill.transformer.sql.fragments import Fragment, select_list, sql
from cubemill.transformer.sql.relations import Relation


@dataclass(frozen=True)
class SourceRows:
    """Rows of one of a dataset's sources, to be added to the dataset or subtracted from it."""

    source: Source
    rows: Relation
    subtract: bool = False

    @classmethod
    def all_of(cls, source: Source) -> Self:
        return cls(source, Relation.named(table_name(source.table)))


class PartialAggregates:
    """Builds the queries for one dataset. They join to its lookup tables as those are when the query is run."""

    def __init__(self, dataset: Spec, preaggregators: PreAggregators) -> None:
        self._dataset = dataset
        self._preaggregators = preaggregators

    async def query(self, table: AggregateTable, given: SourceRows, *, order_by: str | None = None) -> Relation:
        """One row for each group, with the columns of `table`. Subtracted rows give negative sums and counts.

        `order_by` may use only the source columns that the table is grouped by.
        """
        source = given.source
        preaggregator = self._preaggregators[source.id]
        rows = await preaggregator.preaggregate(given.rows, columns_needed(source, table))
        selected = dict(zip(table.group_names, map(to_sql, table.group_values(source)), strict=True))
        for state in table.states:
            selected[state.column.name] = _partial(state, given, preaggregator)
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
            joins=LookupTables(self._dataset, source).joins(),
            where=predicate(table.where(source)),
            groups=groups,
            order=order,
        )
        return Relation.subquery(query, rows.count)


def _partial(state: State, given: SourceRows, preaggregator: PreAggregator) -> Fragment:
    """The aggregate expression for one stored figure."""
    if not state.reads(given.source):
        return state.neutral_value
    if state.value and state.is_extreme:
        return _filtered(state.function, to_sql(state.value), state)
    if state.value and state.function == "sum":
        total = _filtered("sum", preaggregator.sum_of(state.value), state)
    else:
        total = _filtered("sum", preaggregator.count_of(state.value), state)
    if given.subtract:
        total = sql("-{total}", total=total)
    if state.function == "count":
        return sql("coalesce({total}, 0)::bigint", total=total)
    return total


def _filtered(function: str, value: Fragment, state: State) -> Fragment:
    aggregate = sql("{function}({value})", function=function, value=value)
    if not state.where:
        return aggregate
    return sql("{aggregate} FILTER (WHERE {where})", aggregate=aggregate, where=predicate(state.where))
