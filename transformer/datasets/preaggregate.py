"""Grouping source rows once for all the datasets that need the same columns of them.

Five datasets that roll schools up in five ways need only the totals by day and school, so a million rows are
read once, not five times.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import (
    AggregateTable,
    aggregate_tables,
    count_name,
    plan_of,
    sum_name,
)
from cubemill.transformer.sql.fragments import select_list, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

# The names of the source columns by which rows are pre-aggregated.
Columns: TypeAlias = frozenset[str]


def columns_needed(dataset: Spec, table: AggregateTable) -> Columns:
    """The source columns whose values a table needs. Of all other columns, sums and counts are enough."""
    names = {group.column for _, group in table.groups}
    names |= {condition.column for condition in table.where}
    for state in table.states:
        names |= {condition.column for condition in state.where}
        if state.is_extreme and state.source_column:
            names.add(state.source_column)
    return columns_matched(dataset) | (_source_columns(dataset) & names)


def columns_matched(dataset: Spec) -> Columns:
    """The source columns that decide whether a row counts, and what it is joined to."""
    plan = plan_of(dataset)
    names = {column.name for lookup in plan.lookups for column in lookup.using}
    names |= {condition.column for condition in plan.where}
    return _source_columns(dataset) & names


def _source_columns(dataset: Spec) -> Columns:
    return frozenset(column.name for column in plan_of(dataset).source.columns)


class PreAggregator:
    """Pre-aggregates rows for the datasets of one source.

    A pre-aggregated row has the columns that were asked for, `_rows`, and the subtotals that `count_of` and `sum_of`
    name. It may stand for a single source row, where grouping would not pay.
    """

    def __init__(self, temp: TempTables, datasets: Iterable[Spec]) -> None:
        self._temp = temp
        self._uses: Counter[Columns] = Counter()  # how often each grouping will be asked for
        self._counted: list[str] = []  # the source columns that have a count as a subtotal
        self._summed: set[str] = set()  # those of them that also have a sum
        self._cache: dict[Relation, dict[Columns, Relation]] = defaultdict(dict)
        for dataset in datasets:
            self._note_needs(dataset)

    def count_of(self, column: str | None) -> str:
        """The number of a column's values that one pre-aggregated row stands for. None counts the rows."""
        if column is None:
            return "_rows"
        if column in self._counted:
            return count_name(self._counted.index(column))
        return f"({quote(column)} IS NOT NULL)::int * _rows"  # a dimension's column is the same for all the rows

    def sum_of(self, column: str) -> str:
        """The sum of a column's values that one pre-aggregated row stands for."""
        if column in self._counted:
            return sum_name(self._counted.index(column))
        return f"{quote(column)}::numeric * _rows"

    async def preaggregate(self, rows: Relation, columns: Columns) -> Relation:
        """The rows with at least these columns. They are grouped if they are many and will be asked for again."""
        if self._is_shared(columns) and not self._smallest_cached(rows, columns):
            await self._preaggregate_finer(rows, columns)
        best = self._smallest_cached(rows, columns) or self._ungrouped(rows, columns)
        cached = self._cache[rows]
        if columns in cached or not self._is_shared(columns) or best.is_small:
            return best
        grouped = await self._group(best, columns)
        cached[columns] = grouped or best
        return cached[columns]

    def _note_needs(self, dataset: Spec) -> None:
        source_columns = _source_columns(dataset)
        if plan_of(dataset).lookups:
            self._uses[columns_matched(dataset)] += 1  # to report the unmatched rows
        for table in aggregate_tables(dataset):
            self._uses[columns_needed(dataset, table)] += 1
            if table.time_group and table.time_group.column in source_columns:
                self._uses[frozenset([table.time_group.column])] += 1  # to see whether all the groups are new
            for state in table.states:
                column = state.source_column
                if column is None or column not in source_columns or state.is_extreme:
                    continue
                if column not in self._counted:
                    self._counted.append(column)
                if state.function == "sum":
                    self._summed.add(column)

    def _is_shared(self, columns: Columns) -> bool:
        return self._uses[columns] > 1

    def _smallest_cached(self, rows: Relation, columns: Columns) -> Relation | None:
        """The smallest pre-aggregate made so far of these rows that has all these columns."""
        usable = [grouped for its_columns, grouped in self._cache[rows].items() if its_columns >= columns]
        return min(usable, key=lambda grouped: grouped.count, default=None)

    async def _preaggregate_finer(self, rows: Relation, columns: Columns) -> None:
        """Makes a finer grouping first, if one will be needed anyway, so that the rows are read only for that."""
        finer = [other for other in self._uses if other > columns and self._is_shared(other)]
        if finer:
            await self.preaggregate(rows, min(finer, key=len))

    async def _group(self, rows: Relation, columns: Columns) -> Relation | None:
        selected = {name: quote(name) for name in sorted(columns)}
        for name in self._subtotals():
            selected[name] = f"sum({name})"
            if not name.startswith("_sum"):
                selected[name] += "::bigint"  # a count always fits, and adds up faster than a numeric
        query = sql(
            "SELECT {selected} FROM {rows} AS r GROUP BY {groups}",
            selected=select_list(selected),
            rows=rows.sql,
            groups=quote_all(sorted(columns)) or "()",
        )
        return await self._temp.materialize(query)

    def _ungrouped(self, rows: Relation, columns: Columns) -> Relation:
        """The source rows in the form of pre-aggregated ones."""
        selected = {name: quote(name) for name in sorted(columns)} | self._subtotals()
        query = sql("SELECT {selected} FROM {rows} AS r", selected=select_list(selected), rows=rows.sql)
        return Relation.subquery(query, rows.count)

    def _subtotals(self) -> dict[str, str]:
        """Each subtotal's name, and its value for a single source row."""
        subtotals = {"_rows": "1"}
        for index, column in enumerate(self._counted):
            subtotals[count_name(index)] = f"({quote(column)} IS NOT NULL)::int"
            if column in self._summed:
                subtotals[sum_name(index)] = quote(column)
        return subtotals


def preaggregators_by_source(temp: TempTables, datasets: Iterable[Spec]) -> dict[int, PreAggregator]:
    """One pre-aggregator for each source of these datasets, by the source's spec id."""
    by_source = defaultdict(list)
    for dataset in datasets:
        by_source[plan_of(dataset).source.id].append(dataset)
    return {source_id: PreAggregator(temp, readers) for source_id, readers in by_source.items()}
