"""Parsing dates and times as people write them into ISO 8601."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

import polars as pl

from cubemill.core.errors import Choice, Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector

DAY_FIRST = "day first"
MONTH_FIRST = "month first"

_ISO_DATE = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}\z"
_ISO_TIMESTAMP = (
    r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})?\z"
)
# A timestamp that needs no change at all: it has a `T` and an offset.
_CANONICAL_TIMESTAMP = (
    r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})\z"
)
_ENDS_WITH_OFFSET = r"(?:[Zz]|[+-][0-9]{2}:[0-9]{2})\z"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.I)
_DATE_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_SEPARATOR = r"([-/.,_ ]{1,3})"
# `7/3/2024`, `March 7th, 2024`
_SEPARATED_DATE = re.compile(rf"{_DATE_PART}{_SEPARATOR}{_DATE_PART}{_SEPARATOR}{_DATE_PART}\.?", re.I | re.A)
# `20240307`, `7Mar2024`. The empty groups stand for the separators.
_COMPACT_DATE = re.compile(
    r"((?:19|20)[0-9]{2})()([01][0-9])()([0-9]{2})|([0-9]{1,2})()([a-z]{3})()([0-9]{2,4})", re.I | re.A
)
# What may follow a date: ` 14:30`, `T14:30:05.5Z`, `, at 2:30 pm GMT+05:30`
_TIME_OF_DAY = (
    r"(?i)(?:T|,? +(?:at +)?)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?"
    r" *(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-][0-9]{2})(?::?([0-9]{2}))?)?$"
)
_MIDNIGHT = r"\A00:00:00(\.0+)?\z"
_MAX_LENGTH = 80

# These two are matched against a `date_format`.
_HAS_TIME = re.compile(r"%[HIMSfpzZcXTR]|:")
_ENDS_WITH_SHORT_YEAR = re.compile(r"(.*%[dmbB][-/.,_ ]+)%y(?!.*%[dmbB])")


class DateParser:
    """Parses one column of dates or, `with_time`, of timestamps, detecting the order of day and month."""

    def __init__(self, field: str, options: ReadOptions, *, with_time: bool, order: str | None = None) -> None:
        self._field = field
        self._with_time = with_time
        self._date_format = options.date_format
        self._timezone = options.timezone
        self._detector = FormatDetector(DAY_FIRST, MONTH_FIRST, given=order)
        self._assumed_utc = False

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        """Each cell in ISO 8601, as a series and as a list. Null for a cell that cannot be parsed."""
        if self._with_time and cells.str.contains(_CANONICAL_TIMESTAMP).all():
            return cells, cells.to_list()
        iso_pattern = _ISO_TIMESTAMP if self._with_time else _ISO_DATE
        not_iso = (~cells.str.contains(iso_pattern)).arg_true()
        texts = cells
        if len(not_iso):
            texts = cells.clone().scatter(not_iso, self._to_iso(cells.gather(not_iso)))
        if self._with_time:
            texts = self._add_offsets(texts.str.replace(" ", "T", literal=True))
        return texts, texts.to_list()

    @property
    def format(self) -> str | None:
        """The order of day and month, if anything has shown it."""
        return self._detector.known

    def resolve(self) -> bool:
        """Fixes the order, and returns whether every batch was parsed in it. Raises `Ambiguous` if unsure."""
        ambiguity = self._detector.unresolved
        if ambiguity:
            raise self._ambiguous_error(ambiguity.cell, self._detector.mixed_formats_note())
        return self._detector.resolve()

    def notes(self) -> list[str]:
        """What the sender should know about how the column was read."""
        notes = []
        order = self._detector.leader
        if order in self._detector.examples:
            notes.append(f"The dates in {self._field} were read {order}.{self._detector.weak_evidence_note()}")
        if self._assumed_utc:
            notes.append(
                f"Times in {self._field} that have no offset were taken as UTC; the option timezone changes that."
            )
        return notes

    def _to_iso(self, cells: pl.Series) -> pl.Series:
        """Timestamps seldom repeat, but their dates and their times of day do, so the two are parsed apart."""
        cells = cells.set(cells.str.len_bytes() > _MAX_LENGTH, "")
        dates = cells.str.replace(_TIME_OF_DAY, "")
        iso_times = _map_distinct(cells.str.extract(_TIME_OF_DAY, 0).fill_null(" 00:00"), _iso_time)

        date_format = self._date_format
        if date_format and _HAS_TIME.search(date_format):
            whole = _map_distinct(cells, lambda cell: _iso_timestamp_by_format(cell, date_format))
            by_format = self._combine(whole.str.head(10), whole.str.slice(11))
            iso_dates = dates.set(~dates.str.contains(_ISO_DATE), None)  # these are valid under any date_format
            return by_format.fill_null(self._combine(iso_dates, iso_times))
        if date_format:
            return self._combine(_map_distinct(dates, lambda text: _iso_date_by_format(text, date_format)), iso_times)

        def in_order(order: str) -> pl.Series:
            return self._combine(_map_distinct(dates, lambda text: self._iso_date_in_order(text, order)), iso_times)

        if self._detector.certain:
            return in_order(self._detector.certain)
        return self._detector.choose(cells, {order: in_order(order) for order in (DAY_FIRST, MONTH_FIRST)})

    def _iso_date_in_order(self, text: str, order: str) -> str | None:
        """Raises `Ambiguous` for a date with a two-digit year, which needs a `date_format`."""
        parsed = _parse_date(text, order)
        if parsed:
            return parsed.isoformat()
        if _possible_formats(text, "%y"):
            raise self._ambiguous_error(text)
        return None

    def _combine(self, iso_dates: pl.Series, iso_times: pl.Series) -> pl.Series:
        """Joins dates and times. In a column of dates, a cell with any time but midnight becomes null."""
        if self._with_time:
            return iso_dates + "T" + iso_times
        is_midnight = iso_times.str.contains(_MIDNIGHT).fill_null(False)
        return iso_dates.set(~is_midnight, None)

    def _add_offsets(self, texts: pl.Series) -> pl.Series:
        """Gives each local time its UTC offset. One that a clock change skips or repeats becomes null."""
        is_local = ~texts.str.contains(_ENDS_WITH_OFFSET)
        if not is_local.any():
            return texts
        if self._timezone is None:
            self._assumed_utc = True
            return (texts + "Z").zip_with(is_local, texts)
        local = texts.str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
        zoned = local.dt.replace_time_zone(self._timezone, ambiguous="null", non_existent="null")
        return (texts + zoned.dt.to_string("%:z")).zip_with(is_local, texts)

    def _ambiguous_error(self, cell: str, remark: str = "") -> Ambiguous:
        text = re.sub(_TIME_OF_DAY, "", cell)
        formats = _possible_formats(text, "%Y") or _possible_formats(text, "%y")
        days = {pattern: f"{day.day} {day:%B %Y}" for pattern, day in formats.items()}
        return Ambiguous(
            f"{self._field} has '{cell}', which could be {' or '.join(days.values())}{remark}. "
            "Say which is meant (a date_format in the spec says so for every file)",
            code=Code.AMBIGUOUS_DATE,
            choices=[Choice(f"{text} is {day}", {"date_format": pattern}) for pattern, day in days.items()],
        )


def _map_distinct(cells: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Converts every cell, calling `convert` once for each distinct value."""
    distinct = cells.unique(maintain_order=True)
    converted = pl.Series([convert(cell) for cell in distinct.to_list()], dtype=pl.String)
    return cells.replace_strict(distinct, converted, return_dtype=pl.String)


