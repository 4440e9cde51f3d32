"""Reading one date or one time of day, as people write them."""

import re
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

DAY_FIRST = "day first"
MONTH_FIRST = "month first"

WEEKDAY = r"(?i)\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
# What may follow a date: ` 14:30`, ` 14.30.00`, `T14:30:05.5Z`, `, at 2:30 pm GMT+5:30`, ` 14:30 IST`
TIME_OF_DAY = (
    r"(?i)(?:T|,? +(?:at +)?)([0-9]{1,2})[:.]([0-9]{2})(?:[:.]([0-9]{2})(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?"
    r" *(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-])([0-9]{1,2}?)(?::?([0-9]{2}))?|([a-z]{3,5}))?$"
)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DATE_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_SEPARATOR = r"([-/.,_ ]{1,3})"
# `7/3/2024`, `March 7th, 2024`
_SEPARATED_DATE = re.compile(rf"{_DATE_PART}{_SEPARATOR}{_DATE_PART}{_SEPARATOR}{_DATE_PART}\.?", re.I | re.A)
# `20240307`, `7Mar2024`. The empty groups stand for the separators.
_COMPACT_DATE = re.compile(
    r"((?:19|20)[0-9]{2})()([01][0-9])()([0-9]{2})|([0-9]{1,2})()([a-z]{3})()([0-9]{2,4})", re.I | re.A
)
_SERIAL_ZERO = datetime(1899, 12, 30)
_YEARS_BACK = 80
_YEARS_AHEAD = 20

# These are matched against a `date_format`.
_ENDS_WITH_SHORT_YEAR = re.compile(r"(.*%[dmbB][-/.,_ ]+)%y(?!.*%[dmbB])")
_DAY_AND_MONTH_BEFORE_YEAR = re.compile(r"%([dm])[-/.,_ ]*%[dm][-/.,_ ]*%[yY]")


@lru_cache(maxsize=1 << 14)
def parse_date(text: str, order: str) -> date | None:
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


def parse_by_format(text: str, date_format: str) -> datetime | None:
    """Parses by a `strptime` pattern, though the text may have other separators, or a year in full for a final `%y`."""
    patterns = [date_format]
    short_year = _ENDS_WITH_SHORT_YEAR.match(date_format)
    if short_year:
        patterns.append(short_year[1] + "%Y" + date_format[short_year.end() :])
    plain_text = re.sub(_SEPARATOR, "/", "".join(_split_date(text)) or text)
    for pattern in patterns:
        parsed = _strptime(text, pattern) or _strptime(plain_text, re.sub(_SEPARATOR, "/", pattern))
        if parsed:
            return parsed
    return None


def parse_serial(text: str) -> datetime | None:
    """The moment for a spreadsheet's count of days, such as `45358.5`. A number far from today is no date."""
    seconds = round(float(text.replace(",", ".")) * 86_400)
    moment = _SERIAL_ZERO + timedelta(seconds=seconds)
    if moment.year != _nearest_year(moment.year):
        return None
    return moment


def order_of(date_format: str) -> str | None:
    """The order of day and month in a pattern such as `%d/%m/%Y`. None if they could not be taken for each other."""
    found = _DAY_AND_MONTH_BEFORE_YEAR.search(date_format)
    if not found:
        return None
    return DAY_FIRST if found[1] == "d" else MONTH_FIRST


def in_order(date_format: str, order: str) -> str:
    """The pattern, with its day and month exchanged if they are not in this order."""
    if order_of(date_format) in (None, order):
        return date_format
    return re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", date_format)


def possible_formats(cell: str, year: str) -> dict[str, date]:
    """Each `date_format` that can parse the cell's date, with the date that it gives. `year` is `%Y` or `%y`."""
    pieces = _split_date(date_part(cell))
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


def date_part(cell: str) -> str:
    """The cell without its weekday and its time of day."""
    return re.sub(TIME_OF_DAY, "", re.sub(WEEKDAY, "", cell))


def in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def iso_time(text: str) -> str | None:
    """A time of day in ISO 8601, with its offset if it has one. A zone's abbreviation follows as `[IST]`."""
    found = re.match(TIME_OF_DAY, text)
    if not found:
        return None
    hour_text, minute, second, fraction, am_or_pm, utc, sign, offset_hours, offset_minutes, zone = found.groups()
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
    elif sign:
        iso += f"{sign}{offset_hours:0>2}:{offset_minutes or '00'}"
    elif zone:
        iso += f"[{zone.upper()}]"
    return iso


def with_abbreviated_zone(text: str, timezone: str | None) -> str | None:
    """Turns `2024-03-07T14:30:00[IST]` into a time with an offset, if the timezone has that abbreviation then."""
    if timezone is None:
        return None
    local, _, abbreviation = text.removesuffix("]").partition("[")
    try:
        moment = datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(timezone))
    except ValueError:
        return None
    for candidate in (moment, moment.replace(fold=1)):  # they differ in the hour that a clock change repeats
        if candidate.tzname() == abbreviation:
            return local + candidate.isoformat(timespec="seconds")[19:]
    return None


def _strptime(text: str, pattern: str) -> datetime | None:
    if not text.isascii():
        return None
    try:
        parsed = datetime.strptime(text, pattern)
        if "%y" in pattern:
            return parsed.replace(year=_nearest_year(parsed.year))
    except ValueError:
        return None
    return parsed


def _nearest_year(year: int) -> int:
    """The year with the same last two digits that lies within 80 years back and 20 ahead."""
    latest = date.today().year + _YEARS_AHEAD
    return latest - (latest - year) % (_YEARS_BACK + _YEARS_AHEAD)


def _split_date(text: str) -> tuple[str, ...]:
    """A date's three parts and the separators between them: `("7", "/", "3", "/", "2024")`. Empty if it is no date."""
    found = _SEPARATED_DATE.fullmatch(text) or _COMPACT_DATE.fullmatch(text)
    if not found:
        return ()
    return tuple(group for group in found.groups() if group is not None)


def _month_number(month: str) -> int:
    """The number for `3`, `Mar` or `March`. Raises `ValueError` for any other word."""
    for number, name in enumerate(_MONTHS, start=1):
        if name.startswith(month.lower()):
            return number
    return int(month)


def _month_directive(parts: tuple[str, ...]) -> str:
    """The `strptime` directive for the month among a date's parts."""
    names = [part for part in parts if part.isalpha()]
    if not names:
        return "%m"
    if len(names[0]) == 3:
        return "%b"
    return "%B"
