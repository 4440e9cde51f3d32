"""What a dataset stores for each group so that rows can be added to it and taken from it.

A sum keeps a count of its values beside it (to know when it is NULL), and an average keeps both. A distinct
count is the number of rows in a tally: a summary of its own, grouped by the value as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Aggregate, Condition, Group, Plan
from cubemill.spec.model import Spec
from cubemill.transformer.schema.indexes import Index
from cubemill.transformer.schema.names import table, working_table


@dataclass(frozen=True)
class State:
    """A stored figure, and what each source row gives to it."""

    column: Column
    takes: Literal["count", "sum", "min", "max", "tally"]
    of: str | None = None  # a source column; none, to count rows
    where: tuple[Condition, ...] = ()

    @property
    def merge(self) -> str:
        return self.takes if self.takes in ("min", "max") else "sum"

    @property
    def nothing(self) -> str:
        """What no rows give."""
        return "0" if self.takes in ("count", "tally") else "NULL"


ROWS = State(Column("_rows", "_rows", Type.INTEGER), "count")


@dataclass(frozen=True)
class Summary:
    table: str
    groups: tuple[tuple[Column, Group], ...]
    states: tuple[State, ...]
    where: tuple[Condition, ...]
    counts_for: str | None = None  # the measure, if this is a tally

    @property
    def group_names(self) -> list[str]:
        return [column.name for column, _ in self.groups]

    @property
    def time(self) -> Group | None:
        """The group that leads its index."""
        return next((group for column, group in self.groups if column.type.is_temporal), None)

    @property
    def index(self) -> Index:
        return Index(self.table, tuple(column for column, _ in self.groups))

    @property
    def columns(self) -> list[Column]:
        return [*(column for column, _ in self.groups), *(state.column for state in self.states)]

    @property
    def keys(self) -> frozenset[str]:
        """The columns whose values it needs; of all others, sums and counts are enough."""
        conditions = [*self.where, *(each for state in self.states for each in state.where)]
        extremes = [state.of for state in self.states if state.of and state.merge != "sum"]
        return frozenset(
            [*(group.column for _, group in self.groups), *(each.column for each in conditions), *extremes]
        )


def plan_of(spec: Spec) -> Plan:
    if spec.plan is None:
        raise ValueError(f"{spec} is not derived")
    return spec.plan


def summaries_of(spec: Spec) -> list[Summary]:
    """The dataset's own, and then its tallies."""
    plan = plan_of(spec)
    columns = {column.name: column for column in spec.columns}
    groups = tuple((columns[group.name], group) for group in plan.groups)
    states, tallies = [ROWS], []
    for index, measure in enumerate(plan.measures):
        if not isinstance(measure, Aggregate):
            continue
        states += _states(index, measure, columns[measure.name])
        if measure.function == "count_distinct" and measure.column:
            value = (Column("_value", "_value", plan.type_of(measure.column)), Group(measure.column))
            where = (*plan.where, *measure.where, Condition(measure.column, "!=", (None,)))
            tallies.append(
                Summary(working_table(spec, f"tally_{index}"), (*groups, value), (ROWS,), where, measure.name)
            )
    return [Summary(table(spec.table), groups, tuple(states), plan.where), *tallies]


def count_name(index: int) -> str:
    return f"_count_{index}"


def sum_name(index: int) -> str:
    return f"_sum_{index}"


def _states(index: int, measure: Aggregate, shown: Column) -> Iterator[State]:
    of, where = measure.column, measure.where
    match measure.function:
        case "count" | "min" | "max" as function:
            yield State(shown, function, of, where)
        case "count_distinct":
            yield State(shown, "tally")
        case "sum" | "avg":
            hidden = Column(sum_name(index), sum_name(index), Type.NUMBER)
            yield State(shown if measure.function == "sum" else hidden, "sum", of, where)
            yield State(Column(count_name(index), count_name(index), Type.INTEGER), "count", of, where)
