"""Tells which of an API's records are new.

A record's position is its cursor value: a number, or a time in seconds. The window reaches from `look_back` below
the highest position upwards. Records below it count as loaded, and those in it are remembered by a fingerprint.
A record with an id is also remembered by a hash of its content, so that it comes again when it has changed.
"""

import hashlib
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Context, Decimal
from functools import lru_cache
from itertools import chain
from typing import Any, Literal

import msgspec
from msgspec import Struct

from cubemill.sources.connectors.base import SourceError
from cubemill.sources.net.http.placeholders import EPOCH, Value
from cubemill.sources.net.http.responses import value_at

Kind = Literal["number", "date", "time", "local time"]

_NO_POSITION = Decimal("Infinity")  # the position of a record with no cursor value, which never leaves the window
_DEFAULT_LOOK_BACK_SECONDS = 3600
_RECENT_RECORDS = 50_000
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")
_EXACT = Context(prec=100)
_ENCODER = msgspec.json.Encoder(decimal_format="number", order="sorted")


class WindowState(Struct, frozen=True):
    """The window as it is stored between pulls."""

    cursor_field: str | None
    id_field: str | None
    kind: Kind | None = None
    floor: Decimal | None = None  # the window's start; records below this position count as loaded
    fingerprints: dict[str, list[str]] = msgspec.field(name="marks", default_factory=dict)  # by position
    contents: dict[str, str] = msgspec.field(default_factory=dict)  # by fingerprint, of the records that have an id


