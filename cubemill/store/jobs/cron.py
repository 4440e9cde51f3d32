"""Cron expressions in Quartz's, Unix's and the minutes-first spelling, read into the times they name."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from croniter import croniter

from cubemill.core.errors import Invalid

_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_NAMES = "|".join([*_DAYS, "JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC"])
_FIELD = re.compile(rf"(?:[0-9*?,/#LW-]|{_NAMES}){{1,200}}")
_MOVING_DAY = re.compile(r"(?!L\Z)(?:L(?:-(?P<back>[12]?[0-9]|30))?|(?P<day>[12][0-9]|3[01]|[1-9])(?=W))(?P<near>W)?")
_RANGE_OF_ONE = re.compile(r"\b(\w+)-\1\b(?:/[0-9]+)?")
_LONGEST_WAIT_YEARS = 130
_LONGEST_JUMP = timedelta(hours=1)
_ALIASES = {"@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@WEEKLY": "0 0 * * 0", "@MONTHLY": "0 0 1 * *"}
_FORMS = (
    "Write Quartz cron ('0 0 19 ? * MON-FRI'), Unix cron ('0 19 * * 1-5'), "
    "minutes first with a year ('0 19 ? * MON-FRI *')"
)


class InvalidCron(Invalid):
    """A cron expression cannot be read. `problem` names no field, for callers whose field is not `scheduled_at`."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"scheduled_at {problem}, or '@arrival'")
        self.problem = problem


def time_zone(name: str) -> ZoneInfo:
    if name not in _zone_names():
        raise Invalid(f"timezone '{name}' is unknown; use a name such as Asia/Kolkata or UTC")
    return ZoneInfo(name)


@cache
def _zone_names() -> set[str]:
    """Those of the tz database, which Polars knows too, and not those that only this host has."""
    return available_timezones() - {"Factory", "localtime"}


@dataclass(frozen=True)
class Cron:
    fields: str  # as croniter reads them: minute hour day month weekday second year
    moving_day: re.Match[str] | None  # `L-2`, `LW` or `31W`, which croniter lacks or reads otherwise
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, timezone: str) -> "Cron":
        try:
            minute, hour, day, month, weekday, *rest = map(_plain, _seven_fields(text))
            if (moving_day := _MOVING_DAY.fullmatch(day)) and weekday != "*":
                raise ValueError(f"'{day}' cannot go with a weekday")
            fields = [minute, hour, "*" if moving_day else day, month, re.sub(r"([0-7])L", r"L\1", weekday), *rest]
            cron = cls(" ".join(fields), moving_day, time_zone(timezone))
            croniter(cron.fields)
        except ValueError as error:
            cause = "a field is out of range or misspelt" if type(error) is not ValueError else error
            raise InvalidCron(f"'{text}' is not a cron expression: {cause}. {_FORMS}") from None
        return cron

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """Each tick once: a time of day that a clock change repeats fires the first time round, and one
        that it skips fires as late as the clock jumped. Ticks of every hour simply carry on."""
        local = moment.astimezone(self.zone)
        every_hour = self.fields.split()[1] in ("*", "*/1", "0/1", "0-23")
        # Just after the clocks go forward, the old time is the earlier, and its ticks are still to come.
        old_time = (moment - _LONGEST_JUMP).astimezone(self.zone).replace(tzinfo=None) + _LONGEST_JUMP
        start = local if every_hour else min(old_time, local.replace(tzinfo=None))
        ticks = croniter(self.fields, start, max_years_between_matches=_LONGEST_WAIT_YEARS)
        while tick := self._next(ticks):
            instant = (tick if every_hour else tick.replace(tzinfo=self.zone, fold=0)).astimezone(UTC)
            if instant > moment:
                moment = instant
                yield instant

    def _next(self, ticks: croniter) -> datetime | None:
        for _ in range(8 * 366):  # long enough to reach a leap day
            try:
                tick: datetime = ticks.get_next(datetime)
            except ValueError:
                return None
            if self.moving_day is None or tick.day == _day_of_month(tick.date(), self.moving_day):
                return tick
            ticks.set_current(tick.replace(hour=23, minute=59, second=59, fold=1), force=True)
        return None


def _seven_fields(text: str) -> list[str]:
    text = text.strip().upper()
    fields = _ALIASES.get(text, text).split()
    if not 5 <= len(fields) <= 7:
        raise ValueError(f"it has {len(fields)} fields")
    if wrong := [field for field in fields if not _FIELD.fullmatch(field)]:
        raise ValueError(f"'{wrong[0]}' is not understood")
    if len(fields) == 5:
        return [*(field.replace("?", "*") for field in fields), "0", "*"]
    if len(fields) == 6 and _has_minutes_first(fields):
        fields.insert(0, "0")
    second, minute, hour, day, month, weekday, year = [*fields, "*"][:7]
    day, weekday = day.replace("?", "*"), weekday.replace("?", "*")
    if "*" not in (day, weekday):
        raise ValueError("it gives both a day of the month and a weekday; make one of them '?'")
    return [minute, hour, day, month, _unix_weekday(weekday), second, year]


def _has_minutes_first(fields: list[str]) -> bool:
    """Of six fields: something stands where, with seconds first, it could not."""
    return "?" in (fields[2], fields[4]) or fields[4][:3] in _DAYS or bool(re.match(r"[0-9]{4}", fields[5]))


def _plain(field: str) -> str:
    """croniter would read `9-9` as every value, and refuse `/5`."""
    return _RANGE_OF_ONE.sub(r"\1", "*" + field if field.startswith("/") else field)


def _unix_weekday(quartz: str) -> str:
    """Quartz counts Sunday as 1, and Unix as 0."""

    def renumber(number: re.Match[str]) -> str:
        if not 1 <= int(number[0]) <= 7:
            raise ValueError("weekdays run from 1 (Sunday) to 7")
        return str(int(number[0]) - 1)

    numbered = re.sub("|".join(_DAYS), lambda day: str(_DAYS.index(day[0]) + 1), quartz)
    return re.sub(r"(?<![#/0-9])[0-9]+", renumber, "7" if numbered == "L" else numbered)


def _day_of_month(within: date, rule: re.Match[str]) -> int | None:
    number = int(rule["day"] or calendar.monthrange(within.year, within.month)[1] - int(rule["back"] or 0))
    day = within + timedelta(days=number - within.day)
    if day.month != within.month:
        return None
    if rule["near"]:
        near = (day + timedelta(days=shift) for shift in (0, -1, 1, -2, 2))
        day = next(each for each in near if each.month == within.month and each.weekday() < 5)
    return day.day
