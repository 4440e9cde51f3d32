"""A dataset's derivation, checked against the specs that it names and made into a `Plan`."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type, columns_of
from cubemill.spec.datasets import cqube
from cubemill.spec.datasets.model import (
    Aggregate,
    Condition,
    CqubeRecipe,
    DatasetRef,
    Derivation,
    Group,
    Input,
    Join,
    Lookup,
    Measure,
    Percent,
    Plan,
)
from cubemill.spec.model import Definition, Kind, Spec
from cubemill.spec.names import column_names, format_list, sql_name

_MOST_COLUMNS = 31  # to group by or join on
_MOST_MEASURES = 150  # with their bookkeeping, they must fit in one row of a table
_NUMBER = re.compile(r"-?[0-9]{1,200}(\.[0-9]{1,200})?([eE][-+]?[0-9]{1,3})?")


def plan_dataset(definition: Definition, find: Callable[[str], Spec]) -> tuple[Plan, tuple[Column, ...]]:
    """The plan, and the columns of the dataset's table. `find` gives another spec by name."""
    source, derivation = definition.source, definition.derivation
    if source is None or derivation is None:
        raise Invalid("it has no aggregate, so it can only be sent ready-made")
    declared = columns_of(definition.schema) if definition.schema else ()
    if isinstance(derivation, CqubeRecipe):
        find(source)
        source, derivation = cqube.translate(derivation, source, declared, lambda name: find(name).columns)
    stated_names = [each.name for each in (*derivation.groups, *derivation.measures)]
    names = column_names(stated_names)
    plan, columns = _Planner(find(source), derivation, find).plan()

    if not declared:
        return plan, tuple(replace(columns[name], field=field) for name, field in zip(names, stated_names, strict=True))
    if undeclared := columns.keys() - {each.name for each in declared}:
        raise Invalid(f"it is grouped by {format_list(sorted(undeclared))}, which its record lacks")
    # A declared type is not used: it could round a figure, or be too small for a sum.
    return plan, tuple(replace(columns[each.name], field=each.field) for each in declared)


class _Planner:
    def __init__(self, source: Spec, derivation: Derivation, find: Callable[[str], Spec]) -> None:
        self._derivation, self._find = derivation, find
        self._inputs = [source, *(self._dimension(join) for join in derivation.joins)]
        self._used: list[dict[str, Column]] = [{} for _ in self._inputs]
        self._columns: dict[str, Column] = {}
        self._lender: Input | None = None

    def plan(self) -> tuple[Plan, dict[str, Column]]:
        derivation = self._derivation
        if len(derivation.groups) > _MOST_COLUMNS:
            raise Invalid(f"group_by can have at most {_MOST_COLUMNS} columns")
        if len(derivation.measures) > _MOST_MEASURES:
            raise Invalid(f"it can have at most {_MOST_MEASURES} measures")
        using = [self._using(join, index) for index, join in enumerate(derivation.joins, start=1)]
        where = self._conditions(derivation.where)
        groups = tuple(map(self._group, derivation.groups))
        in_order = sorted(derivation.measures, key=lambda measure: isinstance(measure, Percent))
        measures = tuple(map(self._measure, in_order))
        source, *dimensions = (
            Input(spec.id, spec.table, tuple(used.values()))
            for spec, used in zip(self._inputs, self._used, strict=True)
        )
        lookups = tuple(map(Lookup, dimensions, using))
        return Plan(source, lookups, where, groups, measures, self._lender), self._columns

    def _dimension(self, join: Join) -> Spec:
        spec = self._find(join.dimension)
        if spec.kind is not Kind.DIMENSION:
            raise Invalid(f"it joins the {spec}, but only a dimension can be joined")
        return spec

    def _use(self, stated: str, before: int | None = None) -> Column:
        """The column from the first input that has it."""
        name, inputs = sql_name(stated), self._inputs[:before]
        for spec, used in zip(inputs, self._used, strict=False):
            if column := _named(spec.columns, name):
                return used.setdefault(name, Column(name, name, column.type))
        offered = "; ".join(f"{spec} has {format_list(column.name for column in spec.columns)}" for spec in inputs)
        raise Invalid(f"there is no column '{stated}' ({offered})")

    def _using(self, join: Join, index: int) -> tuple[Column, ...]:
        dimension = self._inputs[index]
        if not 0 < len(join.using) <= _MOST_COLUMNS:
            raise Invalid(f"the join to '{join.dimension}' must name the columns to join on, {_MOST_COLUMNS} at most")
        columns = tuple(self._use(name, before=index) for name in join.using)
        matched = []
        for ours in columns:
            theirs = _named(dimension.columns, ours.name)
            if theirs is None:
                raise Invalid(f"the {dimension} has no column '{ours.name}' to join on")
            matched.append(_in_common(ours, theirs, dimension))
        return tuple(matched)

    def _conditions(self, conditions: Iterable[Condition]) -> tuple[Condition, ...]:
        checked = []
        for condition in conditions:
            column = self._use(condition.column)
            values = tuple(each if each is None else _value_for(column, condition, each) for each in condition.values)
            checked.append(Condition(column.name, condition.operator, values))
        return tuple(checked)

    def _group(self, stated: Group) -> Group:
        column = self._use(stated.column)
        if stated.grain and not column.type.is_temporal:
            raise Invalid(f"the {stated.grain} of '{column.name}' needs a date or a time, but it is {column.type}")
        group = Group(column.name, stated.grain)
        self._add(group.name, Type.DATE if group.grain else column.type)
        return group

    def _measure(self, stated: Measure) -> Measure:
        name = sql_name(stated.name)
        match stated:
            case Aggregate():
                column = None if stated.column is None else self._use(stated.column)
                self._add(name, _aggregate_type(stated, column))
                return replace(stated, name=name, column=column and column.name, where=self._conditions(stated.where))
            case Percent():
                parts = [self._figure(stated, part) for part in (stated.numerator, stated.denominator)]
                self._add(name, Type.NUMBER)
                return Percent(name, *parts)
            case DatasetRef():
                self._add(name, self._borrow(stated).type)
                return stated

    def _figure(self, percent: Percent, stated: str) -> str:
        column = self._columns.get(sql_name(stated))
        if column is None or not column.type.is_numeric:
            figures = format_list(name for name, each in self._columns.items() if each.type.is_numeric)
            raise Invalid(f"'{percent.name}' is a percent of '{stated}', which is not one of its figures ({figures})")
        return column.name

    def _borrow(self, measure: DatasetRef) -> Column:
        referenced = self._find(measure.dataset)
        column = _named(referenced.columns, measure.column)
        if column is None or not referenced.unique_columns:
            raise Invalid(f"the {referenced} must have a group_by and the column '{measure.column}'")
        shared = []
        for theirs in referenced.unique_columns:
            if theirs.name not in self._columns:
                raise Invalid(f"it must be grouped by '{theirs.name}' to take its denominator from the {referenced}")
            shared.append(_in_common(self._columns[theirs.name], theirs, referenced))
        self._lender = Input(referenced.id, referenced.table, tuple(shared))
        return column

    def _add(self, name: str, type: Type) -> None:
        self._columns[name] = Column(name, name, type)


