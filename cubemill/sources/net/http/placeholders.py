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
from cubemill.store.jobs.cron import time_zone

Value = datetime | date | Decimal

_PLACEHOLDER = re.compile(r"\{(today|now|last_run|cursor)([+-][^:{}]*)?(?::([^{}]+))?\}")
_SPAN = re.compile(r"([+-]?[0-9]{1,5})(s|mo|m|h|d|w|y)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MONTHS = {"mo": 1, "y": 12}
_PER_SECOND = {"unix": 1, "unix_ms": 1000}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Placeholders:
    now: datetime
    last_run: datetime
    cursor: Value | None = None

    @classmethod
    def at_present(cls, timezone: str, last_run: datetime | None) -> "Placeholders":
        zone = time_zone(timezone)
        return cls(datetime.now(zone).replace(microsecond=0), (last_run or EPOCH).astimezone(zone))

    def in_url(self, url: str) -> str:
        return self._filled(url, lambda text: quote(text, safe="/:"))

    def within(self, value: Any) -> Any:
        """A JSON value with its text filled in. Until there is a cursor, members that name it are left out."""
        if isinstance(value, dict):
            return {name: self.within(each) for name, each in value.items() if not self._is_wanting(each)}
        if isinstance(value, list):
            return [self.within(each) for each in value]
        return self._filled(value, str) if isinstance(value, str) else value

    def _is_wanting(self, value: object) -> bool:
        return self.cursor is None and isinstance(value, str) and "cursor" in names_in(value)

    def _filled(self, text: str, escape: Callable[[str], str]) -> str:
        return _PLACEHOLDER.sub(lambda found: escape(self._spelt(*found.groups())), text)

    def _spelt(self, name: str, offset: str | None, pattern: str | None) -> str:
        value: Value | None = self.now.date() if name == "today" else getattr(self, name)
        if value is None:
            return ""
        if isinstance(value, Decimal):
            if offset or pattern:
                raise Invalid("The cursor is a number, so {cursor} takes no offset or format")
            return f"{value:f}"
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        moment = _shifted(moment, offset) if offset else moment
        if pattern in _PER_SECOND:
            return str(int(moment.replace(tzinfo=moment.tzinfo or self.now.tzinfo).timestamp() * _PER_SECOND[pattern]))
        if pattern:
            return moment.strftime(pattern)
        if isinstance(value, datetime):
            return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        return moment.date().isoformat()


def names_in(value: object) -> set[str]:
    """The placeholders anywhere in a JSON value. A ValueError says if one is miswritten."""
    if isinstance(value, dict | list):
        return {name for each in (value.values() if isinstance(value, dict) else value) for name in names_in(each)}
    found = _PLACEHOLDER.findall(value) if isinstance(value, str) else []
    for name, offset, pattern in found:
        if offset and not _SPAN.fullmatch(offset):
            raise ValueError(f"The offset in {{{name}{offset}}} must be a number and one of s, m, h, d, w, mo, y")
        if pattern and "%" not in pattern and pattern not in _PER_SECOND:
            raise ValueError(f"The format in {{{name}:{pattern}}} must be unix, unix_ms, or like %d/%m/%Y")
    return {name for name, _, _ in found}


def seconds_in(span: str) -> int | None:
    """Of a span such as `15m`. None if it is not one, or its length varies."""
    found = _SPAN.fullmatch(span)
    return int(found[1]) * _SECONDS[found[2]] if found and found[2] in _SECONDS else None


def _shifted(moment: datetime, offset: str) -> datetime:
    if (seconds := seconds_in(offset)) is not None:
        return moment + timedelta(seconds=seconds)
    count, unit = _SPAN.findall(offset)[0]
    year, month = divmod(moment.year * 12 + moment.month - 1 + int(count) * _MONTHS[unit], 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
