"""How a dataset is derived: as its author states it, and as a plan with every name and type resolved."""

from typing import Literal, TypeAlias

from msgspec import Struct

from cubemill.spec.columns import Column, Type

Grain: TypeAlias = Literal["day", "week", "month", "year"]
Function: TypeAlias = Literal["sum", "count", "count_distinct", "avg", "min", "max"]
Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "in"]


class Condition(Struct, frozen=True):
    column: str
    operator: Operator
    values: tuple[str | None, ...]  # as text; one, except for `in`


class Group(Struct, frozen=True):
    column: str
    grain: Grain | None = None

    @property
    def name(self) -> str:
        return self.grain or self.column


class Aggregate(Struct, frozen=True, tag=True):
    name: str
    function: Function
    column: str | None  # none: count the rows
    where: tuple[Condition, ...] = ()
    none_as_zero: bool = False  # what a sum gives when no row passes `where`


class Percent(Struct, frozen=True, tag=True):
    name: str
    numerator: str
    denominator: str


class DatasetRef(Struct, frozen=True, tag=True):
    """A column of another dataset, from its row for the same values of its own groups."""

    name: str
    dataset: str
    column: str


Measure: TypeAlias = Aggregate | Percent | DatasetRef


class Join(Struct, frozen=True):
    dimension: str
    using: tuple[str, ...]


class Derivation(Struct, frozen=True, tag=True):
    """Cubemill's spelling, and what cQube's is turned into."""

    joins: tuple[Join, ...]
    where: tuple[Condition, ...]
    groups: tuple[Group, ...]
    measures: tuple[Measure, ...]


class CqubeRecipe(Struct, frozen=True, tag=True):
    """cQube's spelling. What `table` means depends on its columns, so it waits for the dataset's pipeline."""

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
    """A join: `dimension.columns` are the ones that it brings."""

    dimension: Input
    using: tuple[Column, ...]


class Plan(Struct, frozen=True):
    """All names are column names, and no two inputs give a column of the same name."""

    source: Input
    lookups: tuple[Lookup, ...]
    where: tuple[Condition, ...]
    groups: tuple[Group, ...]
    measures: tuple[Measure, ...]  # each after those that it uses
    referenced: Input | None = None  # of the borrowed measure; its columns are the groups to match

    @property
    def input_ids(self) -> set[int]:
        inputs = [self.source, self.referenced, *(lookup.dimension for lookup in self.lookups)]
        return {each.id for each in inputs if each}

    def input_of(self, name: str) -> Input:
        """Where the dataset reads this column."""
        inputs = [self.source, *(lookup.dimension for lookup in self.lookups)]
        return next(each for each in inputs if any(column.name == name for column in each.columns))

    def type_of(self, name: str) -> Type:
        return next(column.type for column in self.input_of(name).columns if column.name == name)
