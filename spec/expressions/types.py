"""The types that each function takes and gives, and how a literal takes on the type that its place needs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

from cubemill.core.time_zones import span_of
from cubemill.spec.columns import Type
from cubemill.spec.expressions.scalars import plain
from cubemill.spec.expressions.tree import TEXT_FORMATS, Call, Expression, Literal

_INTEGER, _NUMBER, _TEXT, _DATE, _BOOLEAN = Type.INTEGER, Type.NUMBER, Type.TEXT, Type.DATE, Type.BOOLEAN
_ARITHMETIC = [(_INTEGER, _INTEGER, _INTEGER), (_NUMBER, _NUMBER, _NUMBER)]
_SIGN = [(_INTEGER, _INTEGER), (_NUMBER, _NUMBER)]

# For each function, the types of its arguments and then that of its result. The first that fits is used.
_SIGNATURES: dict[str, Sequence[tuple[Type, ...]]] = {
    "+": [*_ARITHMETIC, (_DATE, _INTEGER, _DATE), (_INTEGER, _DATE, _DATE)],
    "-": [*_ARITHMETIC, (_DATE, _DATE, _INTEGER), (_DATE, _INTEGER, _DATE)],
    "*": _ARITHMETIC,
    "%": _ARITHMETIC,
    "/": [(_NUMBER, _NUMBER, _NUMBER)],
    "abs": _SIGN,
    "round": [(_NUMBER, _INTEGER, _NUMBER)],
    "floor": [(_NUMBER, _INTEGER)],
    "ceil": [(_NUMBER, _INTEGER)],
    "and": [(_BOOLEAN, _BOOLEAN, _BOOLEAN)],
    "or": [(_BOOLEAN, _BOOLEAN, _BOOLEAN)],
    "not": [(_BOOLEAN, _BOOLEAN)],
    "like": [(_TEXT, _TEXT, _BOOLEAN)],
    "||": [(_TEXT, _TEXT, _TEXT)],
    "lower": [(_TEXT, _TEXT)],
    "upper": [(_TEXT, _TEXT)],
    "trim": [(_TEXT, _TEXT, _TEXT)],
    "ltrim": [(_TEXT, _TEXT, _TEXT)],
    "rtrim": [(_TEXT, _TEXT, _TEXT)],
    "length": [(_TEXT, _INTEGER)],
    "substring": [(_TEXT, _INTEGER, _INTEGER, _TEXT)],
    "lpad": [(_TEXT, _INTEGER, _TEXT, _TEXT)],
    "replace": [(_TEXT, _TEXT, _TEXT, _TEXT)],
    "make_date": [(_INTEGER, _INTEGER, _INTEGER, _DATE)],
}
_WORDS = {
    Type.INTEGER: "an integer",
    Type.NUMBER: "a number",
    Type.BOOLEAN: "a condition",
    Type.TEXT: "text",
    Type.DATE: "a date",
    Type.TIMESTAMP: "a time",
    Type.JSON: "JSON",
}


class WrongType(Exception):
    """Its message says what does not fit. The parser adds the place."""


def describe(type: Type) -> str:
    return _WORDS[type]


def typed_call(function: str, *arguments: Expression) -> Call:
    """A call of a function that has fixed signatures."""
    for *wanted, result in _SIGNATURES[function]:
        with suppress(WrongType):
            converted = tuple(as_type(argument, type) for argument, type in zip(arguments, wanted, strict=True))
            return _with_int32_arguments(_with_date_arithmetic(Call(function, converted, result)))
    given = " and ".join(describe(argument.type) for argument in arguments)
    raise WrongType(f"{function} cannot take {given}")


def as_type(expression: Expression, type: Type, timezone: str = "UTC") -> Expression:
    """The expression, where a value of this type is wanted. NULL and quoted text take on any type, as in Postgres."""
    if expression.type is type or (expression.type, type) == (Type.INTEGER, Type.NUMBER):
        return expression
    if not (isinstance(expression, Literal) and expression.type is Type.TEXT):
        raise WrongType(f"this is {describe(expression.type)}, where {describe(type)} is needed")
    if expression.text is None:
        return Literal(None, type)
    try:
        return Literal(_read_as(expression.text, type, timezone), type)
    except (ValueError, OverflowError):
        raise WrongType(f"'{expression.text[:40]}' is not {describe(type)}") from None


def unify(expressions: Sequence[Expression], timezone: str) -> tuple[tuple[Expression, ...], Type]:
    """Values that are compared, or that stand in for each other, and the one type that they have."""
    types = [part.type for part in expressions if not (isinstance(part, Literal) and part.type is Type.TEXT)]
    common = types[0] if types else Type.TEXT
    if common is Type.INTEGER and Type.NUMBER in types:
        common = Type.NUMBER
    if common is Type.JSON:
        raise WrongType("JSON can only be tested with is null")
    for type in types:
        if not type.is_comparable_with(common):
            raise WrongType(f"{describe(common)} and {describe(type)} do not go together")
    return tuple(as_type(part, common, timezone) for part in expressions), common


def _with_date_arithmetic(call: Call) -> Call:
    """Gives `+` and `-` on dates their own functions, so that each function has one meaning."""
    if call.function not in ("+", "-"):
        return call
    left, right = call.arguments
    if left.type is right.type is Type.DATE:
        return Call("days_between", (left, right), call.type)
    if right.type is Type.DATE:
        return Call("add_days", (right, left), call.type)
    if left.type is not Type.DATE:
        return call
    if call.function == "-":
        right = typed_call("-", Literal("0", Type.INTEGER), right)
    return Call("add_days", (left, right), call.type)


def _with_int32_arguments(call: Call) -> Call:
    """Postgres takes only 32 bits for a position in text, a part of a date or a count of days."""
    if call.function not in ("substring", "make_date", "add_days"):
        return call
    arguments = (Call("int32", (part,), part.type) if part.type is Type.INTEGER else part for part in call.arguments)
    return Call(call.function, tuple(arguments), call.type)


def _read_as(text: str, type: Type, timezone: str) -> str:
    if type is Type.TIMESTAMP:
        return datetime.fromisoformat(span_of(text, timezone).first).astimezone(UTC).isoformat()
    if type is Type.BOOLEAN and text in ("true", "false"):
        return text
    if type not in TEXT_FORMATS or not re.fullmatch(TEXT_FORMATS[type], text):
        raise ValueError(text)
    if type is Type.DATE:
        return date.fromisoformat(text).isoformat()
    return plain(Decimal(text))
