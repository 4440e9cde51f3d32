"""How a dataset is derived: as its author gives it, and as a plan with every name and type resolved."""

from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions import filters
from cubemill.spec.expressions.tree import Expression, Field

Grain: TypeAlias = Literal["day", "week", "month", "year"]
Function: TypeAlias = Literal["sum", "count", "count_distinct", "avg", "min", "max"]
Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "in"]

GRAINS: tuple[Grain, ...] = get_args(Grain)
FUNCTIONS: tuple[Function, ...] = get_args(Function)
OPERATORS: tuple[Operator, ...] = get_args(Operator)


class Condition(Struct, frozen=True):
    """One comparison in a `where`."""

    column: str
    operator: Operator
    values: tuple[str | None, ...]  # as text; one, except for `in`


class Group(Struct, frozen=True):
    """One entry of `group_by`: a column, or the day, week, month or year of a date column."""

    column: str
    grain: Grain | None = None

    @property
    def name(self) -> str:
        return self.grain or self.column


class Aggregate(Struct, frozen=True, tag=True):
    """A measure that aggregates a column over the rows of each group."""

    name: str
    function: Function
    column: str | None  # None counts the rows
    where: tuple[Condition, ...] = ()
    none_as_zero: bool = False  # whether a sum is 0, and not null, when no row passes `where`


class Percent(Struct, frozen=True, tag=True):
    """A measure that is one column of the dataset as a percentage of another."""

    name: str
    numerator: str
    denominator: str


class DatasetRef(Struct, frozen=True, tag=True):
    """A measure that is copied from another dataset, from the row whose groups have the same values."""

    name: str
    dataset: str
    column: str


Measure: TypeAlias = Aggregate | Percent | DatasetRef


class Join(Struct, frozen=True):
    """A dimension to join, and the columns to join on."""

    dimension: str
    using: tuple[str, ...]


class Derivation(Struct, frozen=True, tag=True):
    """A derived dataset in Cubemill's format. A `CqubeRecipe` is translated into one before it is planned."""

    joins: tuple[Join, ...]
    where: tuple[Condition, ...]
    groups: tuple[Group, ...]
    measures: tuple[Measure, ...]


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


class Lookup(Struct, frozen=True):
    """A planned join. `dimension.columns` are the columns that the dataset takes from the dimension."""

    dimension: Input
    using: tuple[Column, ...]


class Plan(Struct, frozen=True):
    """A derivation, resolved against its inputs. Names are column names, and each comes from exactly one input."""

    source: Input
    lookups: tuple[Lookup, ...]
    where: tuple[Condition, ...]
    groups: tuple[Group, ...]
    measures: tuple[Measure, ...]  # each after those that it uses
    referenced: Input | None = None  # the dataset of a `DatasetRef`; its columns are the groups to match
    timezone: str | None = None  # set if its figures depend on where a day begins

    @property
    def input_ids(self) -> set[int]:
        inputs = [self.source, self.referenced, *(lookup.dimension for lookup in self.lookups)]
        return {spec.id for spec in inputs if spec}

    def input_of(self, name: str) -> Input:
        """The input from which the dataset reads this column."""
        inputs = [self.source, *(lookup.dimension for lookup in self.lookups)]
        return next(spec for spec in inputs if any(column.name == name for column in spec.columns))

    def type_of(self, name: str) -> Type:
        return next(column.type for column in self.input_of(name).columns if column.name == name)

    def expression_of(self, condition: Condition) -> Expression:
        column = Field(condition.column, self.type_of(condition.column))
        if condition.values == (None,):
            return filters.null_test(column, is_null=condition.operator == "=")
        values = [value for value in condition.values if value is not None]
        return filters.comparison(column, condition.operator, values, self.timezone or "UTC")
