"""What spreadsheets do to a cell that nobody has touched: `00731` becomes `731`, and `2025-04-06` becomes `4/6/25`."""

import calendar
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from cubemill.ingestion.parse.date_text import DAY_FIRST, MONTH_FIRST

PLAIN_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?"
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]*)?")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it
_CURRENCY = re.compile(r"[$₹€£] ?| [$₹€£]")
_DIGITS_KEPT = 15
_NARROWEST_ROUNDED = 10  # characters; a spreadsheet shows at least so many of a fraction
_LONGEST_CELL = 400

_TIME = re.compile(r"(?:\A|[T ]+)([0-9]{1,4}):([0-9]{1,2})(?::([0-9]{1,2})(?:[.,]([0-9]+))?)?\s*(?:([ap])m)?\Z", re.I)
_DATE = re.compile(r"([0-9]{1,4}|[a-z]{3,9})[-/., ]{0,2}([0-9]{1,4}|[a-z]{3,9})(?:[-/., ]{1,2}([0-9]{1,4}))?", re.I)
_NUMERIC_DATE = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")


def is_rewritten(first: str, sent: str) -> bool:
    """Whether a spreadsheet could have made `sent` of `first`. Day and month may be in either order."""
    if max(len(first), len(sent)) > _LONGEST_CELL:
        return False
    if first.lower() in ("true", "false"):
        return sent == first.upper()
    return is_same_number(first, sent) or _is_same_moment(first, sent) or has_become_date(first, sent)


def is_same_number(first: str, sent: str) -> bool:
    """Whether `sent` is the number `first` in another notation, or rounded as only a spreadsheet would round it."""
    if first.endswith("%") != sent.endswith("%"):  # a workbook stores 5% as 0.05
        return any(number / 100 in _numbers(sent) for number in _numbers(first) if first.endswith("%"))
    if _has_leading_zero(sent):  # spreadsheets only ever take these away
        return False
    return any(_is_shown_as(number, shown, sent) for number in _numbers(first) for shown in _numbers(sent))


def _has_leading_zero(text: str) -> bool:
    return re.match("0[0-9]", text) is not None


def _numbers(text: str) -> list[Decimal]:
    """The numbers that a spreadsheet may take the text for: a comma is a decimal mark in some languages."""
    text = _CURRENCY.sub("", text.removesuffix("%"))
    negative = _NEGATIVE.fullmatch(text)
    if negative:
        text = f"-{negative[1] or negative[2]}"
    spellings = [text.replace(",", ".")]
    if _THOUSANDS.fullmatch(text):
        spellings.append(text.replace(",", ""))
    return [Decimal(spelling) for spelling in spellings if _NUMBER.fullmatch(spelling)]


def _is_shown_as(number: Decimal, shown: Decimal, text: str) -> bool:
    if number == shown:
        return True
    error = abs(number - shown)
    last_place = int(shown.as_tuple().exponent)
    is_cut_short = "e" in text.lower() or (last_place < 0 and len(text) >= _NARROWEST_ROUNDED)
    if is_cut_short and error <= Decimal(1).scaleb(last_place) / 2:
        return True
    has_only_kept_digits = len("".join(map(str, shown.as_tuple().digits)).rstrip("0")) <= _DIGITS_KEPT
    return has_only_kept_digits and error < Decimal(1).scaleb(number.adjusted() + 1 - _DIGITS_KEPT)


