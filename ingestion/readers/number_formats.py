"""What a workbook's number means under its number format: a date, a time, a percentage, a code or just a number."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from enum import Enum, auto
from functools import lru_cache

from cubemill.ingestion.readers.sheets import Cell, Kind
from cubemill.spec.columns import Type

DATE = "yyyy-mm-dd"
DURATION = "[h]:mm:ss"
PERCENT = "0%"
# Excel's files name these formats by number alone. Each is given here as a format with the same meaning.
BUILT_IN_FORMATS = {
    **dict.fromkeys([9, 10, 67, 68], PERCENT),
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), *range(34, 37), *range(50, 59), *range(71, 75), 77, 81], DATE),
    **dict.fromkeys([*range(18, 22), 32, 33, 45, 47, 75, 76, 78, 80], "h:mm:ss"),
    **dict.fromkeys([46, 79], DURATION),
}

_EXCEL_DIGITS = Context(prec=15, rounding=ROUND_HALF_UP)
_LARGEST_EXACT_FLOAT = 2**53
_MOST_DIGITS_OF_A_ROUND_FIGURE = 10
_DAYS_FROM_1900_TO_1904 = 1462
_MILLISECONDS_PER_DAY = 86_400_000
_LONGEST_DURATION_DAYS = 10_000  # a larger number in a time format is a date whose day is not shown
_CUT_OFF = "{} (a workbook keeps only 15 digits of a number; enter it as text)"

# Quoted or escaped text, padding, a colour, a condition or a locale; or else any one character.
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|standard|.', re.I | re.S)
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]")


class Meaning(Enum):
    NUMBER = auto()
    CODE = auto()  # such as `00000` or `000-000`
    PERCENT = auto()
    DATE = auto()
    TIME = auto()
    DURATION = auto()


@lru_cache(maxsize=1024)
def meaning_of(number_format: str) -> Meaning:
    tokens = [token.lower() for token in _tokens(number_format)]
    symbols = set(tokens)
    if any(_ELAPSED.fullmatch(token) for token in tokens):
        return Meaning.DURATION
    if symbols & {"d", "y"}:
        return Meaning.DATE
    if symbols & {"h", "s"}:
        return Meaning.TIME
    if "m" in symbols and not symbols & {"0", "#"}:
        return Meaning.DATE
    if "%" in symbols:
        return Meaning.PERCENT
    if tokens.count("0") > 1 and not symbols & {".", ",", "#", "?", "e"}:
        return Meaning.CODE
    return Meaning.NUMBER


def shown(stored: str, number_format: str, field_type: Type | None, *, counts_from_1904: bool) -> Cell:
    """A stored number as the cell that a field of this type is given. No format takes decimals away."""
    try:
        number = Decimal(stored)
    except InvalidOperation:
        return Cell(stored, Kind.ERROR)
    if not number.is_finite() or abs(number.adjusted()) > 400:
        return Cell(stored, Kind.ERROR)

    meaning = meaning_of(number_format)
    if meaning in (Meaning.DATE, Meaning.TIME, Meaning.DURATION):
        return _temporal(float(number), meaning, counts_from_1904)
    if meaning is Meaning.PERCENT:
        return Cell(f"{_EXCEL_DIGITS.normalize(number).scaleb(2):f}%", Kind.NUMBER)
    if counts_from_1904 and field_type and field_type.is_temporal and 10_000 <= number < 100_000:
        number += _DAYS_FROM_1900_TO_1904  # the date parser counts a bare serial from 1900
    if number.adjusted() < _EXCEL_DIGITS.prec:
        text = f"{_EXCEL_DIGITS.normalize(number):f}"
    elif _has_lost_digits(number, field_type):
        return Cell(_CUT_OFF.format(f"{number:.14E}"), Kind.ERROR)
    else:
        text = f"{number:.0f}"
    if meaning is Meaning.CODE and field_type in (Type.TEXT, None) and text.isdigit():
        return Cell(_as_code(text, number_format))
    return Cell(text, Kind.NUMBER)


def _tokens(number_format: str) -> list[str]:
    """The parts of the format for positive numbers, which ends at the first semicolon."""
    tokens: list[str] = _TOKEN.findall(number_format)
    if ";" in tokens:
        return tokens[: tokens.index(";")]
    return tokens


def _has_lost_digits(number: Decimal, field_type: Type | None) -> bool:
    """Whether a number of 16 digits or more is probably not the one that was entered, where every digit matters.

    Excel turns the digits after the 15th into zeros. A program may write them all.
    """
    _, digits, exponent = number.as_tuple()
    significant = len("".join(map(str, digits)).rstrip("0"))
    if significant > _EXCEL_DIGITS.prec and (exponent == 0 or abs(number) <= _LARGEST_EXACT_FLOAT):
        return False
    if field_type is Type.INTEGER:
        return significant > _MOST_DIGITS_OF_A_ROUND_FIGURE
    return field_type is Type.TEXT


def _as_code(digits: str, number_format: str) -> str:
    """Puts the digits in the places of the format's zeros. The first zero takes any that are left over."""
    tokens = _tokens(number_format)
    places = tokens.count("0")
    digits = digits.zfill(places)
    first_length = len(digits) - places + 1
    groups = iter([digits[:first_length], *digits[first_length:]])
    parts = []
    for token in tokens:
        if token == "0":
            parts.append(next(groups))
        elif token.startswith("\\"):
            parts.append(token[1:])
        elif not token.startswith(("[", "_", "*")):
            parts.append(token.strip('"'))
    return "".join(parts)


def _temporal(days: float, meaning: Meaning, counts_from_1904: bool) -> Cell:
    is_time = meaning is Meaning.TIME and days < _LONGEST_DURATION_DAYS
    is_below_first_day = 0 <= days < 1
    try:
        milliseconds = round(days * _MILLISECONDS_PER_DAY)
        if meaning is Meaning.DURATION or is_time or is_below_first_day:
            return Cell(_duration(milliseconds))
        moment = _epoch(days, counts_from_1904) + timedelta(milliseconds=milliseconds)
    except OverflowError:
        return Cell("########", Kind.ERROR)  # as Excel shows a date that is out of range
    text = moment.isoformat(" ", "milliseconds")
    return Cell(text.removesuffix(".000").removesuffix(" 00:00:00"))


def _epoch(days: float, counts_from_1904: bool) -> datetime:
    if counts_from_1904:
        return datetime(1904, 1, 1)
    if 0 < days < 60:  # Excel counts a 29 February 1900, which did not exist
        return datetime(1899, 12, 31)
    return datetime(1899, 12, 30)


def _duration(milliseconds: int) -> str:
    """Such as `13:30:45`, `36:00:00` or `-00:00:01.500`."""
    sign = "-" if milliseconds < 0 else ""
    seconds, fraction = divmod(abs(milliseconds), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{sign}{hours:02}:{minutes:02}:{seconds:02}.{fraction:03}".removesuffix(".000")
