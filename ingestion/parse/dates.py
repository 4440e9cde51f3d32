"""Parsing a column of dates or times into ISO 8601."""

import re
from collections.abc import Callable
from datetime import date, datetime

import polars as pl

from cubemill.core.errors import Choice, Code
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.parse import date_text
from cubemill.ingestion.parse.cell_parser import Parsed
from cubemill.ingestion.parse.converted_dates import ConvertedDates, swap_day_and_month
from cubemill.ingestion.parse.date_text import DAY_FIRST, MONTH_FIRST, TIME_OF_DAY, WEEKDAY
from cubemill.ingestion.parse.digits import with_ascii_digits
from cubemill.ingestion.parse.format_detection import Ambiguous, FormatDetector
from cubemill.ingestion.parse.scanning import all_match

_ISO_DATE = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}\z"
_STARTS_WITH_ISO_DATE = r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}(?:\z|[Tt ])"
_ISO_TIMESTAMP = (
    r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})?\z"
)
# A timestamp that needs no change at all: it has a `T` and an offset.
_CANONICAL_TIMESTAMP = (
    r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})\z"
)
_SERIAL = r"\A[1-9][0-9]{4}(?:[.,][0-9]+)?\z"
_ENDS_WITH_OFFSET = r"(?:[Zz]|[+-][0-9]{2}:[0-9]{2})\z"
_MIDNIGHT = r"\A00:00:00(\.0+)?\z"
_MAX_LENGTH = 80

# These two are matched against a `date_format`.
_HAS_TIME = re.compile(r"%[HIMSfpzZcXTR]|:")
_ONLY_DIGITS = re.compile(r"(?:%[a-zA-Z])+")

_REPEATED = "came twice, as the clocks went back that night; add its offset from UTC, such as +01:00"
_SKIPPED = "never came, as the clocks went forward that night"
_UNKNOWN_ZONE = "names a zone that does not fit the file's timezone; write its offset from UTC, such as +05:30"