@dataclass(frozen=True)
class NumericDate:
    """A date such as `4/6/2025` or `06-04-25`, whose meaning depends on the order of day and month."""

    text: str
    time: str  # whatever follows the date
    separator: str
    has_short_year: bool

    @classmethod
    def of(cls, cell: str) -> "NumericDate | None":
        text, space, time = cell.partition(" ")
        found = _NUMERIC_DATE.fullmatch(text)
        if not found:
            return None
        return cls(text, space + time, found[2], has_short_year=len(found[4]) == 2)

    def date_format(self, order: str) -> str:
        parts = ["%d", "%m"] if order == DAY_FIRST else ["%m", "%d"]
        return self.separator.join([*parts, "%y" if self.has_short_year else "%Y"])

    def readings(self) -> dict[str, date]:
        """The day that it means in each order that gives one."""
        first, second, year = map(int, self.text.split(self.separator))
        if self.has_short_year:
            year += 2000 if year < 69 else 1900  # as `%y` does
        readings = {}
        for order, month, day in ((DAY_FIRST, second, first), (MONTH_FIRST, first, second)):
            with suppress(ValueError):
                readings[order] = date(year, month, day)
        return readings

    def orders_that_give(self, iso: str) -> set[str]:
        """The orders in which it is this ISO date. A short year stands for any century."""
        start = 2 if self.has_short_year else 0
        return {order for order, day in self.readings().items() if day.isoformat()[start:] == iso[start:10]}


def _is_same_moment(first: str, sent: str) -> bool:
    """For dates, times of day, and both together."""
    first_date, first_time = _split_time(first)
    sent_date, sent_time = _split_time(sent)
    if first_date or sent_date:
        if not _is_same_day(first_date, sent_date):
            return False
    elif not first_time or not sent_time:
        return False
    if not first_time or not sent_time:
        return not any(first_time or sent_time)  # midnight may come or go
    padded = (*first_time, 0, 0)
    return padded[: len(sent_time)] == sent_time  # the seconds, or their fraction, may go


def _split_time(text: str) -> tuple[str, tuple[int | Decimal, ...]]:
    """What comes before a time of day, and as many as it has of hour, minute, second and fraction."""
    found = _TIME.search(text)
    if not found:
        return text, ()
    time: list[int | Decimal] = [int(part) for part in found.groups()[:3] if part]
    if found[4]:
        time.append(Decimal(f"0.{found[4]}"))
    if found[5]:
        time[0] = time[0] % 12 + (12 if found[5].lower() == "p" else 0)
    return text[: found.start()], tuple(time)


def _is_same_day(first: str, sent: str) -> bool:
    return any(
        (month, day) == (sent_month, sent_day) and (year.endswith(sent_year) or sent_year.endswith(year))
        for year, month, day in _days(first)
        for sent_year, sent_month, sent_day in _days(sent)
    )


def _days(text: str) -> list[tuple[str, int, int]]:
    """Each year, month and day that the text may mean."""
    parts = _date_parts(text)
    if len(parts) != 3:
        return []
    one, two, three = parts
    if len(one) == 4:
        return [(one, int(two), int(three))]
    if len(three) not in (2, 4):
        return []
    if text[0].isalpha():
        return [(three, int(one), int(two))]
    if re.search("[a-z]", text, re.I):
        return [(three, int(two), int(one))]
    return [(three, int(one), int(two)), (three, int(two), int(one))]


def has_become_date(first: str, sent: str) -> bool:
    """Whether a spreadsheet has made a date of two parts, as it makes `2-Jan` or `02/01/25` of `1-2`."""
    before = _date_parts(first)
    after = _date_parts(sent)
    has_month_name = re.search("[a-z]", sent, re.I) is not None
    if len(before) != 2 or not (_days(sent) or (len(after) == 2 and has_month_name)):
        return False
    return Counter(int(part) % 100 for part in before) <= Counter(int(part) % 100 for part in after)


def _date_parts(text: str) -> list[str]:
    """The two or three parts of what looks like a date, with a month's name as its number."""
    found = _DATE.fullmatch(text)
    if not found or text.isdigit() or text.isalpha():
        return []
    parts = [_month_number(part) or part for part in found.groups() if part]
    return parts if all(part.isdigit() for part in parts) else []


def _month_number(name: str) -> str | None:
    for number in range(1, 13):
        if calendar.month_name[number].lower().startswith(name.lower()):
            return str(number)
    return None
