"""How a dataset is derived: as its author gives it, and as a plan with every name and type resolved."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from cubemill.spec.columns import Column
from cubemill.spec.expressions.tree import Expression, Field, fields_of

Grain: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
Function: TypeAlias = Literal["sum", "count", "count_distinct", "avg", "min", "max", "median", "percentile"]
Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "in"]

GRAINS: tuple[Grain, ...] = get_args(Grain)
FUNCTIONS: tuple[Function, ...] = get_args(Function)
OPERATORS: tuple[Operator, ...] = get_args(Operator)
LATEST = "latest"  # as a join's `as_of`, it takes each key's last row whatever the date


class Condition(Struct, frozen=True):
    """One comparison in a `where`."""

    column: str
    operator: Operator
    values: tuple[str | None, ...]  # as text; one, except for `in`


# The tests that a row must all pass. Text is an expression.
Where: TypeAlias = tuple[Condition | str, ...]


class Group(Struct, frozen=True):
    """One entry of `group_by`: a value, or the day, week, month, quarter or year of one."""

    column: str  # or an expression
    grain: Grain | None = None
    alias: str | None = None  # the `name` that it was given

    @property
    def name(self) -> str:
        return self.alias or self.grain or self.column


class Aggregate(Struct, frozen=True, tag=True):
    """A measure that aggregates a value over the rows of each group."""

    name: str
    function: Function
    column: str | None  # or an expression; None counts the rows, and `meals.*` those of one source
    where: Where = ()
    none_as_zero: bool = False  # whether a sum is 0, and not null, when no row passes `where`
    fraction: str | None = None  # of a percentile


class Percent(Struct, frozen=True, tag=True):
    """A measure that is one column of the dataset as a percentage of another."""

    name: str
    numerator: str
    denominator: str


class Formula(Struct, frozen=True, tag=True):
    """A measure that is an expression over the dataset's groups and its other measures."""

    name: str
    expression: str


class DatasetRef(Struct, frozen=True, tag=True):
    """A measure that is copied from another dataset, from the row whose groups have the same values."""

    name: str
    dataset: str
    column: str


Measure: TypeAlias = Aggregate | Percent | Formula | DatasetRef


class Join(Struct, frozen=True):
    """A dimension to join, and the columns to join on."""

    dimension: str
    using: tuple[str, ...]
    as_of: str | None = None  # a date, or `LATEST`
    unmatched: Literal["drop", "keep"] = "drop"
    dimension_using: tuple[str, ...] = ()  # the dimension's names for those columns, if any differs


class Derivation(Struct, frozen=True, tag=True):
    """A derived dataset in Cubemill's format. A `CqubeRecipe` is translated into one before it is planned."""

    joins: tuple[Join, ...]
    where: Where
    groups: tuple[Group, ...]
    measures: tuple[Measure, ...]
    more_sources: tuple[str, ...] = ()  # those of `from` after the first, which is the definition's `source`
    year_starts: int = 1


class CqubeRecipe(Struct, frozen=True, tag=True):
    """A derived dataset in cQube's format.

    It is stored untranslated, because its meaning depends on the columns of `table` and on the event that the
    dataset's pipeline names later.
    """

    join: Join | None
    group_by: tuple[str, ...]
    functions: tuple[str, ...]
    columns: tuple[str, ...]
    table: str | None
    numerator: str | None
    denominator: str | None
    filter: Condition | None


class Input(Struct, frozen=True):
    """A spec that a dataset reads, and the columns that it reads there."""

    id: int
    table: str
    columns: tuple[Column, ...]


class HistoryColumns(Struct, frozen=True):
    """The names of the columns that say which of a dimension's rows held on a day."""

    key: tuple[str, ...]  # the same in all the rows of one school, say
    start: str
    end: str | None


class Lookup(Struct, frozen=True):
    """A planned join. `dimension.columns` are the columns that the dataset takes from the dimension."""

    dimension: Input
    using: tuple[Column, ...]
    dimension_names: tuple[str, ...]  # of the column that each of `using` is matched with
    is_by_key: bool = False  # whether `using` includes the dimension's key, so that no two rows compete for a match
    keeps_unmatched: bool = False
    history: HistoryColumns | None = None
    as_of: Expression | None = None  # the day of a source row; with `history` and no day, the latest row is taken


