"""A dataset's derivation, checked against the specs that it names and made into a `Plan`."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime

from msgspec.structs import replace

from spec import cqube_datasets
from spec.columns import Column, Type, columns_of
from spec.derivation import (
    Aggregate,
    Borrowed,
    Condition,
    CqubeRecipe,
    Derivation,
    Group,
    Input,
    Join,
    Lookup,
    Measure,
    Percent,
    Plan,
)
from spec.model import Definition, Kind, Spec
from spec.names import column_names, listed, sql_name
from store.errors import Invalid

_MOST_GROUPS = 31  # an index has at most 32 columns


def plan_dataset(definition: Definition, find: Callable[[str], Spec]) -> tuple[Plan, tuple[Column, ...]]:
    """The plan, and the columns of the dataset's table. `find` gives another spec by name."""
    source, derivation = definition.source, definition.derivation
    if source is None or derivation is None:
        raise Invalid("it has no aggregate, so it can only be sent ready-made")
    declared = columns_of(definition.schema) if definition.schema else ()
    if isinstance(derivation, CqubeRecipe):
        find(source)
        source, derivation = cqube_datasets.translate(derivation, source, declared, lambda name: find(name).columns)
    stated_names = [each.name for each in (*derivation.groups, *derivation.measures)]
    names = column_names(stated_names)
    plan, columns = _Planner(find(source), derivation, find).plan()

    if not declared:
        return plan, tuple(replace(columns[name], field=field) for name, field in zip(names, stated_names, strict=True))
    return plan, tuple(_as_declared(columns[each.name], each, plan) for each in declared)


def _as_declared(computed: Column, declared: Column, plan: Plan) -> Column:
    """A declared integer is honoured only where it cannot round the figure."""
    whole = any(
        isinstance(measure, Aggregate)
        and (measure.name, measure.function) == (computed.name, "sum")
        and plan.type_of(measure.column or "") is Type.INTEGER
        for measure in plan.measures
    )
    return Column(
        declared.field,
        declared.name,
        Type.INTEGER if whole and declared.type is Type.INTEGER else computed.type,
    )


class _Planner:
    def __init__(self, source: Spec, derivation: Derivation, find: Callable[[str], Spec]) -> None:
        self._derivation, self._find = derivation, find
        self._inputs = [source, *(self._dimension(join) for join in derivation.joins)]
        self._used: list[dict[str, Column]] = [{} for _ in self._inputs]
        self._columns: dict[str, Column] = {}
        self._lender: Input | None = None

    def plan(self) -> tuple[Plan, dict[str, Column]]:
        derivation = self._derivation
        if len(derivation.groups) > _MOST_GROUPS:
            raise Invalid(f"group_by can have at most {_MOST_GROUPS} columns")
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
        offered = "; ".join(f"{spec} has {listed(column.name for column in spec.columns)}" for spec in inputs)
        raise Invalid(f"there is no column '{stated}' ({offered})")

    def _using(self, join: Join, index: int) -> tuple[Column, ...]:
        dimension = self._inputs[index]
        if not join.using:
            raise Invalid(f"the join to '{join.dimension}' must name the column to join on")
        columns = tuple(self._use(name, before=index) for name in join.using)
        for ours in columns:
            theirs = _named(dimension.columns, ours.name)
            if theirs is None:
                raise Invalid(f"the {dimension} has no column '{ours.name}' to join on")
            _check_comparable(ours, theirs, dimension)
        return tuple(replace(each, type=Type.NUMBER) if _differs(each, dimension) else each for each in columns)

    def _conditions(self, conditions: Iterable[Condition]) -> tuple[Condition, ...]:
        checked = []
        for condition in conditions:
            column = self._use(condition.column)
            for value in condition.values:
                if value is not None and not _is_value_of(column.type, value):
                    raise Invalid(f"where compares the {column.type} column '{column.name}' with {value!r}")
            checked.append(replace(condition, column=column.name))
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
                column = self._use(stated.column) if stated.column else None
                self._add(name, _aggregate_type(stated, column))
                return replace(stated, name=name, column=column and column.name, where=self._conditions(stated.where))
            case Percent():
                parts = [self._figure(stated, part) for part in (stated.numerator, stated.denominator)]
                self._add(name, Type.NUMBER)
                return Percent(name, *parts)
            case Borrowed():
                self._add(name, self._borrow(stated).type)
                return stated

    def _figure(self, percent: Percent, stated: str) -> str:
        column = self._columns.get(sql_name(stated))
        if column is None or not column.type.is_numeric:
            figures = listed(name for name, each in self._columns.items() if each.type.is_numeric)
            raise Invalid(f"'{percent.name}' is a percent of '{stated}', which is not one of its figures ({figures})")
        return column.name

    def _borrow(self, measure: Borrowed) -> Column:
        lender = self._find(measure.dataset)
        column = _named(lender.columns, measure.column)
        if column is None or not lender.identity:
            raise Invalid(f"the {lender} must have a group_by and the column '{measure.column}'")
        for theirs in lender.identity:
            if theirs.name not in self._columns:
                raise Invalid(f"it must be grouped by '{theirs.name}' to take its denominator from the {lender}")
            _check_comparable(self._columns[theirs.name], theirs, lender)
        self._lender = Input(lender.id, lender.table, tuple(Column(c.name, c.name, c.type) for c in lender.identity))
        return column

    def _add(self, name: str, type: Type) -> None:
        self._columns[name] = Column(name, name, type)


def _named(columns: Sequence[Column], name: str) -> Column | None:
    return next((column for column in columns if column.name == name), None)


def _differs(column: Column, other: Spec) -> bool:
    return any(each.name == column.name and each.type is not column.type for each in other.columns)


def _check_comparable(ours: Column, theirs: Column, other: Spec) -> None:
    if ours.type is not theirs.type and not (ours.type.is_numeric and theirs.type.is_numeric):
        raise Invalid(f"'{ours.name}' is {ours.type} here but {theirs.type} in the {other}, so they cannot be matched")


def _aggregate_type(measure: Aggregate, column: Column | None) -> Type:
    if column is None or measure.function in ("count", "count_distinct"):
        return Type.INTEGER
    adds = measure.function in ("sum", "avg")
    if not (column.type.is_numeric if adds else column.type.is_ordered):
        raise Invalid(f"'{measure.name}' takes the {measure.function} of '{column.name}', which is {column.type}")
    return Type.NUMBER if adds else column.type


def _is_value_of(type: Type, text: str) -> bool:
    if type.is_numeric:
        return bool(re.fullmatch(r"-?[0-9]{1,200}(\.[0-9]{1,200})?([eE][-+]?[0-9]{1,3})?", text))
    if type is Type.BOOLEAN:
        return text in ("true", "false")
    if type.is_temporal:
        try:
            (date if type is Type.DATE else datetime).fromisoformat(text)
        except ValueError:
            return False
        return bool(re.match(r"[0-9]{4}-[0-9]{2}-", text))
    return type is Type.TEXT
