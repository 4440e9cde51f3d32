"""Parsing cron expressions, in Quartz, Unix or minutes-first syntax, and finding the times that they name."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone

_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_NAMES = "|".join([*_DAYS, "JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC"])
_FIELD = re.compile(rf"(?:[0-9*?,/#LW-]|{_NAMES}){{1,200}}")
_MOVING_DAY = re.compile(r"(?!L\Z)(?:L(?:-(?P<back>[12]?[0-9]|30))?|(?P<day>[12][0-9]|3[01]|[1-9])(?=W))(?P<near>W)?")
_RANGE_OF_ONE = re.compile(r"\b(\w+)-\1\b(?:/[0-9]+)?")
_MAX_YEARS_BETWEEN_TICKS = 130
_MAX_CLOCK_CHANGE = timedelta(hours=1)
_ALIASES = {"@HOURLY": "0 * * * *", "@DAILY": "0 0 * * *", "@WEEKLY": "0 0 * * 0", "@MONTHLY": "0 0 1 * *"}
_SYNTAX_HINT = (
    "Write Quartz cron ('0 0 19 ? * MON-FRI'), Unix cron ('0 19 * * 1-5'), "
    "minutes first with a year ('0 19 ? * MON-FRI *')"
)


class InvalidCron(Invalid):
    """A cron expression cannot be read. `problem` names no field, for callers whose field is not `scheduled_at`."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"scheduled_at {problem}, or '@arrival'")
        self.problem = problem


@dataclass(frozen=True)
class Cron:
    """A parsed cron expression in its time zone."""

    fields: str  # as croniter reads them: minute hour day month weekday second year
    moving_day: re.Match[str] | None  # `L-2`, `LW` or `31W`, which croniter lacks or reads otherwise
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str, timezone: str) -> "Cron":
        try:
            return cls._parse(text, timezone)
        except CroniterError:
            cause = "a field is out of range or misspelt"
        except ValueError as error:
            cause = str(error)
        raise InvalidCron(f"'{text}' is not a cron expression: {cause}. {_SYNTAX_HINT}")

    @classmethod
    def _parse(cls, text: str, timezone: str) -> "Cron":
        minute, hour, day, month, weekday, second, year = map(_for_croniter, _seven_fields(text))
        moving_day = _MOVING_DAY.fullmatch(day)
        if moving_day:
            if weekday != "*":
                raise ValueError(f"'{day}' cannot go with a weekday")
            day = "*"  # `_next` picks the day
        weekday = re.sub(r"([0-7])L", r"L\1", weekday)
        cron = cls(" ".join([minute, hour, day, month, weekday, second, year]), moving_day, time_zone(timezone))
        croniter(cron.fields)  # validates them
        return cron

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """The ticks after `moment`, in UTC, each once.

        A time of day that a clock change repeats fires the first time round, and one that it skips fires
        as late as the clock jumped. An expression for every hour simply carries on.
        """
        start = moment.astimezone(self.zone)
        every_hour = self.fields.split()[1] in ("*", "*/1", "0/1", "0-23")
        if not every_hour:
            # Just after the clocks go forward, the old time is the earlier, and its ticks are still to come.
            old_time = (moment - _MAX_CLOCK_CHANGE).astimezone(self.zone).replace(tzinfo=None) + _MAX_CLOCK_CHANGE
            start = min(old_time, start.replace(tzinfo=None))
        ticks = croniter(self.fields, start, max_years_between_matches=_MAX_YEARS_BETWEEN_TICKS)
        while True:
            tick = self._next(ticks)
            if tick is None:
                return
            if not every_hour:
                tick = tick.replace(tzinfo=self.zone, fold=0)
            instant = tick.astimezone(UTC)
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
    """An expression in any syntax, as croniter's seven fields."""
    text = text.strip().upper()
    fields = _ALIASES.get(text, text).split()
    if not 5 <= len(fields) <= 7:
        raise ValueError(f"it has {len(fields)} fields")
    for field in fields:
        if not _FIELD.fullmatch(field):
            raise ValueError(f"'{field}' is not understood")
    if len(fields) == 5:
        return [*(field.replace("?", "*") for field in fields), "0", "*"]
    if len(fields) == 6 and _has_minutes_first(fields):
        fields.insert(0, "0")
    second, minute, hour, day, month, weekday, year = [*fields, "*"][:7]
    day = day.replace("?", "*")
    weekday = weekday.replace("?", "*")
    if "*" not in (day, weekday):
        raise ValueError("it gives both a day of the month and a weekday; make one of them '?'")
    return [minute, hour, day, month, _unix_weekday(weekday), second, year]


def _has_minutes_first(fields: list[str]) -> bool:
    """Whether six fields begin with the minute: a `?`, weekday or year stands where Quartz would not allow it."""
    return "?" in (fields[2], fields[4]) or fields[4][:3] in _DAYS or bool(re.match(r"[0-9]{4}", fields[5]))


def _for_croniter(field: str) -> str:
    """Rewrites `9-9`, which croniter would read as every value, and `/5`, which it would refuse."""
    if field.startswith("/"):
        field = "*" + field
    return _RANGE_OF_ONE.sub(r"\1", field)


def _unix_weekday(quartz: str) -> str:
    """Renumbers a weekday field: Quartz counts Sunday as 1, and Unix as 0."""

    def renumber(number: re.Match[str]) -> str:
        if not 1 <= int(number[0]) <= 7:
            raise ValueError("weekdays run from 1 (Sunday) to 7")
        return str(int(number[0]) - 1)

    numbered = re.sub("|".join(_DAYS), lambda day: str(_DAYS.index(day[0]) + 1), quartz)
    if numbered == "L":  # alone, it is the last day of the week
        numbered = "7"
    return re.sub(r"(?<![#/0-9])[0-9]+", renumber, numbered)


def _day_of_month(within: date, rule: re.Match[str]) -> int | None:
    """The day that a rule such as `L-2` or `15W` names in the month of `within`, if that month has it."""
    if rule["day"]:
        number = int(rule["day"])
    else:
        _, last_day = calendar.monthrange(within.year, within.month)
        number = last_day - int(rule["back"] or 0)
    day = within + timedelta(days=number - within.day)
    if day.month != within.month:
        return None
    if rule["near"]:
        nearest_first = (day + timedelta(days=shift) for shift in (0, -1, 1, -2, 2))
        day = next(near for near in nearest_first if near.month == within.month and near.weekday() < 5)
    return day.day