def _iso_timestamp_by_format(cell: str, date_format: str) -> str | None:
    parsed = _parse_by_format(cell, date_format)
    if parsed is None:
        return None
    return parsed.isoformat()


def _iso_date_by_format(text: str, date_format: str) -> str | None:
    """Tries the text as it is, then without a weekday or `th`. An ISO date is valid under any format."""
    parsed = _parse_by_format(text, date_format) or _parse_by_format("".join(_split_date(text)), date_format)
    if parsed:
        return parsed.date().isoformat()
    if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        return text
    return None


def _parse_by_format(text: str, date_format: str) -> datetime | None:
    """A format whose date ends with a two-digit year also parses a year that is written in full."""
    parsed = _strptime(text, date_format)
    if parsed:
        return parsed
    short_year = _ENDS_WITH_SHORT_YEAR.match(date_format)
    if not short_year:
        return None
    return _strptime(text, short_year[1] + "%Y" + date_format[short_year.end() :])


def _strptime(text: str, pattern: str) -> datetime | None:
    if not text.isascii():
        return None
    try:
        return datetime.strptime(text, pattern)
    except ValueError:
        return None


def _split_date(text: str) -> tuple[str, ...]:
    """A date's three parts and the separators between them: `("7", "/", "3", "/", "2024")`. Empty if it is no date."""
    text = _WEEKDAY.sub("", text)
    found = _SEPARATED_DATE.fullmatch(text) or _COMPACT_DATE.fullmatch(text)
    if not found:
        return ()
    return tuple(group for group in found.groups() if group is not None)


@lru_cache(maxsize=1 << 14)
def _parse_date(text: str, order: str) -> date | None:
    """Parses a date with a four-digit year. `order` matters only if the year is last and the month is a number."""
    pieces = _split_date(text)
    if not pieces:
        return None
    first, _, second, _, third = pieces
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (order == MONTH_FIRST and not second.isalpha()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) != 4:
        return None
    try:
        return date(int(year), _month_number(month), int(day))
    except ValueError:
        return None


def _month_number(month: str) -> int:
    """The number for `3`, `Mar` or `March`. Raises `ValueError` for any other word."""
    for number, name in enumerate(_MONTHS, start=1):
        if name.startswith(month.lower()):
            return number
    return int(month)


def _possible_formats(text: str, year: str) -> dict[str, date]:
    """Each `date_format` that can parse the text, with the date that it gives. `year` is `%Y` or `%y`."""
    pieces = _split_date(text)
    if not pieces:
        return {}
    month = _month_directive(pieces[::2])
    formats = {}
    for first, second, third in (("%d", month, year), (month, "%d", year), (year, month, "%d")):
        pattern = f"{first}{pieces[1]}{second}{pieces[3]}{third}"
        parsed = _strptime("".join(pieces), pattern)
        if parsed:
            formats[pattern] = parsed.date()
    return formats


def _month_directive(parts: tuple[str, ...]) -> str:
    """The `strptime` directive for the month among a date's parts."""
    names = [part for part in parts if part.isalpha()]
    if not names:
        return "%m"
    if len(names[0]) == 3:
        return "%b"
    return "%B"


def _iso_time(text: str) -> str | None:
    """A time of day in ISO 8601, with its offset if it has one."""
    found = re.match(_TIME_OF_DAY, text)
    if not found:
        return None
    hour_text, minute, second, fraction, am_or_pm, utc, offset_hours, offset_minutes = found.groups()
    hour = int(hour_text)
    if am_or_pm:
        if not 1 <= hour <= 12:
            return None
        hour %= 12
        if am_or_pm.lower() == "p":
            hour += 12
    try:
        iso = time(hour, int(minute), int(second or 0)).isoformat()
    except ValueError:
        return None
    if fraction:
        iso += f".{fraction}"
    if utc:
        iso += "Z"
    elif offset_hours:
        iso += f"{offset_hours}:{offset_minutes or '00'}"
    return iso
