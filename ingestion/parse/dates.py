"""Dates and times as people write them, turned into ISO 8601."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Any

import polars as pl

from cubemill.ingestion.parse.format_detection import Ambiguous, Choice, FormatDetector
from cubemill.spec.read_options import ReadOptions

DAY_FIRST, MONTH_FIRST = "day first", "month first"

_ISO_DATE = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}\z"
_ISO_TIME = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})?\z"
_AS_LANDED = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})\z"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.I)
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DAY = re.compile(rf"{_PART}([-/.,_ ]{{1,3}}){_PART}([-/.,_ ]{{1,3}}){_PART}\.?", re.I | re.A)
_RUN_TOGETHER = re.compile(
    r"((?:19|20)[0-9]{2})()([01][0-9])()([0-9]{2})|([0-9]{1,2})()([a-z]{3})()([0-9]{2,4})", re.I | re.A
)
_CLOCK = (
    r"(?i)(?:T|,? +(?:at +)?)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?"
    r" *(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-][0-9]{2})(?::?([0-9]{2}))?)?$"
)
_GIVES_TIME = re.compile(r"%[HIMSfpzZcXTR]|:")
_ENDS_WITH_SHORT_YEAR = re.compile(r"(.*%[dmbB][-/.,_ ]+)%y(?!.*%[dmbB])")
_MIDNIGHT = r"\A00:00:00(\.0+)?\z"
_LONGEST = 80


class DateParser:
    """Reads a column of dates or, `with_time`, of moments."""

    def __init__(self, field: str, options: ReadOptions, *, with_time: bool, order: str | None = None) -> None:
        self._field, self._with_time = field, with_time
        self._format, self._zone = options.date_format, options.timezone
        self._spelling = FormatDetector(DAY_FIRST, MONTH_FIRST, stated=order)
        self._assumed_utc = False

    def parse(self, cells: pl.Series) -> tuple[pl.Series, list[Any]]:
        if self._with_time and cells.str.contains(_AS_LANDED).all():
            return cells, cells.to_list()
        texts = cells
        odd = (~cells.str.contains(_ISO_TIME if self._with_time else _ISO_DATE)).arg_true()
        if len(odd):
            texts = cells.clone().scatter(odd, self._respelt(cells.gather(odd)))
        if self._with_time:
            texts = self._with_offsets(texts.str.replace(" ", "T", literal=True))
        return texts, texts.to_list()

    @property
    def format(self) -> str | None:
        return self._spelling.known

    def resolve(self) -> bool:
        if self._spelling.is_open and (doubt := self._spelling.doubt):
            raise self._unsure(doubt.cell, self._spelling.mixture())
        return self._spelling.resolve()

    def notes(self) -> list[str]:
        order, proof = self._spelling.leader, self._spelling.lone_proof()
        notes = [f"The dates in {self._field} were read {order}.{proof}"] if order in self._spelling.examples else []
        if self._assumed_utc:
            notes.append(
                f"Times in {self._field} that have no offset were taken as UTC; the option timezone changes that."
            )
        return notes

    def _respelt(self, cells: pl.Series) -> pl.Series:
        """Moments seldom repeat, but their days and their times of day do, so each is read by itself."""
        cells = cells.set(cells.str.len_bytes() > _LONGEST, "")
        written = cells.str.replace(_CLOCK, "")
        clocks = _each_distinct(cells.str.extract(_CLOCK, 0).fill_null(" 00:00"), _time)

        def reading(order: str) -> pl.Series:
            return self._joined(_each_distinct(written, lambda each: self._iso_day(each, order)), clocks)

        if self._format and _GIVES_TIME.search(self._format):
            moments = _each_distinct(cells, self._stated_moment)
            stated = self._joined(moments.str.head(10), moments.str.slice(11))
            is_iso = written.str.contains(_ISO_DATE)
            return stated.fill_null(self._joined(written.set(~is_iso, None), clocks))
        if order := self._format or self._spelling.certain:
            return reading(order)
        return self._spelling.choose(cells, {order: reading(order) for order in (DAY_FIRST, MONTH_FIRST)})

    def _stated_moment(self, cell: str) -> str | None:
        moment = _by_stated_format(cell, self._format or "")
        return moment.isoformat() if moment else None

    def _iso_day(self, written: str, order: str) -> str | None:
        """`order` is one of the two orders, or the stated `date_format`."""
        if self._format:
            if moment := _by_stated_format(written, order) or _by_stated_format("".join(_parts(written)), order):
                return moment.date().isoformat()
            return written if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", written) else None
        if (day := _day(written, order)) is None and _formats(written, short_year=True):
            raise self._unsure(written)
        return day.isoformat() if day else None

    def _joined(self, days: pl.Series, clocks: pl.Series) -> pl.Series:
        if self._with_time:
            return days + "T" + clocks
        return days.set(~clocks.str.contains(_MIDNIGHT).fill_null(False), None)

    def _with_offsets(self, texts: pl.Series) -> pl.Series:
        """A local time that a clock change skips or repeats gets no offset, and so is refused."""
        is_local = ~texts.str.contains(r"(?:[Zz]|[+-][0-9]{2}:[0-9]{2})\z")
        if not is_local.any():
            return texts
        self._assumed_utc = self._zone is None
        if self._zone is None:
            return (texts + "Z").zip_with(is_local, texts)
        local = texts.str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
        offsets = local.dt.replace_time_zone(self._zone, ambiguous="null", non_existent="null").dt.to_string("%:z")
        return (texts + offsets).zip_with(is_local, texts)

    def _unsure(self, cell: str, mixture: str = "") -> Ambiguous:
        written = re.sub(_CLOCK, "", cell)
        formats = _formats(written, short_year=False) or _formats(written, short_year=True)
        readings = " or ".join(f"{day.isoformat()} (date_format {pattern})" for pattern, day in formats.items())
        return Ambiguous(
            f"{self._field} has '{cell}', which could be {readings}{mixture}. "
            "Put the right date_format in the spec's read, or send it with the file",
            [Choice("date_format", pattern, day.isoformat()) for pattern, day in formats.items()],
        )


def _each_distinct(cells: pl.Series, read: Callable[[str], str | None]) -> pl.Series:
    distinct = cells.unique(maintain_order=True)
    readings = pl.Series([read(cell) for cell in distinct.to_list()], dtype=pl.String)
    return cells.replace_strict(distinct, readings, return_dtype=pl.String)


def _by_format(cell: str, pattern: str) -> datetime | None:
    try:
        return datetime.strptime(cell, pattern) if cell.isascii() else None
    except ValueError:
        return None


def _by_stated_format(cell: str, pattern: str) -> datetime | None:
    """A pattern that ends its date with a short year also reads a year written in full."""
    if (moment := _by_format(cell, pattern)) or not (ending := _ENDS_WITH_SHORT_YEAR.match(pattern)):
        return moment
    return _by_format(cell, f"{ending[1]}%Y{pattern[ending.end() :]}")


def _parts(written: str) -> tuple[str, ...]:
    """Three parts, and the two separators between them."""
    written = _WEEKDAY.sub("", written)
    found = _DAY.fullmatch(written) or _RUN_TOGETHER.fullmatch(written)
    return tuple(part for part in found.groups() if part is not None) if found else ()


@lru_cache(maxsize=1 << 14)
def _day(written: str, order: str) -> date | None:
    """A year in front or a month's name settles the order; only otherwise does `order` matter."""
    if not (parts := _parts(written)):
        return None
    first, second, third = parts[::2]
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (order == MONTH_FIRST and not second.isalpha()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    named = [number for number, name in enumerate(_MONTHS, start=1) if name.startswith(month.lower())]
    try:
        return date(int(year), named[0] if named else int(month), int(day)) if len(year) == 4 else None
    except ValueError:
        return None


def _formats(written: str, *, short_year: bool) -> dict[str, date]:
    """Each `date_format` that can read a date, with what it reads."""
    formats = {}
    if parts := _parts(written):
        name = next((part for part in parts[::2] if part.isalpha()), None)
        month = "%m" if name is None else "%b" if len(name) == 3 else "%B"
        year = "%y" if short_year else "%Y"
        for first, second, third in (("%d", month, year), (month, "%d", year), (year, month, "%d")):
            pattern = f"{first}{parts[1]}{second}{parts[3]}{third}"
            if moment := _by_format("".join(parts), pattern):
                formats[pattern] = moment.date()
    return formats


def _time(written: str) -> str | None:
    if not (clock := re.match(_CLOCK, written)):
        return None
    hour, minute, second, fraction, half, utc, offset_hours, offset_minutes = clock.groups()
    hours = int(hour)
    if half:
        if not 1 <= hours <= 12:
            return None
        hours = hours % 12 + (12 if half.lower() == "p" else 0)
    offset = "Z" if utc else f"{offset_hours}:{offset_minutes or '00'}" if offset_hours else ""
    with suppress(ValueError):
        return f"{time(hours, int(minute), int(second or 0))}{f'.{fraction}' if fraction else ''}{offset}"
    return None
