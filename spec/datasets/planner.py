"""Planning a derived dataset: resolving each name and type in its derivation against the specs that it reads."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from msgspec.structs import replace

from cubemill.core.errors import Invalid
from cubemill.core.text import normalized
from cubemill.core.time_zones import span_of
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

_MAX_COLUMNS = 31  # to group by or join on
_MAX_MEASURES = 150  # with their bookkeeping, they must fit in one row of a table
_NUMBER = re.compile(r"-?[0-9]{1,200}(\.[0-9]{1,200})?([eE][-+]?[0-9]{1,3})?")


class Planned(NamedTuple):
    """A dataset's plan, the columns of its table, and its time zone, whether or not the plan needs one."""

    plan: Plan
    columns: tuple[Column, ...]
    timezone: str | None


def plan_dataset(definition: Definition, find: Callable[[str], Spec]) -> Planned:
    """Plans a derived dataset. `find` gives another spec by name."""
    source = definition.source
    derivation = definition.derivation
    if source is None or derivation is None:
        raise Invalid("it has no aggregate, so it can only be sent ready-made")
    declared = columns_of(definition.schema) if definition.schema else ()
    if isinstance(derivation, CqubeRecipe):
        find(source)  # the pipeline's event must exist, even if the recipe reads another table
        source, derivation = cqube.translate(derivation, source, declared, lambda name: find(name).columns)
    fields = [output.name for output in (*derivation.groups, *derivation.measures)]
    names = column_names(fields)
    timezone = definition.timezone or find(source).timezone or definition.default_timezone
    plan, columns = _Planner(find(source), derivation, find, timezone).plan()

    if not declared:
        named = tuple(replace(columns[name], field=field) for name, field in zip(names, fields, strict=True))
        return Planned(plan, named, timezone)
    undeclared = columns.keys() - {column.name for column in declared}
    if undeclared:
        raise Invalid(f"it is grouped by {format_list(sorted(undeclared))}, which its record lacks")
    # A declared type is not used: it could round a figure, or be too small for a sum.
    return Planned(plan, tuple(replace(columns[column.name], field=column.field) for column in declared), timezone)


class _Planner:
    """Plans one dataset, recording the columns that it reads from each input and the columns that it outputs."""

    def __init__(self, source: Spec, derivation: Derivation, find: Callable[[str], Spec], timezone: str | None) -> None:
        self._timezone = timezone
        self._timezone_used: str | None = None
        self._derivation = derivation
        self._find = find
        self._inputs = [source, *(self._find_dimension(join) for join in derivation.joins)]
        self._columns_read: list[dict[str, Column]] = [{} for _ in self._inputs]
        self._outputs: dict[str, Column] = {}
        self._referenced: Input | None = None

    def plan(self) -> tuple[Plan, dict[str, Column]]:
        """The plan, and the dataset's columns by name."""
        derivation = self._derivation
        if len(derivation.groups) > _MAX_COLUMNS:
            raise Invalid(f"group_by can have at most {_MAX_COLUMNS} columns")
        if len(derivation.measures) > _MAX_MEASURES:
            raise Invalid(f"it can have at most {_MAX_MEASURES} measures")
        join_columns = [self._plan_join(join, index) for index, join in enumerate(derivation.joins, start=1)]
        where = self._plan_conditions(derivation.where)
        groups = tuple(self._plan_group(group) for group in derivation.groups)
        percents_last = sorted(derivation.measures, key=lambda measure: isinstance(measure, Percent))
        measures = tuple(self._plan_measure(measure) for measure in percents_last)
        source, *dimensions = (
            Input(spec.id, spec.table, tuple(read.values()))
            for spec, read in zip(self._inputs, self._columns_read, strict=True)
        )
        lookups = tuple(Lookup(dimension, using) for dimension, using in zip(dimensions, join_columns, strict=True))
        return Plan(source, lookups, where, groups, measures, self._referenced, self._timezone_used), self._outputs

    def _find_dimension(self, join: Join) -> Spec:
        spec = self._find(join.dimension)
        if spec.kind is not Kind.DIMENSION:
            raise Invalid(f"it joins the {spec}, but only a dimension can be joined")
        return spec

    def _read_column(self, given: str, before: int | None = None) -> Column:
        """Finds a column in the first input that has it, and records that it is read. `before` limits the inputs."""
        name = sql_name(given)
        inputs = self._inputs[:before]
        for spec, read in zip(inputs, self._columns_read, strict=False):
            column = _find_column(spec.columns, name)
            if column:
                return read.setdefault(name, Column(name, name, column.type))
        available = "; ".join(f"{spec} has {format_list(column.name for column in spec.columns)}" for spec in inputs)
        raise Invalid(f"there is no column '{given}' ({available})")

    def _plan_join(self, join: Join, index: int) -> tuple[Column, ...]:
        """The columns on which the input at `index` is joined to the inputs before it."""
        dimension = self._inputs[index]
        if not 0 < len(join.using) <= _MAX_COLUMNS:
            raise Invalid(f"the join to '{join.dimension}' must name the columns to join on, {_MAX_COLUMNS} at most")
        left_columns = [self._read_column(name, before=index) for name in join.using]
        matched = []
        for left in left_columns:
            right = _find_column(dimension.columns, left.name)
            if right is None:
                raise Invalid(f"the {dimension} has no column '{left.name}' to join on")
            matched.append(_with_common_type(left, right, dimension))
        return tuple(matched)

    def _plan_conditions(self, conditions: Iterable[Condition]) -> tuple[Condition, ...]:
        planned = []
        for condition in conditions:
            column = self._read_column(condition.column)
            values = tuple(_normalize_value(column, condition, value) for value in condition.values)
            if column.type is Type.TIMESTAMP and any(map(_is_local, values)):
                self._timezone_used = self._timezone or "UTC"
            planned.append(Condition(column.name, condition.operator, values))
        return tuple(planned)

    def _plan_group(self, given: Group) -> Group:
        column = self._read_column(given.column)
        if given.grain and not column.type.is_temporal:
            raise Invalid(f"the {given.grain} of '{column.name}' needs a date or a time, but it is {column.type}")
        if given.grain and column.type is Type.TIMESTAMP:
            if self._timezone is None:
                raise Invalid(
                    f"the {given.grain} of the time '{column.name}' depends on the time zone. "
                    "Give the dataset a timezone, such as Asia/Kolkata or UTC, or set CUBEMILL_TIMEZONE"
                )
            self._timezone_used = self._timezone
        group = Group(column.name, given.grain)
        self._add_output(group.name, Type.DATE if group.grain else column.type)
        return group

    def _plan_measure(self, given: Measure) -> Measure:
        match given:
            case Aggregate():
                return self._plan_aggregate(given)
            case Percent():
                return self._plan_percent(given)
            case DatasetRef():
                return self._plan_reference(given)

    def _plan_aggregate(self, given: Aggregate) -> Aggregate:
        aggregate = replace(given, name=sql_name(given.name))
        if given.column is None:
            self._add_output(aggregate.name, Type.INTEGER)
        else:
            column = self._read_column(given.column)
            self._add_output(aggregate.name, _aggregate_type(given, column))
            aggregate = replace(aggregate, column=column.name)
        return replace(aggregate, where=self._plan_conditions(given.where))

    def _plan_percent(self, given: Percent) -> Percent:
        numerator = self._numeric_output(given, given.numerator)
        denominator = self._numeric_output(given, given.denominator)
        percent = Percent(sql_name(given.name), numerator.name, denominator.name)
        self._add_output(percent.name, Type.NUMBER)
        return percent

    def _numeric_output(self, percent: Percent, given: str) -> Column:
        column = self._outputs.get(sql_name(given))
        if column is None or not column.type.is_numeric:
            numeric = format_list(name for name, output in self._outputs.items() if output.type.is_numeric)
            raise Invalid(f"'{percent.name}' is a percent of '{given}', which is not one of its figures ({numeric})")
        return column

    def _plan_reference(self, measure: DatasetRef) -> DatasetRef:
        referenced = self._find(measure.dataset)
        column = _find_column(referenced.columns, measure.column)
        if column is None or not referenced.unique_columns:
            raise Invalid(f"the {referenced} must have a group_by and the column '{measure.column}'")
        matched = []
        for group in referenced.unique_columns:
            if group.name not in self._outputs:
                raise Invalid(f"it must be grouped by '{group.name}' to take its denominator from the {referenced}")
            matched.append(_with_common_type(self._outputs[group.name], group, referenced))
        self._referenced = Input(referenced.id, referenced.table, tuple(matched))
        self._add_output(sql_name(measure.name), column.type)
        return measure

    def _add_output(self, name: str, type: Type) -> None:
        self._outputs[name] = Column(name, name, type)


