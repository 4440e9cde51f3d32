"""Parsing a derived dataset in Cubemill's format into a `Derivation`."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.spec.columns import Schema, as_list
from cubemill.spec.datasets.model import (
    FUNCTIONS,
    GRAINS,
    OPERATORS,
    Aggregate,
    Condition,
    Derivation,
    Function,
    Group,
    Join,
    Measure,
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
    """The name of the dataset's source, and its derivation. A new version may leave out `from`."""
    given = parse_as(document, _Document)
    source = given.source or earlier_source
    if not source:
        raise Invalid("A dataset with measures needs 'from': the event or dataset that it is derived from")
    if not given.measures:
        raise Invalid("measures must name at least one measure, such as {rows: {count: '*'}}")
    derivation = Derivation(
        joins=tuple(Join(join.dimension, tuple(as_list(join.using))) for join in given.join),
        where=_parse_where(given.where),
        groups=tuple(_parse_group(group) for group in given.group_by),
        measures=tuple(_parse_measure(name, measure) for name, measure in given.measures.items()),
    )
    return source, derivation


def _parse_group(given: str | dict[str, str]) -> Group:
    if isinstance(given, str):
        return Group(given)
    for grain in GRAINS:
        if given.keys() == {grain}:
            return Group(given[grain], grain)
    raise Invalid(f"group_by takes a column, or one of {format_list(GRAINS)} of a column, not {format_list(given)}")


def _parse_measure(name: str, given: dict[str, Any]) -> Measure:
    if given.keys() == {"percent"}:
        numerator, denominator = parse_as(given["percent"], tuple[str, str], within=("measures", name, "percent"))
        return Percent(name, numerator, denominator)
    for function in FUNCTIONS:
        if given.keys() - {"where"} == {function}:
            return _parse_aggregate(name, function, given)
    raise Invalid(
        f"The measure '{name}' has {format_list(given) or 'nothing'}; "
        f"it takes one of {format_list(FUNCTIONS)} (with an optional where), or percent"
    )


def _parse_aggregate(name: str, function: Function, given: dict[str, Any]) -> Aggregate:
    where = _parse_where(parse_as(given.get("where", {}), dict[str, Any], within=("measures", name, "where")))
    if function == "count" and given[function] in ("*", True, None):
        return Aggregate(name, function, None, where)
    column = parse_as(given[function], str, within=("measures", name, function))
    return Aggregate(name, function, column, where)


def _parse_where(where: Mapping[str, Any]) -> tuple[Condition, ...]:
    """`{grade: 6}` is short for `{grade: {"=": 6}}`, and `{grade: [6, 7]}` for `{grade: {"in": [6, 7]}}`."""
    conditions = []
    for column, tests in where.items():
        if isinstance(tests, list):
            tests = {"in": tests}
        elif not isinstance(tests, Mapping):
            tests = {"=": tests}
        if not tests:
            raise Invalid(f"where names {column} but gives it no test, such as {{'>=': 6}}")
        conditions += [parse_condition(column, operator, value) for operator, value in tests.items()]
    return tuple(conditions)


def parse_condition(column: str, operator: str, value: object) -> Condition:
    """Checks that the operator is known and that the value suits it."""
    if operator not in OPERATORS:
        raise Invalid(f"The test '{operator}' on {column} is unknown; use one of {format_list(OPERATORS)}")
    values = as_list(value)
    takes_list = operator == "in"
    if takes_list != isinstance(value, list) or any(isinstance(item, list | dict) for item in values):
        expected = "a list of values" if takes_list else "one value"
        raise Invalid(f"The test '{operator}' on {column} takes {expected}")
    if None in values and operator not in ("=", "!="):
        raise Invalid(f"The test '{operator}' on {column} cannot take null; use = or !=")
    return Condition(column, operator, tuple(map(as_cell, values)))
