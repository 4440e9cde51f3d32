"""The comparisons of a `where` that is written as a mapping, checked and turned into expressions."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from cubemill.core.errors import Invalid
from cubemill.core.text import normalized
from cubemill.core.time_zones import span_of
from cubemill.spec.columns import Type
from cubemill.spec.datasets.model import Condition
from cubemill.spec.expressions import filters
from cubemill.spec.expressions.tree import Expression, Field

_NUMBER = re.compile(r"-?[0-9]{1,200}(\.[0-9]{1,200})?([eE][-+]?[0-9]{1,3})?")


def expression_of(condition: Condition, column: Field, timezone: str) -> Expression:
    if condition.values == (None,):
        return filters.null_test(column, is_null=condition.operator == "=")
    values = [_normalize_value(column, condition, value) for value in condition.values if value is not None]
    return filters.comparison(column, condition.operator, values, timezone)


def depends_on_zone(condition: Condition, column: Field) -> bool:
    return column.type is Type.TIMESTAMP and any(map(_is_local, condition.values))


def _is_quantity(text: str) -> bool:
    """Whether text is a number, other than a code with a leading zero such as 00731."""
    return bool(_NUMBER.fullmatch(text)) and not re.match("0[0-9]", text)


def _is_local(text: str | None) -> bool:
    """Whether text is a date, or a time with no offset: what it stands for differs from one zone to another."""
    return text is not None and span_of(text, "UTC") != span_of(text, "Etc/GMT+1")


def _normalize_value(column: Field, condition: Condition, text: str) -> str:
    """A condition's value, in a form that is sure to be parsed. One that was not would fail every load."""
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
