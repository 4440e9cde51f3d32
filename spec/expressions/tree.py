"""An expression as a tree in which every name is resolved and every node has a type."""

from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from cubemill.spec.columns import Type

# The text that may be cast to each type. Postgres alone would take more, and guess at 01/02/2023.
TEXT_FORMATS = {
    Type.INTEGER: "[-+]?[0-9]{1,200}",
    Type.NUMBER: "[-+]?([0-9]{1,200}[.]?[0-9]{0,200}|[.][0-9]{1,200})([eE][-+]?[0-9]{1,3})?",
    Type.DATE: "[0-9]{4}-[0-9]{2}-[0-9]{2}",
}
DATE_PARTS = ("year", "quarter", "month", "week", "day", "doy", "dow", "isodow")  # that `extract` takes from a date
QUOTIENT_PLACES = 20  # a quotient has at least this many more decimal places than its dividend


class Field(Struct, frozen=True):
    """A column of the row."""

    name: str
    type: Type


class Literal(Struct, frozen=True):
    """A constant, as text that Postgres reads as its type. None is NULL."""

    text: str | None
    type: Type


class Call(Struct, frozen=True):
    """An operator or a function. `case` has each condition followed by its result, and then the result for `else`."""

    function: str
    arguments: tuple["Expression", ...]
    type: Type


Expression: TypeAlias = Field | Literal | Call


def condition(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments, Type.BOOLEAN)


def between(value: Expression, low: Expression, high: Expression) -> Call:
    return condition("and", condition(">=", value, low), condition("<=", value, high))


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all its parts, from left to right."""
    pending = [expression]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, Call):
            pending += reversed(part.arguments)


def fields_of(expression: Expression) -> list[Field]:
    """The columns that an expression reads, each once, from left to right."""
    return list(dict.fromkeys(part for part in walk(expression) if isinstance(part, Field)))
