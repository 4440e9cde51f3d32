"""Parsing a derived dataset in Cubemill's format into a `Derivation`."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.spec.columns import Schema, Using, as_list
from cubemill.spec.datasets.model import (
    FUNCTIONS,
    GRAINS,
    OPERATORS,
    Aggregate,
    Condition,
    Derivation,
    Formula,
    Function,
    Group,
    Join,
    Measure,
    Percent,
    Where,
)
from cubemill.spec.names import format_list
from cubemill.spec.violations import parse_as

KEYS = ["from", "join", "where", "group_by", "measures", "year_starts"]
_MAX_FRACTION_PLACES = 20


class _Join(Struct, frozen=True, forbid_unknown_fields=True):
    dimension: str
    using: Using
    as_of: str | None = None
    unmatched: Literal["drop", "keep"] = "drop"


class _Filtered(Struct, frozen=True):
    where: dict[str, Any] | str = {}


class _Document(Struct, frozen=True):
    measures: dict[str, dict[str, Any]]
    source: str | tuple[str, ...] | None = field(default=None, name="from")
    join: tuple[_Join, ...] = ()
    where: dict[str, Any] | str = {}
    group_by: tuple[str | dict[str, str], ...] = ()
    year_starts: Annotated[int, Meta(ge=1, le=12)] = 1


def parse_derivation(document: Schema, earlier_sources: tuple[str, ...] = ()) -> tuple[str, Derivation]:
    """The name of the dataset's first source, and its derivation. A new version may leave out `from`."""
    given = parse_as(document, _Document)
    sources = as_list(given.source or earlier_sources)
    if not sources:
        raise Invalid("A dataset with measures needs 'from': the event or dataset that it is derived from")
    if not given.measures:
        raise Invalid("measures must name at least one measure, such as {rows: {count: '*'}}")
    derivation = Derivation(
        joins=tuple(map(_parse_join, given.join)),
        where=parse_where(given.where),
        groups=tuple(_parse_group(group) for group in given.group_by),
        measures=tuple(_parse_measure(name, measure) for name, measure in given.measures.items()),
        more_sources=tuple(sources[1:]),
        year_starts=given.year_starts,
    )
    return sources[0], derivation


def _parse_join(given: _Join) -> Join:
    if isinstance(given.using, dict):
        return Join(given.dimension, tuple(given.using), given.as_of, given.unmatched, tuple(given.using.values()))
    return Join(given.dimension, tuple(as_list(given.using)), given.as_of, given.unmatched)


def _parse_group(given: str | dict[str, str]) -> Group:
    if isinstance(given, str):
        return Group(given)
    if given.keys() == {"name", "value"}:
        return Group(given["value"], alias=given["name"])
    for grain in GRAINS:
        if given.keys() - {"name"} == {grain}:
            return Group(given[grain], grain, given.get("name"))
    raise Invalid(
        f"group_by takes a column, one of {format_list(GRAINS)} of a column, or a name and a value, "
        f"not {format_list(given)}"
    )


def _parse_measure(name: str, given: dict[str, Any]) -> Measure:
    if given.keys() == {"percent"}:
        numerator, denominator = parse_as(given["percent"], tuple[str, str], within=("measures", name, "percent"))
        return Percent(name, numerator, denominator)
    if given.keys() == {"formula"}:
        return Formula(name, parse_as(given["formula"], str, within=("measures", name, "formula")))
    for function in FUNCTIONS:
        if given.keys() - {"where"} == {function}:
            return _parse_aggregate(name, function, given)
    raise Invalid(
        f"The measure '{name}' has {format_list(given) or 'nothing'}; "
        f"it takes one of {format_list(FUNCTIONS)} (with an optional where), percent or formula"
    )


def _parse_aggregate(name: str, function: Function, given: dict[str, Any]) -> Aggregate:
    where = parse_where(parse_as(given, _Filtered, within=("measures", name)).where)
    if function == "count" and given[function] in ("*", True, None):
        return Aggregate(name, function, None, where)
    if function == "percentile":
        column, fraction = parse_as(given[function], tuple[str, Any], within=("measures", name, function))
        return Aggregate(name, function, column, where, fraction=_parse_fraction(name, fraction))
    column = parse_as(given[function], str, within=("measures", name, function))
    return Aggregate(name, function, column, where)


def _parse_fraction(name: str, given: object) -> str:
    if isinstance(given, int | float | Decimal) and not isinstance(given, bool):
        fraction = Decimal(str(given))
        if fraction.is_finite() and 0 <= fraction <= 1 and fraction == round(fraction, _MAX_FRACTION_PLACES):
            return str(fraction.normalize())
    raise Invalid(f"The percentile '{name}' takes a column and a fraction from 0 to 1, such as [score, 0.9]")


def parse_where(where: Mapping[str, Any] | str) -> Where:
    """`{grade: 6}` is short for `{grade: {"=": 6}}`, and `{grade: [6, 7]}` for `{grade: {"in": [6, 7]}}`."""
    if isinstance(where, str):
        return (where,)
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
