"""Placeholders in a request: `{today}`, `{now}`, `{last_run}` and `{cursor}`, as in `{today-1d:%d/%m/%Y}`."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone
from cubemill.sources.connectors.base import InvalidField

Value = datetime | date | Decimal

_PLACEHOLDER = re.compile(r"\{(today|now|last_run|cursor)([+-][^:{}]*)?(?::([^{}]+))?\}")
_SPAN = re.compile(r"([+-]?[0-9]{1,5})(s|mo|m|h|d|w|y)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MONTHS = {"mo": 1, "y": 12}
_UNITS_PER_SECOND = {"unix": 1, "unix_ms": 1000}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Placeholders:
    """The values of the placeholders in one pull."""

    now: datetime
    last_run: datetime
    cursor: Value | None = None

    @classmethod
    def current(cls, timezone: str, last_run: datetime | None) -> "Placeholders":
        zone = time_zone(timezone)
        return cls(datetime.now(zone).replace(microsecond=0), (last_run or EPOCH).astimezone(zone))

    @property
    def today(self) -> date:
        return self.now.date()

    def fill_url(self, url: str) -> str:
        """The URL with its placeholders filled in and percent-encoded."""
        return self._fill_text(url, lambda text: quote(text, safe="/:"))

    def fill(self, value: Any) -> Any:
        """A JSON value with its placeholders filled in. Until there is a cursor, members that use it are left out."""
        if isinstance(value, dict):
            return {name: self.fill(member) for name, member in value.items() if not self._lacks_cursor(member)}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if isinstance(value, str):
            return self._fill_text(value, str)
        return value

    def _lacks_cursor(self, value: object) -> bool:
        return self.cursor is None and isinstance(value, str) and "cursor" in placeholder_names(value)

    def _fill_text(self, text: str, escape: Callable[[str], str]) -> str:
        return _PLACEHOLDER.sub(lambda match: escape(self._format(*match.groups())), text)

    def _format(self, name: str, offset: str | None, pattern: str | None) -> str:
        """The text for one placeholder."""
        value: Value | None = getattr(self, name)
        if value is None:
            return ""
        if not isinstance(value, Decimal):
            return self._format_date(value, offset, pattern)
        if offset or pattern:
            raise Invalid("The cursor is a number, so {cursor} takes no offset or format")
        return f"{value:f}"

    def _format_date(self, value: date, offset: str | None, pattern: str | None) -> str:
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        if offset:
            moment = _add_offset(moment, offset)
        if pattern in _UNITS_PER_SECOND:
            zoned = moment.replace(tzinfo=moment.tzinfo or self.now.tzinfo)
            return str(int(zoned.timestamp() * _UNITS_PER_SECOND[pattern]))
        if pattern:
            return moment.strftime(pattern)
        if isinstance(value, datetime):
            return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        return moment.date().isoformat()


def check_timezone(name: str) -> None:
    """Checks a config's `timezone`, in which placeholders are given."""
    try:
        time_zone(name)
    except Invalid as error:
        raise InvalidField("timezone", str(error)) from None


def placeholder_names(value: object) -> set[str]:
    """The names of the placeholders anywhere in a JSON value. Raises ValueError if one is malformed."""
    if isinstance(value, dict):
        return placeholder_names(list(value.values()))
    if isinstance(value, list):
        return {name for item in value for name in placeholder_names(item)}
    if not isinstance(value, str):
        return set()
    matches = _PLACEHOLDER.findall(value)
    for name, offset, pattern in matches:
        if offset and not _SPAN.fullmatch(offset):
            raise ValueError(f"The offset in {{{name}{offset}}} must be a number and one of s, m, h, d, w, mo, y")
        if pattern and "%" not in pattern and pattern not in _UNITS_PER_SECOND:
            raise ValueError(f"The format in {{{name}:{pattern}}} must be unix, unix_ms, or like %d/%m/%Y")
    return {name for name, _, _ in matches}


def span_seconds(span: str) -> int | None:
    """The seconds in a span such as `15m`. None if it is not a span, or is in months or years, whose lengths vary."""
    match = _SPAN.fullmatch(span)
    if match is None or match[2] not in _SECONDS:
        return None
    return int(match[1]) * _SECONDS[match[2]]


def _add_offset(moment: datetime, offset: str) -> datetime:
    """Adds an offset such as `-1d`. If months are added and the new month is too short, gives its last day."""
    seconds = span_seconds(offset)
    if seconds is not None:
        return moment + timedelta(seconds=seconds)
    count, unit = _SPAN.findall(offset)[0]
    months = moment.year * 12 + moment.month - 1 + int(count) * _MONTHS[unit]
    year = months // 12
    month = months % 12 + 1
    _, last_day = calendar.monthrange(year, month)
    return moment.replace(year, month, min(moment.day, last_day))