def _find_column(columns: Sequence[Column], name: str) -> Column | None:
    return next((column for column in columns if column.name == name), None)


def _with_common_type(left: Column, right: Column, right_spec: Spec) -> Column:
    """The left column of a join, with the type in which the two sides are compared."""
    if left.type is right.type:
        return left
    if left.type.is_numeric and right.type.is_numeric:
        return replace(left, type=Type.NUMBER)
    raise Invalid(f"'{left.name}' is {left.type} here but {right.type} in the {right_spec}, so they cannot be matched")


def _aggregate_type(measure: Aggregate, column: Column) -> Type:
    """The type of the aggregate's result."""
    match measure.function:
        case "count" | "count_distinct":
            return Type.INTEGER
        case "sum" | "avg" if column.type.is_numeric:
            return Type.NUMBER
        case "min" | "max" if column.type.is_ordered:
            return column.type
    raise Invalid(f"'{measure.name}' takes the {measure.function} of '{column.name}', which is {column.type}")


def _is_quantity(text: str) -> bool:
    """Whether text is a number, other than a code with a leading zero such as 00731."""
    return bool(_NUMBER.fullmatch(text)) and not re.match("0[0-9]", text)


def _is_local(text: str | None) -> bool:
    """Whether text is a date, or a time with no offset: what it stands for differs from one zone to another."""
    return text is not None and span_of(text, "UTC") != span_of(text, "Etc/GMT+1")


def _normalize_value(column: Column, condition: Condition, text: str | None) -> str | None:
    """A condition's value, in a form that is sure to be parsed. One that was not would fail every load."""
    if text is None:
        return None
    match column.type:
        case Type.TEXT if condition.operator not in ("=", "!=", "in") and _is_quantity(text):
            raise Invalid(
                f"where tests '{column.name}' {condition.operator} {text}, but the column is text, "
                "in which 10 comes before 9; list the values with 'in'"
            )
        case Type.TEXT if "\0" not in text:
            return str(normalized(text))
        case Type.INTEGER | Type.NUMBER if _NUMBER.fullmatch(text):
            return text
        case Type.BOOLEAN if text in ("true", "false"):
            return text
        case Type.DATE:
            with suppress(ValueError):
                return date.fromisoformat(text).isoformat()
        case Type.TIMESTAMP:
            with suppress(ValueError, OverflowError):
                if _is_local(text):
                    return text
                return datetime.fromisoformat(text.upper()).astimezone(UTC).isoformat()
    raise Invalid(f"where compares the {column.type} column '{column.name}' with {text!r}")
