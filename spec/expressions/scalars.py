"""What each function gives for one row's values, none of which is NULL. Numbers are `Decimal`s, and stay exact.

A function raises `ArithmeticError` or `ValueError` where Postgres would raise an error.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import date
from decimal import Context, Decimal, Inexact, InvalidOperation, Overflow
from fractions import Fraction
from typing import Any

from cubemill.spec.columns import Type
from cubemill.spec.expressions.tree import QUOTIENT_PLACES, TEXT_FORMATS

_EXACT = Context(prec=4000, Emax=4000, Emin=-4000, traps=[Inexact, InvalidOperation, Overflow])
_MAX_TEXT_LENGTH = 1 << 24


def plain(number: Decimal) -> str:
    """A number with no exponent and no trailing zeros, so that equal numbers have the same text."""
    if not number:
        return "0"
    return f"{number.normalize(_EXACT):f}"


def from_text(type: Type, text: str) -> Decimal | date:
    text = text.strip(" ")
    if not re.fullmatch(TEXT_FORMATS[type], text):
        raise ValueError(text)
    if type is Type.DATE:
        return date.fromisoformat(text)
    return Decimal(text)


def _round(number: Decimal | Fraction, places: Decimal | int) -> Decimal:
    """Halves go away from zero."""
    units = math.floor(abs(Fraction(number)) * Fraction(10) ** int(places) + Fraction(1, 2))
    return Decimal(units if number > 0 else -units).scaleb(-places, _EXACT)


def _divide(dividend: Decimal, divisor: Decimal) -> Decimal | None:
    """The quotient, to as many places as Postgres keeps: enough for 16 digits, and no fewer than either operand has."""
    if not divisor:
        return None
    (dividend_weight, dividend_lead), (divisor_weight, divisor_lead) = _leading(dividend), _leading(divisor)
    weight = dividend_weight - divisor_weight - (dividend_lead <= divisor_lead)
    places = max(16 - 4 * weight, _places(dividend) + QUOTIENT_PLACES, _places(divisor))
    if places > 1000:
        raise Inexact
    return _round(Fraction(dividend) / Fraction(divisor), places)


def _leading(number: Decimal) -> tuple[int, int]:
    """The position and the value of a number's first digit in base 10,000, in which Postgres counts."""
    weight = number.adjusted() // 4
    return weight, int(number.copy_abs().scaleb(-4 * weight, _EXACT))


def _places(number: Decimal) -> int:
    return len(plain(number).partition(".")[2])


def _remainder(dividend: Decimal, divisor: Decimal) -> Decimal | None:
    return _EXACT.remainder(dividend, divisor) if divisor else None


def _int32(number: Decimal) -> Decimal:
    if not -(2**31) <= number < 2**31:
        raise OverflowError
    return number


def _substring(text: str, start: Decimal, length: Decimal) -> str:
    if length < 0:
        raise ValueError(length)
    first = int(start) - 1
    return text[max(first, 0) : max(first + int(length), 0)]


def _lpad(text: str, length: Decimal, fill: str) -> str:
    width = max(int(length), 0)
    missing = max(width - len(text), 0)
    return (fill * missing)[:missing] + text[:width]


def _replace(text: str, old: str, new: str) -> str:
    if not old:
        return text
    if text.count(old) * len(new) > _MAX_TEXT_LENGTH:
        raise OverflowError
    return text.replace(old, new)


def _upper(text: str) -> str:
    """Postgres maps each letter to one letter, so ß stays as it is."""
    return "".join(next(form for form in (char.upper(), char.title(), char) if len(form) == 1) for char in text)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": _EXACT.add,
    "-": _EXACT.subtract,
    "*": _EXACT.multiply,
    "/": _divide,
    "%": _remainder,
    "abs": Decimal.copy_abs,
    "int32": _int32,
    "round": _round,
    "floor": lambda number: Decimal(math.floor(number)),
    "ceil": lambda number: Decimal(math.ceil(number)),
    "lower": lambda text: "".join(char.lower()[0] for char in text),
    "upper": _upper,
    "trim": str.strip,
    "ltrim": str.lstrip,
    "rtrim": str.rstrip,
    "substring": _substring,
    "lpad": _lpad,
    "replace": _replace,
    "make_date": lambda year, month, day: date(int(year), int(month), int(day)),
}
