"""What a dataset stores for each group, so that rows can be added to the group and subtracted from it.

A sum keeps a count of its values beside it, to know when it is NULL. An average keeps a sum and a count. A distinct
count and a percentile each have a distinct-values table, which counts the rows of each value in each group.
Minimums and maximums are also kept for each day.
"""

from dataclasses import dataclass
from typing import Literal

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Plan, PlannedAggregate, Source
from cubemill.spec.expressions.tree import Call, Expression, condition
from cubemill.spec.expressions.tree import Literal as Constant
from cubemill.spec.model import Spec
from cubemill.store.db.sql import quote
from cubemill.transformer.schema.indexes import Index
from cubemill.transformer.schema.names import internal_table, table

UNDATED = Constant("-infinity", Type.DATE)  # the day of a row that has none, among the daily extremes


@dataclass(frozen=True)
class State:
    """A figure that is stored for each group: `function` of `value`, over one source's rows that meet `where`.

    A `derived_count` or a `derived_value` is not computed from rows, but from a distinct-values table.
    """

    column: Column
    function: Literal["count", "sum", "min", "max", "derived_count", "derived_value"]
    source_index: int | None = None  # None is every source
    value: Expression | None = None  # None counts the rows
    where: tuple[Expression, ...] = ()

    @property
    def is_extreme(self) -> bool:
        """Whether it is a minimum or a maximum. Unlike sums and counts, these cannot be subtracted."""
        return self.function in ("min", "max")

    @property
    def combined(self) -> str:
        """The SQL aggregate that makes one such figure out of several."""
        function = self.function if self.is_extreme else "sum"
        if self.function == "derived_value":
            function = "max"  # only the stored row has a value
        return f"{function}({quote(self.column.name)})"

    @property
    def neutral_value(self) -> str:
        """The value that changes nothing when it is combined with another."""
        value = "0" if self.function in ("count", "derived_count") else "NULL"
        return f"{value}::{self.column.type}"

    def reads(self, source: Source) -> bool:
        return self.function not in ("derived_count", "derived_value") and self.source_index in (None, source.index)


# Every group counts its source rows, and is deleted when none is left.
_ROW_COUNT = State(Column("_rows", "_rows", Type.INTEGER), "count")


@dataclass(frozen=True)
class Subgroups:
    """How a hidden table divides a dataset's groups: by a value of one source's rows, of those that meet `where`."""

    source_index: int
    value: Expression
    where: tuple[Expression, ...] = ()
    is_sorted: bool = True  # whether its index keeps the values of a group together, and in order


@dataclass(frozen=True)
class AggregateTable:
    """A table with one row for each group: a dataset's own, or a hidden one whose last group is `_value`."""

    name: str  # quoted
    groups: tuple[Column, ...]
    states: tuple[State, ...]
    subgroups: Subgroups | None = None

    @property
    def group_names(self) -> list[str]:
        return [column.name for column in self.groups]

    @property
    def index(self) -> Index:
        if self.subgroups and self.subgroups.is_sorted:
            return Index(self.name, self.groups[:-1], sorted_by=self.groups[-1])
        return Index(self.name, self.groups)

    @property
    def columns(self) -> list[Column]:
        return [*self.groups, *(state.column for state in self.states)]

    def reads(self, source: Source) -> bool:
        return self.subgroups is None or self.subgroups.source_index == source.index

    def group_values(self, source: Source) -> tuple[Expression, ...]:
        """What each of its groups is computed from, in a row of this source."""
        if self.subgroups:
            return (*source.groups, self.subgroups.value)
        return source.groups

    def time_value(self, source: Source) -> Expression | None:
        """The value of the date or time that leads its index."""
        indexed = self.group_values(source)[: len(self.index.columns)]
        return next((value for value in indexed if value.type.is_temporal), None)

    def day_column(self, source: Source) -> Column:
        """In a table whose groups each lie within one day of `source.time`, the group that holds the day."""
        if self.subgroups:
            return self.groups[-1]
        return self.groups[source.groups.index(source.time)]

    def where(self, source: Source) -> tuple[Expression, ...]:
        """The conditions under which a row of this source counts."""
        if self.subgroups:
            return (*source.where, *self.subgroups.where)
        return source.where


