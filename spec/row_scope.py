"""Planning a row scope: which of a spec's columns say whether one of its rows is in scope."""

import re
import typing
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.row_scope import RowScope
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import GRAINS, Derivation, Grain, Plan
from cubemill.spec.expressions.tree import Call, Field, Literal, condition
from cubemill.spec.history import date_candidates
from cubemill.spec.model import Kind, Spec
from cubemill.spec.names import format_list, format_name, sql_name

_VALUE_FORMATS = {Type.TEXT: "(?s).*", Type.INTEGER: "-?[0-9]{1,18}", Type.BOOLEAN: "true|false"}


class Period(Struct, frozen=True):
    """A column that holds a row's day, or the first day of its week, month, quarter or year."""

    column: Column
    grain: Grain = "day"


Days: TypeAlias = Period | typing.Literal["today", "always"]


class ScopePlan(Struct, frozen=True):
    """How a scope applies to one spec. Its rows are matched with the dimension's by `key`, or else tested directly."""

    scope: RowScope
    spec: Spec
    dimension: Spec
    tests: dict[Column, Call]  # by column of the dimension
    key: tuple[Column, ...]
    own_tests: dict[Column, Call]  # by column of the spec: those of `tests` that it has a column for
    timezone: str

    @property
    def days(self) -> Days:
        """The days that a row is for. With history, they decide which rows of the dimension count."""
        spec = self.spec
        if spec.plan:
            return _days_of_group(spec, spec.plan)
        dates = date_candidates(spec)
        if not dates:
            return "today"
        if len(dates) > 1:
            return "always"
        return Period(dates[0])

    @property
    def dimension_key(self) -> tuple[Column, ...]:
        return _key_of(self.dimension)

    @property
    def is_key_optional(self) -> bool:
        """Whether a row may lack the key, and be in scope by its own columns."""
        has_own_columns = len(self.own_tests) == len(self.tests)
        is_filled = all(column.required or column.field in self.spec.definition.key for column in self.key)
        return has_own_columns and not is_filled

    @property
    def deciding_columns(self) -> list[Column]:
        """The spec's columns that decide whether a stored row is in scope."""
        columns = list(self.key)
        if not self.key or self.is_key_optional:
            columns += self.own_tests
        if self.key and self.dimension.history and isinstance(self.days, Period):
            columns.append(self.days.column)
        return columns

    @property
    def may_change_outside(self) -> bool:
        """Whether a row that is in scope could replace one that is not."""
        key = self.spec.unique_columns
        return bool(key) and (self.spec.history is not None or not set(self.deciding_columns) <= set(key))

    @property
    def checked_columns(self) -> list[Column]:
        """The columns that decide whether a row may be sent."""
        columns = [*self.deciding_columns, *self.own_tests]
        history = self.spec.history
        if self.may_change_outside:
            columns += self.spec.unique_columns
            columns += [column for column in self.spec.columns if history and column.name == history.end]
        return [column for column in self.spec.columns if column in columns]


def require_scope_plan(scope: RowScope, spec: Spec, catalog: Catalog, default_timezone: str) -> ScopePlan:
    plan = plan_scope(scope, spec, catalog, default_timezone)
    if plan is None:
        raise Invalid(f"No row of the {spec} can be in the scope {scope}")
    return plan


def plan_scope(scope: RowScope, spec: Spec, catalog: Catalog, default_timezone: str = "UTC") -> ScopePlan | None:
    """None if no row of the spec can be in scope, which is also so if the scope no longer fits its dimension."""
    try:
        dimension, tests = plan_tests(scope, catalog)
    except Invalid:
        return None
    own_tests = {
        own: replace(test, arguments=(Field(own.name, own.type), *test.arguments[1:]))
        for column, test in tests.items()
        for own in _matching(spec, column)
    }
    has_own_columns = len(own_tests) == len(tests)
    key_columns = _key_of(dimension)
    key = tuple(own for column in key_columns for own in _matching_key(spec, column, catalog))
    has_key = len(key) == len(key_columns)
    timezone = spec.timezone or default_timezone
    # A derived dataset's own columns come from the dimension. Those of a row that is sent say what its sender likes.
    if has_own_columns and (spec.id == dimension.id or spec.plan or not has_key):
        return ScopePlan(scope, spec, dimension, tests, (), own_tests, timezone)
    if has_key:
        return ScopePlan(scope, spec, dimension, tests, key, own_tests, timezone)
    return None


