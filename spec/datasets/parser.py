"""Cubemill's spelling of a derived dataset, read into a `Derivation`."""

from collections.abc import Mapping
from typing import Any, get_args

from msgspec import Struct, field

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.spec.columns import Schema
from cubemill.spec.datasets.model import (
    Aggregate,
    Condition,
    Derivation,
    Function,
    Grain,
    Group,
    Join,
    Measure,
    Operator,
    Percent,
)
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as

KEYS = ["from", "join", "where", "group_by", "measures"]


class _Join(Struct, frozen=True, forbid_unknown_fields=True):
    dimension: str
    using: str | tuple[str, ...]


class _Document(Struct, frozen=True):
    measures: dict[str, dict[str, Any]]
    source: str | None = field(default=None, name="from")
    join: tuple[_Join, ...] = ()
    where: dict[str, Any] = {}
    group_by: tuple[str | dict[str, str], ...] = ()


def parse_derivation(document: Schema, earlier_source: str | None) -> tuple[str, Derivation]:
    stated = parse_as(document, _Document)
    source = stated.source or earlier_source
    if not source:
        raise Invalid("A dataset with measures needs 'from': the event or dataset that it is derived from")
    if not stated.measures:
        raise Invalid("measures must name at least one measure, such as {rows: {count: '*'}}")
    joins = (Join(each.dimension, (each.using,) if isinstance(each.using, str) else each.using) for each in stated.join)
    return source, Derivation(
        tuple(joins),
        _conditions(stated.where),
        tuple(map(_group, stated.group_by)),
        tuple(_measure(name, measure) for name, measure in stated.measures.items()),
    )


def _group(stated: str | dict[str, str]) -> Group:
    if isinstance(stated, str):
        return Group(stated)
    grains: tuple[Grain, ...] = get_args(Grain)
    for grain in grains:
        if stated.keys() == {grain}:
            return Group(stated[grain], grain)
    raise Invalid(f"group_by takes a column, or one of {format_list(grains)} of a column, not {format_list(stated)}")


def _measure(name: str, stated: dict[str, Any]) -> Measure:
    if stated.keys() == {"percent"}:
        return Percent(name, *parse_as(stated["percent"], tuple[str, str], within=("measures", name, "percent")))
    functions: tuple[Function, ...] = get_args(Function)
    for function in functions:
        if stated.keys() - {"where"} == {function}:
            where = _conditions(parse_as(stated.get("where", {}), dict[str, Any], within=("measures", name, "where")))
            if function == "count" and stated[function] in ("*", True, None):
                return Aggregate(name, function, None, where)
            return Aggregate(
                name, function, parse_as(stated[function], str, within=("measures", name, function)), where
            )
    raise Invalid(
        f"The measure '{name}' has {format_list(stated) or 'nothing'}; "
        f"it takes one of {format_list(functions)} (with an optional where), or percent"
    )


def _conditions(where: Mapping[str, Any]) -> tuple[Condition, ...]:
    """`{grade: 6}` is short for `{grade: {"=": 6}}`, and a list for `in`."""
    conditions = []
    for column, tests in where.items():
        if not isinstance(tests, Mapping):
            tests = {"in" if isinstance(tests, list) else "=": tests}
        if not tests:
            raise Invalid(f"where names {column} but gives it no test, such as {{'>=': 6}}")
        conditions += [condition(column, operator, value) for operator, value in tests.items()]
    return tuple(conditions)


def condition(column: str, stated_operator: str, value: object) -> Condition:
    operators: tuple[Operator, ...] = get_args(Operator)
    operator = next((each for each in operators if each == stated_operator), None)
    if operator is None:
        raise Invalid(f"The test '{stated_operator}' on {column} is unknown; use one of {format_list(operators)}")
    values = value if isinstance(value, list) else [value]
    if (operator == "in") != isinstance(value, list) or any(isinstance(each, list | dict) for each in values):
        raise Invalid(
            f"The test '{operator}' on {column} takes {'a list of values' if operator == 'in' else 'one value'}"
        )
    if None in values and operator not in ("=", "!="):
        raise Invalid(f"The test '{operator}' on {column} cannot take null; use = or !=")
    return Condition(column, operator, tuple(map(as_cell, values)))
