"""Grouping source rows once for all the datasets that need the same columns of them.

Five datasets that roll schools up in five ways need only the totals by day and school, so a million rows are
read once, not five times.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Source
from cubemill.spec.expressions.tree import Expression, Field, fields_of
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote, quote_all
from cubemill.transformer.datasets.aggregate_state import (
    AggregateTable,
    State,
    aggregate_tables,
    count_name,
    plan_of,
    sum_name,
)
from cubemill.transformer.datasets.totals import Grouping, Totals
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import Fragment, Sql, select_list, sql
from cubemill.transformer.sql.relations import Relation
from cubemill.transformer.sql.temp_tables import TempTables

# The names of the source columns by which rows are pre-aggregated.
Columns: TypeAlias = frozenset[str]


def columns_needed(source: Source, table: AggregateTable) -> Columns:
    """The source columns whose values a table needs. Of all other columns, sums and counts are enough."""
    needed = [*table.group_values(source), *table.where(source)]
    for state in table.states:
        if state.reads(source):
            needed += state.where
            if state.value and not _has_subtotals(state, source):
                needed.append(state.value)
    return columns_matched(source) | source.own_columns(needed)


def columns_matched(source: Source) -> Columns:
    """The source columns that decide whether a row counts, and what it is joined to."""
    deciding = list(source.where)
    for lookup in source.lookups:
        deciding += [Field(column.name, column.type) for column in lookup.using]
        if lookup.as_of:
            deciding.append(lookup.as_of)
    return source.own_columns(deciding)


def _has_subtotals(state: State, source: Source) -> bool:
    """Whether it is a count or a sum of a value that is known before any join."""
    return state.value is not None and not state.is_extreme and source.can_evaluate(state.value)


def _constant_count(value: Expression) -> Sql:
    """The count of a value that is the same in all the rows that a pre-aggregated row stands for."""
    return sql("({value} IS NOT NULL)::int * _rows", value=to_sql(value))


def _constant_sum(value: Expression) -> Sql:
    return sql("{value}::numeric * _rows", value=to_sql(value))


class PreAggregator:
    """Pre-aggregates rows for the datasets of one source.

    A pre-aggregated row has the columns that were asked for, `_rows`, and the subtotals that `count_of` and `sum_of`
    name. It may stand for a single source row, where grouping would not pay.
    """

    def __init__(self, temp: TempTables, readers: Iterable[tuple[Spec, Source]]) -> None:
        self._temp = temp
        self._uses: Counter[Columns] = Counter()  # how often each grouping will be asked for
        self._counted: list[Expression] = []  # the values that have a count as a subtotal
        self._summed: set[Expression] = set()  # those of them that also have a sum
        self._cache: dict[Relation, dict[Columns, Relation]] = defaultdict(dict)
        for dataset, source in readers:
            self._note_needs(dataset, source)

    def count_of(self, value: Expression | None) -> Fragment:
        """How many of the rows that one pre-aggregated row stands for have a value. None counts all those rows."""
        if value is None:
            return "_rows"
        if value in self._counted:
            return count_name(self._counted.index(value))
        return _constant_count(value)

    def sum_of(self, value: Expression) -> Fragment:
        """The sum of a value over the rows that one pre-aggregated row stands for."""
        if value in self._counted:
            return sum_name(self._counted.index(value))
        return _constant_sum(value)

    def grouping(self, spec: Spec) -> Grouping:
        """How the source's rows can be totalled beforehand, and still answer all that will be asked."""
        totalled = [value.name for value in self._counted if isinstance(value, Field) and value.type is Type.INTEGER]
        in_every_set: set[str] = set()
        for value in self._counted:
            if not isinstance(value, Field) or value.name not in totalled:
                in_every_set.update(field.name for field in fields_of(value))
        subsets = dict.fromkeys(columns | in_every_set for columns in self._uses)
        names = in_every_set.union(*subsets)
        return Grouping([column for column in spec.columns if column.name in names], totalled, list(subsets))

    def use_totals(self, rows: Relation, totals: Totals) -> None:
        """Has these rows' totals, made by `grouping`, read in the place of the rows."""
        grouping = totals.grouping
        subtotals: dict[str, Fragment] = {"_rows": "_rows"}
        for index, value in enumerate(self._counted):
            count: Fragment = _constant_count(value)
            total: Fragment = _constant_sum(value)
            if isinstance(value, Field) and value.name in grouping.totalled:
                count, total = grouping.count_name(value.name), grouping.sum_name(value.name)
            subtotals[count_name(index)] = count
            if value in self._summed:
                subtotals[sum_name(index)] = total
        for columns, totalled in totals.by_columns.items():
            selected = select_list({name: quote(name) for name in sorted(columns)} | subtotals)
            query = sql("SELECT {selected} FROM {rows} AS r", selected=selected, rows=totalled.sql)
            self._cache[rows][columns] = Relation.subquery(query, totalled.count)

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

    def _note_needs(self, dataset: Spec, source: Source) -> None:
        if source.lookups:
            self._uses[columns_matched(source)] += 1  # to count the unmatched rows
        for table in aggregate_tables(dataset):
            if not table.reads(source):
                continue
            self._uses[columns_needed(source, table)] += 1
            time = table.time_value(source)
            if time and source.can_evaluate(time):
                self._uses[source.own_columns([time])] += 1  # to see whether all the groups are new
            for state in table.states:
                if state.value is None or not state.reads(source) or not _has_subtotals(state, source):
                    continue
                if state.value not in self._counted:
                    self._counted.append(state.value)
                if state.function == "sum":
                    self._summed.add(state.value)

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
        selected: dict[str, Fragment] = {name: quote(name) for name in sorted(columns)}
        selected |= self._subtotals()
        query = sql("SELECT {selected} FROM {rows} AS r", selected=select_list(selected), rows=rows.sql)
        return Relation.subquery(query, rows.count)

    def _subtotals(self) -> dict[str, Fragment]:
        """Each subtotal's name, and its value for a single source row."""
        subtotals: dict[str, Fragment] = {"_rows": "1"}
        for index, value in enumerate(self._counted):
            subtotals[count_name(index)] = sql("({value} IS NOT NULL)::int", value=to_sql(value))
            if value in self._summed:
                subtotals[sum_name(index)] = to_sql(value)
        return subtotals


# By the spec id of their source.
PreAggregators: TypeAlias = Mapping[int, PreAggregator]


def preaggregators_by_source(temp: TempTables, datasets: Iterable[Spec]) -> PreAggregators:
    """One pre-aggregator for each source of these datasets."""
    readers = defaultdict(list)
    for dataset in datasets:
        for source in plan_of(dataset).sources:
            readers[source.id].append((dataset, source))
    return {source_id: PreAggregator(temp, its_readers) for source_id, its_readers in readers.items()}