class Source(Input, frozen=True):
    """One of a dataset's sources, and how its rows are joined, filtered and grouped.

    The expressions name the source's columns and those that its joins bring. Each name comes from exactly one input.
    """

    index: int  # its place in `from`
    lookups: tuple[Lookup, ...]
    where: tuple[Expression, ...]
    groups: tuple[Expression, ...]  # the value of each of the plan's groups
    time: Field | None = None  # if a minimum or a maximum is taken, the date or time by which rows are found again

    def own_columns(self, expressions: Iterable[Expression]) -> frozenset[str]:
        """The names of the source's own columns among those that the expressions read."""
        names = {field.name for expression in expressions for field in fields_of(expression)}
        return frozenset(column.name for column in self.columns if column.name in names)

    def can_evaluate(self, expression: Expression) -> bool:
        """Whether an expression needs no column that a join brings."""
        return len(self.own_columns([expression])) == len(fields_of(expression))


class PlannedAggregate(Struct, frozen=True):
    """An aggregate of the rows of one source. A median is planned as the percentile 0.5."""

    column: Column
    function: Function
    source_index: int
    value: Expression | None  # None counts the rows
    where: tuple[Expression, ...]
    none_as_zero: bool = False
    fraction: str | None = None

    @property
    def name(self) -> str:
        return self.column.name


class Plan(Struct, frozen=True):
    """A derivation, resolved against its inputs."""

    sources: tuple[Source, ...]
    groups: tuple[Column, ...]
    measures: tuple[PlannedAggregate | DatasetRef, ...]
    # The formulas and percents, by name, in stages. Each reads only groups, measures and earlier stages.
    formulas: tuple[tuple[tuple[str, Expression], ...], ...] = ()
    referenced: Input | None = None  # the dataset of a `DatasetRef`; its columns are the groups to match
    timezone: str | None = None  # set if its figures depend on where a day begins
    day_groups: frozenset[str] = frozenset()  # the groups that hold a row's own date or time, and not a longer period
    # The groups that hold a quarter or a year, each with the months, from 1, in which its periods begin.
    start_months: tuple[tuple[str, frozenset[int]], ...] = ()

    @property
    def lookups(self) -> list[Lookup]:
        return [lookup for source in self.sources for lookup in source.lookups]

    @property
    def aggregates(self) -> list[PlannedAggregate]:
        return [measure for measure in self.measures if isinstance(measure, PlannedAggregate)]

    @property
    def functions(self) -> dict[str, str]:
        """By each measure's column, its function. One that is worked out from others, or copied, has `formula`."""
        others = [*(measure.name for measure in self.measures), *self.formula_names]
        return dict.fromkeys(others, "formula") | {measure.name: measure.function for measure in self.aggregates}

    @property
    def quotients(self) -> frozenset[str]:
        """The measures that may come of a division, and so have digits that mean nothing."""
        return frozenset(name for name, function in self.functions.items() if function in ("avg", "formula"))

    @property
    def formula_names(self) -> list[str]:
        return [name for stage in self.formulas for name, _ in stage]

    def summed_values(self, source: Source) -> list[Expression]:
        """The values of a source's rows that are summed or averaged."""
        totals = (each for each in self.aggregates if each.function in ("sum", "avg"))
        return [each.value for each in totals if each.value and each.source_index == source.index]

    @property
    def input_ids(self) -> set[int]:
        inputs = [*self.sources, self.referenced, *(lookup.dimension for lookup in self.lookups)]
        return {spec.id for spec in inputs if spec}

    @property
    def joined_columns(self) -> dict[tuple[int, str], Input]:
        """The dimension that brings each joined column, by the id of the source and the column's name."""
        return {
            (source.id, column.name): lookup.dimension
            for source in self.sources
            for lookup in source.lookups
            for column in lookup.dimension.columns
        }
