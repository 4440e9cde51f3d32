"""What a dataset stores for each group, so that rows can be added to the group and subtracted from it.

A sum keeps a count of its values beside it, to know when it is NULL. An average keeps a sum and a count. A distinct
count is the number of rows in a distinct-values table, which is grouped by the counted value as well.
"""

from dataclasses import dataclass
from typing import Literal

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Aggregate, Condition, Group, Plan
from cubemill.spec.model import Spec
from cubemill.transformer.schema.indexes import Index
from cubemill.transformer.schema.names import internal_table, table


@dataclass(frozen=True)
class State:
    """A figure that is stored for each group: `function` of `source_column`, over the rows that meet `where`."""

    column: Column
    function: Literal["count", "sum", "min", "max", "count_distinct"]
    source_column: str | None = None  # None counts the rows
    where: tuple[Condition, ...] = ()

    @property
    def is_extreme(self) -> bool:
        """Whether it is a minimum or a maximum. Unlike sums and counts, these cannot be subtracted."""
        return self.function in ("min", "max")

    @property
    def combine_function(self) -> str:
        """The SQL aggregate that makes one such figure out of several."""
        return self.function if self.is_extreme else "sum"

    @property
    def neutral_value(self) -> str:
        """The value that changes nothing when it is combined with another."""
        return "0" if self.function in ("count", "count_distinct") else "NULL"


# Every group counts its source rows, and is deleted when none is left.
_ROW_COUNT = State(Column("_rows", "_rows", Type.INTEGER), "count")


@dataclass(frozen=True)
class AggregateTable:
    """A table with one row for each group of the source rows that meet `where`."""

    name: str  # quoted
    groups: tuple[tuple[Column, Group], ...]  # each stored column, and what it is computed from
    states: tuple[State, ...]
    where: tuple[Condition, ...]

    @property
    def group_names(self) -> list[str]:
        return [column.name for column, _ in self.groups]

    @property
    def time_group(self) -> Group | None:
        """Its first group by date or time, which leads its index."""
        return next((group for column, group in self.groups if column.type.is_temporal), None)

    @property
    def index(self) -> Index:
        return Index(self.name, tuple(column for column, _ in self.groups))

    @property
    def columns(self) -> list[Column]:
        return [column for column, _ in self.groups] + [state.column for state in self.states]


def plan_of(dataset: Spec) -> Plan:
    if dataset.plan is None:
        raise ValueError(f"{dataset} is not derived")
    return dataset.plan


def main_table(dataset: Spec) -> AggregateTable:
    """The dataset's own table, which users read."""
    plan = plan_of(dataset)
    columns = {column.name: column for column in dataset.columns}
    groups = tuple((columns[group.name], group) for group in plan.groups)
    states = [_ROW_COUNT]
    for index, measure in enumerate(plan.measures):
        if isinstance(measure, Aggregate):
            states += _states_of(measure, index, columns[measure.name])
    return AggregateTable(table(dataset.table), groups, tuple(states), plan.where)


def distinct_values_tables(dataset: Spec) -> dict[str, AggregateTable]:
    """The distinct-values table of each `count_distinct` measure, by the measure's name."""
    plan = plan_of(dataset)
    tables = {}
    for index, measure in enumerate(plan.measures):
        if isinstance(measure, Aggregate) and measure.function == "count_distinct" and measure.column:
            value = Column("_value", "_value", plan.type_of(measure.column))
            has_value = Condition(measure.column, "!=", (None,))
            tables[measure.name] = AggregateTable(
                name=internal_table(dataset, f"tally_{index}"),
                groups=(*main_table(dataset).groups, (value, Group(measure.column))),
                states=(_ROW_COUNT,),
                where=(*plan.where, *measure.where, has_value),
            )
    return tables


def aggregate_tables(dataset: Spec) -> list[AggregateTable]:
    """The dataset's own table, and then its distinct-values tables."""
    return [main_table(dataset), *distinct_values_tables(dataset).values()]


def count_name(index: int) -> str:
    return f"_count_{index}"


def sum_name(index: int) -> str:
    return f"_sum_{index}"


def _states_of(measure: Aggregate, index: int, visible: Column) -> list[State]:
    """The figures that are stored for the measure at this index. `visible` is the column that users read."""
    hidden_count = Column(count_name(index), count_name(index), Type.INTEGER)
    hidden_sum = Column(sum_name(index), sum_name(index), Type.NUMBER)
    value_count = State(hidden_count, "count", measure.column, measure.where)
    match measure.function:
        case "count" | "min" | "max" as function:
            return [State(visible, function, measure.column, measure.where)]
        case "count_distinct":
            return [State(visible, "count_distinct")]
        case "sum":
            return [State(visible, "sum", measure.column, measure.where), value_count]
        case "avg":
            return [State(hidden_sum, "sum", measure.column, measure.where), value_count]