def _named(columns: Sequence[Column], name: str) -> Column | None:
    return next((column for column in columns if column.name == name), None)


def _in_common(ours: Column, theirs: Column, other: Spec) -> Column:
    """The column, of the type in which the two sides are compared."""
    if ours.type is theirs.type:
        return ours
    if ours.type.is_numeric and theirs.type.is_numeric:
        return replace(ours, type=Type.NUMBER)
    raise Invalid(f"'{ours.name}' is {ours.type} here but {theirs.type} in the {other}, so they cannot be matched")


def _aggregate_type(measure: Aggregate, column: Column | None) -> Type:
    if column is None or measure.function in ("count", "count_distinct"):
        return Type.INTEGER
    adds = measure.function in ("sum", "avg")
    if not (column.type.is_numeric if adds else column.type.is_ordered):
        raise Invalid(f"'{measure.name}' takes the {measure.function} of '{column.name}', which is {column.type}")
    return Type.NUMBER if adds else column.type


def _is_quantity(text: str) -> bool:
    """A code such as 00731 is not."""
    return bool(_NUMBER.fullmatch(text)) and not re.match("0[0-9]", text)


def _value_for(column: Column, condition: Condition, text: str) -> str:
    """The value, spelt so that Postgres is sure to read it: one that it could not would stop every load."""
    match column.type:
        case Type.TEXT if condition.operator not in ("=", "!=", "in") and _is_quantity(text):
            raise Invalid(
                f"where tests '{column.name}' {condition.operator} {text}, but the column is text, "
                "in which 10 comes before 9; list the values with 'in'"
            )
        case Type.TEXT if "\0" not in text:
            return text
        case Type.INTEGER | Type.NUMBER if _NUMBER.fullmatch(text):
            return text
        case Type.BOOLEAN if text in ("true", "false"):
            return text
        case Type.DATE:
            with suppress(ValueError):
                return date.fromisoformat(text).isoformat()
        case Type.TIMESTAMP:
            with suppress(ValueError, OverflowError):
                time = datetime.fromisoformat(text)
                return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat()
    raise Invalid(f"where compares the {column.type} column '{column.name}' with {text!r}")
