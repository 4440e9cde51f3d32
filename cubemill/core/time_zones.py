"""Time zones by name, and the instants that a date or a local time stands for in one."""

from datetime import date, datetime, time
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from cubemill.core.errors import Invalid


class Span(NamedTuple):
    """A stretch of time that includes both its ends, which are in ISO 8601 with their offsets."""

    first: str
    last: str


def time_zone(name: str) -> ZoneInfo:
    if name not in _zone_names():
        raise Invalid(f"timezone '{name}' is unknown; use a name such as Asia/Kolkata or UTC")
    return ZoneInfo(name)


def span_of(text: str, timezone: str) -> Span:
    """The whole day for a date, and one instant for a time. Raises `ValueError` if it is not ISO 8601.

    A date, or a time with no offset, is in `timezone`.
    """
    zone = ZoneInfo(timezone)
    try:
        day = date.fromisoformat(text)
    except ValueError:
        moment = datetime.fromisoformat(text.upper())
        instant = moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
        return Span(instant, instant)
    # Where clocks go back at midnight, the day's last hour comes twice; `fold` picks the second.
    last = datetime.combine(day, time.max, zone).replace(fold=1)
    return Span(datetime.combine(day, time.min, zone).isoformat(), last.isoformat())


@cache
def _zone_names() -> set[str]:
    """The tz database's names, which Polars knows too, without those that only this host has."""
    return available_timezones() - {"Factory", "localtime"}