class Window:
    """Filters one pull's records down to those that no earlier pull or page has brought."""

    def __init__(self, state: WindowState, look_back: int | None, now: datetime) -> None:
        self._previous = state
        self._look_back = look_back
        self._now = now
        self._kind = state.kind
        self._floor = state.floor
        self._has_records = False
        self._position_of = lru_cache(1 << 12, typed=True)(self._parse_position)
        self._fingerprints: defaultdict[Decimal, list[str]] = defaultdict(list)
        self._loaded: Counter[str] = Counter()  # the fingerprints from earlier pulls
        for position, fingerprints in state.fingerprints.items():
            self._fingerprints[Decimal(position)] = list(fingerprints)
            self._loaded.update(fingerprints)
        self._contents = dict(state.contents)
        self.has_changed_records = False
        self._slide_at = 0
        # Pages shift while they are read, so an id may come twice in one pull, also from below the window.
        self._recent: set[str] = set()
        self._less_recent: set[str] = set()

    def start(self) -> Value | None:
        """The window's start, in the cursor's own type. It is the value of `{cursor}`."""
        if self._floor is None or self._kind == "number":
            return self._floor
        moment = EPOCH + timedelta(seconds=int(self._floor))
        if self._kind == "time":
            return moment
        local = moment.astimezone(self._now.tzinfo).replace(tzinfo=None)
        if self._kind == "date":
            return local.date()
        return local

    def take_new(self, records: list[Any]) -> list[Any]:
        """Returns the new records of one page, and remembers them."""
        new = [record for record in records if self._add(record)]
        if len(self._fingerprints) > self._slide_at:  # sliding visits every position, so it waits until they double
            self._slide()
        return new

    def state(self) -> WindowState:
        """What the next pull starts from."""
        if self._previous.cursor_field and self._has_records and self._kind is None:
            raise SourceError(f"No record has a value at cursor_field '{self._previous.cursor_field}'")
        self._slide()
        by_position = {str(position): fingerprints for position, fingerprints in self._fingerprints.items()}
        return msgspec.structs.replace(
            self._previous, kind=self._kind, floor=self._floor, fingerprints=by_position, contents=self._contents
        )

    def _add(self, record: Any) -> bool:
        """Remembers the record if it is new or has changed, and returns whether it is or has."""
        previous = self._previous
        self._has_records = True
        position = self._position(record)
        if previous.floor is not None and position < previous.floor:
            return False
        record_id = value_at(record, previous.id_field) if previous.id_field else None
        if record_id is not None:
            return self._add_with_id(record, record_id, position)
        fingerprint = _hash(record)
        if self._loaded.get(fingerprint):
            self._loaded[fingerprint] -= 1  # without ids, equal records are counted, and one more than before is new
            return False
        self._fingerprints[position].append(fingerprint)
        return True

    def _add_with_id(self, record: Any, record_id: object, position: Decimal) -> bool:
        fingerprint = _hash([record_id, str(position.normalize(_EXACT))])
        content = _hash(record)
        if fingerprint in self._loaded or fingerprint in self._contents:
            has_changed = self._contents.get(fingerprint, content) != content  # older states have no contents
            self._contents[fingerprint] = content
            self.has_changed_records |= has_changed
            return has_changed
        if not self._add_recent(fingerprint):
            return False
        self._fingerprints[position].append(fingerprint)
        self._contents[fingerprint] = content
        return True

    def _position(self, record: Any) -> Decimal:
        if not self._previous.cursor_field:
            return _NO_POSITION
        value = value_at(record, self._previous.cursor_field)
        if value is None or value == "":
            return _NO_POSITION
        return self._position_of(str(value))

    def _add_recent(self, fingerprint: str) -> bool:
        """Adds to this pull's recent records, of which a bounded number is kept. Returns False if it is among them."""
        if fingerprint in self._recent or fingerprint in self._less_recent:
            return False
        self._recent.add(fingerprint)
        if len(self._recent) >= _RECENT_RECORDS:
            self._less_recent = self._recent
            self._recent = set()
        return True

    def _slide(self) -> None:
        """Moves the window up to the highest position, and forgets the records below it."""
        highest = max((position for position in self._fingerprints if position != _NO_POSITION), default=None)
        if highest is None:
            return
        floor = self._floor_below(highest)
        if self._floor is not None:
            floor = max(floor, self._floor)  # it never falls, since the records below it are forgotten
        self._floor = floor
        kept = {position: fingerprints for position, fingerprints in self._fingerprints.items() if position >= floor}
        self._fingerprints = defaultdict(list, kept)
        in_window = set(chain.from_iterable(kept.values()))
        self._contents = {key: content for key, content in self._contents.items() if key in in_window}
        self._slide_at = 2 * len(kept)

    def _floor_below(self, highest: Decimal) -> Decimal:
        if self._kind == "number":
            return _EXACT.subtract(highest, self._look_back or 0)
        # One record that is dated in the future must not hide all that come before then.
        latest = min(highest, _epoch_seconds(self._now, UTC))
        if self._look_back is None:
            return latest - _DEFAULT_LOOK_BACK_SECONDS
        return latest - self._look_back

    def _parse_position(self, text: str) -> Decimal:
        kind, position = _kind_and_position(text, self._now.tzinfo)
        mixes_numbers_and_dates = self._kind is not None and (kind == "number") != (self._kind == "number")
        if kind is None or mixes_numbers_and_dates:
            raise SourceError(
                f"cursor_field '{self._previous.cursor_field}' must hold numbers, or else ISO dates or times, "
                f"but a record has {text[:40]!r}"
            )
        self._kind = self._kind or kind
        return position


def _hash(content: object) -> str:
    return hashlib.blake2b(_ENCODER.encode(content), digest_size=10).hexdigest()


def _kind_and_position(text: str, zone: tzinfo | None) -> tuple[Kind | None, Decimal]:
    """Parses a cursor value. The kind is None if it is neither a number nor an ISO date or time."""
    if _NUMBER.fullmatch(text):
        return "number", Decimal(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None, _NO_POSITION
    position = _epoch_seconds(moment, zone)
    if moment.tzinfo:
        return "time", position
    if len(text) == len("2025-03-07"):
        return "date", position
    return "local time", position


def _epoch_seconds(moment: datetime, zone: tzinfo | None) -> Decimal:
    """The exact seconds since 1970. A time with no offset is in `zone`."""
    zoned = moment.replace(tzinfo=moment.tzinfo or zone)
    microseconds = (zoned - EPOCH) // timedelta(microseconds=1)
    return Decimal(microseconds).scaleb(-6)
