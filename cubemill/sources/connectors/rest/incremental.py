"""Which records are new. Those in the look-back window, which ends at the highest cursor value, are remembered."""

import hashlib
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.http.placeholders import EPOCH, Value
from cubemill.sources.net.http.responses import value_at

Kind = Literal["number", "date", "time", "local time"]

_ALWAYS = Decimal("Infinity")  # the place of a record with no cursor value, which no window leaves behind
_USUAL_LOOK_BACK_SECONDS = 3600
_RECENT_RECORDS = 50_000
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")
_EXACT = Context(prec=100)
_ENCODER = msgspec.json.Encoder(decimal_format="number", order="sorted")


class Memory(Struct, frozen=True):
    """What one pull leaves for the next. A place is a number, or a time in seconds."""

    cursor_field: str | None
    id_field: str | None
    kind: Kind | None = None
    floor: Decimal | None = None  # records placed below it are taken to be loaded
    marks: dict[str, list[str]] = {}  # of the loaded records at or above it, by place


class Window:
    def __init__(self, memory: Memory, look_back: Decimal | None, now: datetime) -> None:
        self._memory, self._look_back, self._now = memory, look_back, now
        self._place_of = lru_cache(1 << 12, typed=True)(self._read_place)
        self._kind, self._floor, self._has_records = memory.kind, memory.floor, False
        self._marks = defaultdict(list, {Decimal(place): list(marks) for place, marks in memory.marks.items()})
        self._loaded = Counter(mark for marks in memory.marks.values() for mark in marks)
        self._slide_at = 0
        # Pages shift while they are read, so an id may come again, also from below the window.
        self._recent: set[str] = set()
        self._less_recent: set[str] = set()

    def start(self) -> Value | None:
        """What `{cursor}` stands for."""
        if self._floor is None or self._kind == "number":
            return self._floor
        moment = EPOCH + timedelta(seconds=int(self._floor))
        if self._kind == "time":
            return moment
        local = moment.astimezone(self._now.tzinfo).replace(tzinfo=None)
        return local.date() if self._kind == "date" else local

    def admits(self, record: Any) -> bool:
        memory, self._has_records = self._memory, True
        value = value_at(record, memory.cursor_field) if memory.cursor_field else None
        place = _ALWAYS if value is None or value == "" else self._place_of(str(value))
        if memory.floor is not None and place < memory.floor:
            return False
        identity = value_at(record, memory.id_field) if memory.id_field else None
        known_by = record if identity is None else [identity, _spelt(place)]
        mark = hashlib.blake2b(_ENCODER.encode(known_by), digest_size=10).hexdigest()
        if self._loaded.get(mark):
            self._loaded[mark] -= identity is None  # without ids, one more that is alike is another record
            return False
        if identity is not None and self._is_repeat(mark):
            return False
        self._marks[place].append(mark)
        return True

    def memory(self) -> Memory:
        if self._memory.cursor_field and self._has_records and self._kind is None:
            raise SourceError(f"No record has a value at cursor_field '{self._memory.cursor_field}'")
        self._slide()
        marks = {str(place): marks for place, marks in self._marks.items()}
        return msgspec.structs.replace(self._memory, kind=self._kind, floor=self._floor, marks=marks)

    def _is_repeat(self, mark: str) -> bool:
        if mark in self._recent or mark in self._less_recent:
            return True
        self._recent.add(mark)
        if len(self._recent) >= _RECENT_RECORDS:
            self._recent, self._less_recent = set(), self._recent
        return False

    def turn_page(self) -> None:
        """Forgets what has left the window, once enough has gathered to be worth a search."""
        if len(self._marks) > self._slide_at:
            self._slide()

    def _slide(self) -> None:
        """The floor never falls, as the marks below it are gone."""
        if (highest := max((place for place in self._marks if place != _ALWAYS), default=None)) is None:
            return
        if self._kind == "number":
            floor = _EXACT.subtract(highest, self._look_back or 0)
        else:  # one record that is dated in the future must not hide all that come before then
            look_back = _USUAL_LOOK_BACK_SECONDS if self._look_back is None else self._look_back
            floor = min(highest, _seconds(self._now, UTC)) - look_back
        self._floor = floor = floor if self._floor is None else max(floor, self._floor)
        self._marks = defaultdict(list, {place: marks for place, marks in self._marks.items() if place >= floor})
        self._slide_at = 2 * len(self._marks)

    def _read_place(self, text: str) -> Decimal:
        kind, place = _kind_and_place(text, self._now.tzinfo)
        if kind is None or (self._kind and (kind == "number") != (self._kind == "number")):
            raise SourceError(
                f"cursor_field '{self._memory.cursor_field}' must hold numbers, or else ISO dates or times, "
                f"but a record has {text[:40]!r}"
            )
        self._kind = self._kind or kind
        return place


def _kind_and_place(text: str, zone: tzinfo | None) -> tuple[Kind | None, Decimal]:
    if _NUMBER.fullmatch(text):
        return "number", Decimal(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None, _ALWAYS
    kind: Kind = "time" if moment.tzinfo else "date" if len(text) == len(str(date.min)) else "local time"
    return kind, _seconds(moment, zone)


def _seconds(moment: datetime, zone: tzinfo | None) -> Decimal:
    return Decimal((moment.replace(tzinfo=moment.tzinfo or zone) - EPOCH) // timedelta(microseconds=1)).scaleb(-6)


def _spelt(place: Decimal) -> str:
    return str(place.normalize(_EXACT))