def plan_of(dataset: Spec) -> Plan:
    if dataset.plan is None:
        raise ValueError(f"{dataset} is not derived")
    return dataset.plan


def main_table(dataset: Spec) -> AggregateTable:
    """The dataset's own table, which users read."""
    plan = plan_of(dataset)
    states = [_ROW_COUNT]
    for index, measure in enumerate(plan.measures):
        if isinstance(measure, PlannedAggregate):
            states += _states_of(measure, index)
    return AggregateTable(table(dataset.table), plan.groups, tuple(states))


def distinct_values_tables(dataset: Spec) -> dict[AggregateTable, list[int]]:
    """Each distinct-values table, and the indexes of the measures that it serves. Percentiles of a value share one."""
    plan = plan_of(dataset)
    tables: dict[object, AggregateTable] = {}
    served: dict[AggregateTable, list[int]] = {}
    for index, measure in enumerate(plan.measures):
        if not isinstance(measure, PlannedAggregate) or measure.value is None:
            continue
        if measure.function not in ("count_distinct", "percentile"):
            continue
        where = (*measure.where, condition("not", condition("is_null", measure.value)))
        values = Subgroups(measure.source_index, measure.value, where, is_sorted=measure.function == "percentile")
        own = _hidden_table(dataset, f"tally_{index}", values)
        shared_by = (measure.source_index, measure.value, measure.where) if measure.fraction else index
        served.setdefault(tables.setdefault(shared_by, own), []).append(index)
    return served


def daily_extremes_table(dataset: Spec, source: Source) -> AggregateTable | None:
    """The table of each group's minimums and maximums on each day, unless the dataset is grouped by that day."""
    time = source.time
    if time is None or (time.type is Type.DATE and time in source.groups):
        return None
    day: Expression = time
    if time.type is Type.TIMESTAMP:
        day = Call("local_date", (time, Constant("UTC", Type.TEXT)), Type.DATE)
    days = Subgroups(source.index, Call("coalesce", (day, UNDATED), Type.DATE))
    extremes = [state for state in main_table(dataset).states if state.is_extreme and state.reads(source)]
    return _hidden_table(dataset, f"extremes_{source.index}", days, *extremes)


def daily_extremes_tables(dataset: Spec) -> list[AggregateTable]:
    return list(filter(None, (daily_extremes_table(dataset, source) for source in plan_of(dataset).sources)))


def hidden_tables(dataset: Spec) -> list[AggregateTable]:
    return [*distinct_values_tables(dataset), *daily_extremes_tables(dataset)]


def aggregate_tables(dataset: Spec) -> list[AggregateTable]:
    """The dataset's own table, and then its hidden ones."""
    return [main_table(dataset), *hidden_tables(dataset)]


def _hidden_table(dataset: Spec, purpose: str, subgroups: Subgroups, *states: State) -> AggregateTable:
    groups = (*plan_of(dataset).groups, _hidden("_value", subgroups.value.type))
    return AggregateTable(internal_table(dataset, purpose), groups, (_ROW_COUNT, *states), subgroups)


def count_name(index: int) -> str:
    return f"_count_{index}"


def sum_name(index: int) -> str:
    return f"_sum_{index}"


def pivot_name(index: int) -> str:
    return f"_pivot_{index}"


def below_name(index: int) -> str:
    return f"_below_{index}"


def _states_of(measure: PlannedAggregate, index: int) -> list[State]:
    """The figures that are stored for the measure at this index."""
    rows = (measure.source_index, measure.value, measure.where)
    value_count = State(_hidden(count_name(index), Type.INTEGER), "count", *rows)
    match measure.function:
        case "count" | "min" | "max" as function:
            return [State(measure.column, function, *rows)]
        case "count_distinct":
            return [State(measure.column, "derived_count")]
        case "sum":
            return [State(measure.column, "sum", *rows), value_count]
        case "avg":
            return [State(_hidden(sum_name(index), Type.NUMBER), "sum", *rows), value_count]
        case "median" | "percentile":
            pivot = State(_hidden(pivot_name(index), Type.NUMBER), "derived_value")
            below = State(_hidden(below_name(index), Type.INTEGER), "derived_count")
            return [State(measure.column, "derived_value"), value_count, pivot, below]


def _hidden(name: str, type: Type) -> Column:
    return Column(name, name, type)