class DateParser:
    """Parses one column of dates or, `with_time`, of timestamps, detecting the order of day and month."""

    def __init__(self, field: str, options: ReadOptions, *, with_time: bool, order: str | None = None) -> None:
        self._field = field
        self._with_time = with_time
        self._date_format = options.date_format
        self._timezone = options.timezone
        self._mixed_dates = options.mixed_dates
        self._stated_order = date_text.order_of(options.date_format or "")
        self.detector = FormatDetector(DAY_FIRST, MONTH_FIRST, given=self._stated_order or order)
        self._converted = ConvertedDates()
        self._assumed_utc = False

    def parse(self, cells: pl.Series) -> Parsed:
        canonical_pattern = _CANONICAL_TIMESTAMP if self._with_time else _ISO_DATE
        if self._mixed_dates != "swap" and all_match(cells, canonical_pattern):
            self._converted.add(cells)
            return Parsed(cells, cells.to_list())

        iso_pattern = _ISO_TIMESTAMP if self._with_time else _ISO_DATE
        if not cells.str.contains(iso_pattern).all():
            cells = self._with_serials_as_iso(with_ascii_digits(cells))
        self._converted.add(cells.filter(cells.str.contains(_STARTS_WITH_ISO_DATE)))
        if self._mixed_dates == "swap":
            cells = swap_day_and_month(cells)

        not_iso = (~cells.str.contains(iso_pattern)).arg_true()
        if len(not_iso):
            cells = cells.clone().scatter(not_iso, self._to_iso(cells.gather(not_iso)))
        if self._with_time:
            return self._with_offsets(cells.str.replace(" ", "T", literal=True))
        return Parsed(cells, cells.to_list())

    @property
    def format(self) -> str | None:
        """The order of day and month, if anything has shown it."""
        return self.detector.known

    def resolve(self) -> bool:
        """Fixes the order, and returns whether every batch was parsed in it. Raises `Ambiguous` if unsure."""
        ambiguity = self.detector.unresolved
        if ambiguity:
            raise self._ambiguous_error(ambiguity.cell)
        if self._mixed_dates not in ("keep", "swap"):
            if self._mixed_dates != "reject":
                self._check_stated_order()
            self._converted.check(self._field, self.detector)
        return self.detector.resolve()

    def notes(self) -> list[str]:
        """What the sender should know about how the column was read."""
        notes = []
        order = self.detector.leader
        if order in self.detector.examples and not self._date_format:
            notes.append(f"The dates in {self._field} were read {order}.{self.detector.weak_evidence_note()}")
        if self._assumed_utc:
            notes.append(
                f"Times in {self._field} with no offset were taken as UTC; the reading option timezone changes that."
            )
        return notes

    def _with_serials_as_iso(self, cells: pl.Series) -> pl.Series:
        """Under a format such as `%d%m%y`, five digits are a date that has lost its first zero, and no serial."""
        serials = cells.str.contains(_SERIAL).arg_true()
        if serials.is_empty() or _ONLY_DIGITS.fullmatch(self._date_format or ""):
            return cells
        written = cells.gather(serials)
        moments = _map_distinct(written, lambda text: _iso(date_text.parse_serial(text)))
        return cells.clone().scatter(serials, moments.fill_null(written))

    def _to_iso(self, cells: pl.Series) -> pl.Series:
        """Timestamps seldom repeat, but their dates and their times of day do, so the two are parsed apart."""
        cells = cells.set(cells.str.len_bytes() > _MAX_LENGTH, "")
        without_weekday = cells.str.replace(WEEKDAY, "")
        dates = without_weekday.str.replace(TIME_OF_DAY, "")
        iso_times = _map_distinct(without_weekday.str.extract(TIME_OF_DAY, 0).fill_null(" 00:00"), date_text.iso_time)

        def in_order(order: str) -> pl.Series:
            texts = self._combine(_map_distinct(dates, lambda text: self._iso_date(text, order)), iso_times)
            if not self._date_format:
                return texts
            # The format may have a weekday or a time of its own, so whole cells are tried too.
            pattern = date_text.in_order(self._date_format, order)
            whole_cells = cells.set(dates.str.contains(_ISO_DATE), "")  # ISO is valid under any format
            if not _HAS_TIME.search(pattern):
                whole_cells = whole_cells.set(texts.is_not_null(), "")
            whole = _map_distinct(whole_cells, lambda cell: _iso(date_text.parse_by_format(cell, pattern)))
            return self._combine(whole.str.head(10), whole.str.slice(11)).fill_null(texts)

        if self.detector.certain and not self._stated_order:
            return in_order(self.detector.certain)
        return self.detector.choose(cells, {order: in_order(order) for order in (DAY_FIRST, MONTH_FIRST)})

    def _iso_date(self, text: str, order: str) -> str | None:
        """Raises `Ambiguous` for a date with a two-digit year, which needs a `date_format`."""
        if self._date_format:
            return self._iso_date_by_format(text, date_text.in_order(self._date_format, order), order)
        parsed = date_text.parse_date(text, order)
        if parsed is None and date_text.possible_formats(text, "%y"):
            raise self._ambiguous_error(text)
        return _iso(parsed)

    def _iso_date_by_format(self, text: str, pattern: str, order: str) -> str | None:
        """A format that gives the order of day and month also admits any date that this order can read."""
        if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return text
        parsed = date_text.parse_by_format(text, pattern)
        if parsed:
            return parsed.date().isoformat()
        if self._stated_order:
            return _iso(date_text.parse_date(text, order))
        return None

    def _combine(self, iso_dates: pl.Series, iso_times: pl.Series) -> pl.Series:
        """Joins dates and times. In a column of dates, a cell with any time but midnight becomes null."""
        if self._with_time:
            return iso_dates + "T" + iso_times
        is_midnight = iso_times.str.contains(_MIDNIGHT).fill_null(False)
        return iso_dates.set(~is_midnight, None)

    def _with_offsets(self, texts: pl.Series) -> Parsed:
        """Gives each local time its UTC offset. One that a clock change skips or repeats becomes null."""
        reasons = {}
        names_zone = texts.str.ends_with("]").fill_null(False)
        if names_zone.any():
            zoned = _map_distinct(
                texts.filter(names_zone), lambda text: date_text.with_abbreviated_zone(text, self._timezone)
            )
            texts = texts.clone().scatter(names_zone.arg_true(), zoned)
            reasons[_UNKNOWN_ZONE] = names_zone & texts.is_null()

        is_local = ~texts.str.contains(_ENDS_WITH_OFFSET).fill_null(True)
        if is_local.any() and self._timezone is None:
            self._assumed_utc = True
            texts = (texts + "Z").zip_with(is_local, texts)
        elif is_local.any():
            local = texts.str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
            zoned = local.dt.replace_time_zone(self._timezone, ambiguous="null", non_existent="null")
            has_no_instant = is_local & local.is_not_null() & zoned.is_null()
            if has_no_instant.any():
                earliest = local.dt.replace_time_zone(self._timezone, ambiguous="earliest", non_existent="null")
                reasons[_REPEATED] = has_no_instant & earliest.is_not_null()
                reasons[_SKIPPED] = has_no_instant & earliest.is_null()
            texts = (texts + zoned.dt.to_string("%:z")).zip_with(is_local, texts)
        return Parsed(texts, texts.to_list(), reasons)

    def _check_stated_order(self) -> None:
        """A cell that only the other order can read casts doubt on every cell that both can."""
        stated = self._stated_order
        other = MONTH_FIRST if stated == DAY_FIRST else DAY_FIRST
        examples = self.detector.examples
        if not (stated and self._date_format and other in examples):
            return
        choices = []
        for order in (stated, other) if stated in examples else (other, stated):
            options = {"date_format": date_text.in_order(self._date_format, order)}
            label = f"The dates are {order}"
            misfits = [cell for name, cell in examples.items() if name != order]
            if misfits:
                options["mixed_dates"] = "reject"
                label += f": reject rows such as {misfits[0]}"
            choices.append(Choice(label, options))
        raise Ambiguous(
            f"The dates should be {stated}, but {self._field} has '{examples[other]}', which can only be {other}. "
            "Say which is meant",
            code=Code.MIXED_DATES,
            choices=choices,
        )

    def _ambiguous_error(self, cell: str) -> Ambiguous:
        formats = date_text.possible_formats(cell, "%Y") or date_text.possible_formats(cell, "%y")
        days = {pattern: date_text.in_words(day) for pattern, day in formats.items()}
        remark = self.detector.mixed_formats_note()
        also = {"mixed_dates": "reject"} if remark else {}  # or the answer would be questioned in its turn
        text = date_text.date_part(cell)
        return Ambiguous(
            f"{self._field} has '{cell}', which could be {' or '.join(days.values())}{remark}. Say which is meant "
            "(a date_format in the spec says so for every file)",
            code=Code.AMBIGUOUS_DATE,
            choices=[Choice(f"{text} is {day}", {"date_format": pattern, **also}) for pattern, day in days.items()],
        )


def _map_distinct(cells: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Converts every cell, calling `convert` once for each distinct value."""
    distinct = cells.unique(maintain_order=True)
    converted = pl.Series([convert(cell) for cell in distinct.to_list()], dtype=pl.String)
    return cells.replace_strict(distinct, converted, return_dtype=pl.String)


def _iso(moment: date | datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.isoformat()