def plan_tests(scope: RowScope, catalog: Catalog) -> tuple[Spec, dict[Column, Call]]:
    """The scope's dimension and the tests on its columns. Raises `Invalid` if the scope does not fit it."""
    dimension = catalog.named(scope.dimension)
    if dimension is None or dimension.kind is not Kind.DIMENSION:
        raise Invalid(f"The scope needs a dimension called '{format_name(scope.dimension)}'")
    if not dimension.definition.key:
        raise Invalid(f"The {dimension} needs a key, such as school_id, before it can be a scope")
    tests: dict[Column, Call] = {}
    for name in scope.where:
        column = _named([sql_name(name)], dimension.columns)
        if column is None:
            available = format_list(column.name for column in dimension.columns)
            raise Invalid(f"The {dimension} has no column '{format_name(name)}'; it has {available}")
        if column in tests:
            raise Invalid(f"The scope names {column.name} twice; give its values as one list")
        tests[column] = _test(column, scope.texts(name))
    return dimension, tests


def _test(column: Column, texts: list[str]) -> Call:
    if column.type not in _VALUE_FORMATS:
        raise Invalid(f"A scope takes columns of text, integers or booleans, and {column.name} is {column.type}")
    wrong = [text for text in texts if not re.fullmatch(_VALUE_FORMATS[column.type], text)]
    if wrong:
        raise Invalid(f"{column.name} is {column.type}, so the scope cannot give it {format_list(wrong)}")
    return condition("in", Field(column.name, column.type), *(Literal(text, column.type) for text in texts))


def _days_of_group(dataset: Spec, plan: Plan) -> Days:
    """The dataset's shortest period. With none, a row may sum up any days."""
    days = [column for column in dataset.unique_columns if column.name in plan.day_groups and column.type.is_temporal]
    if len(days) == 1:
        return Period(days[0])
    derivation = dataset.definition.derivation
    if days or not isinstance(derivation, Derivation):
        return "always"
    pairs = list(zip(dataset.unique_columns, derivation.groups, strict=True))
    periods = [Period(column, group.grain) for column, group in pairs if group.grain]
    dated_by = {group.column for _, group in pairs if group.grain}
    if len(dated_by) != 1:
        return "always"
    return min(periods, key=lambda period: GRAINS.index(period.grain))


def _key_of(dimension: Spec) -> tuple[Column, ...]:
    return tuple(column for column in dimension.columns if column.field in dimension.definition.key)


def _matching(spec: Spec, wanted: Column) -> list[Column]:
    """The spec's column for one of the dimension's, if it has one. In a derived dataset it must be a group."""
    columns = spec.unique_columns if spec.plan else spec.columns
    own = _named([wanted.name], columns) or _named(map(sql_name, wanted.former_names), columns)
    if own and own.type.is_comparable_with(wanted.type):
        return [own]
    return []


def _matching_key(spec: Spec, wanted: Column, catalog: Catalog) -> list[Column]:
    """Like `_matching`. A derived dataset's group is renamed with its source's column, which knows the former name."""
    own = _matching(spec, wanted)
    if own or spec.plan is None:
        return own
    inputs = (catalog.specs[spec_id] for spec_id in spec.plan.input_ids)
    theirs = {(column.name, column.type) for each in inputs for column in _matching_key(each, wanted, catalog)}
    return [group for group in spec.unique_columns if (group.name, group.type) in theirs][:1]


def _named(names: Iterable[str], columns: Sequence[Column]) -> Column | None:
    """The column that has one of these names or, so that a scope outlasts a rename, that had one."""
    names = set(names)
    current = (column for column in columns if column.name in names)
    former = (column for column in columns if not names.isdisjoint(map(sql_name, column.former_names)))
    return next(current, None) or next(former, None)
