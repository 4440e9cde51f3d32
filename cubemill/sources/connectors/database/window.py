"""Tells which of a database's rows are new.

Transactions do not commit in the order of their cursor values. So each pull reads a window of the latest rows again,
and knows those that are loaded by a fingerprint. The rows before the window are counted, so that one more is noticed.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Context, Decimal

import msgspec
import polars as pl
from msgspec import Struct

from cubemill.sources.connectors.base import SourceError
from cubemill.sources.connectors.database.snapshot import Column, Snapshot

EXTRA_ROWS = 50_000  # the window reaches this many rows further back than `look_back`

_DEFAULT_LOOK_BACK_SECONDS = 3600
_FINGERPRINT_BYTES = 10
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")
_TIME = re.compile(r"[0-9][0-9 :.+-]+")
_EXACT = Context(prec=100)


class WindowState(Struct, frozen=True):
    """The window as it is stored between pulls."""

    cursor_field: str | None
    start: str | None = None  # a cursor value; with None, all rows are in the window
    rows_before: int = 0
    columns: tuple[str, ...] = ()  # those that the fingerprints cover
    fingerprints: bytes = b""


@dataclass(frozen=True)
class CursorColumn:
    """Finds and writes the bounds of a window. The server makes every comparison, in the column's own type."""

    snapshot: Snapshot
    relation: str
    column: Column

    def __post_init__(self) -> None:
        if self.column.kind == "other":
            raise SourceError(f"cursor_field '{self.column.name}' must be a column of numbers, dates or times")

    @property
    def _name(self) -> str:
        return self.snapshot.quote(self.column.name)

    def is_within(self, start: str | None) -> str:
        """The condition for the window from `start`. A row with no cursor value never leaves the window."""
        if start is None:
            return "TRUE"
        return f"({self._name} >= {self._literal(start)} OR {self._name} IS NULL)"

    async def count_before(self, start: str | None) -> int:
        if start is None:
            return 0
        select = f"SELECT count(*) FROM {self.relation} WHERE {self._name} < {self._literal(start)}"
        (count,) = await self.snapshot.values(select)
        return int(count)

    async def next_start(self, start: str | None, look_back: int | None) -> str | None:
        """Where the next pull's window starts. It never moves back, since the rows before it are forgotten."""
        bound = await self._look_back_bound(look_back)
        if bound is None:
            return start
        return await self._highest(f"{self._name} <= {bound} AND {self.is_within(start)}", EXTRA_ROWS) or start

    async def _look_back_bound(self, look_back: int | None) -> str | None:
        """The value that lies `look_back` behind the highest, as SQL."""
        if self.column.kind == "number":
            highest = await self._highest(f"{self._name} IS NOT NULL")
            return highest and str(_EXACT.subtract(Decimal(self._literal(highest)), look_back or 0))
        # One row that is dated in the future must not move the window past the present.
        seconds = _DEFAULT_LOOK_BACK_SECONDS if look_back is None else look_back
        latest = f"SELECT max({self._name}) FROM {self.relation} WHERE {self._name} <= CURRENT_TIMESTAMP"
        return f"({latest}) - INTERVAL '{seconds}' SECOND"

    async def _highest(self, condition: str, skipped: int = 0) -> str | None:
        name = self._name
        select = f"SELECT {name} FROM {self.relation} WHERE {condition} ORDER BY {name} DESC LIMIT 1 OFFSET {skipped}"
        return next(iter(await self.snapshot.values(select)), None)

    def _literal(self, value: str) -> str:
        """A cursor value as SQL, since COPY takes no parameters."""
        if self.column.kind == "number" and _NUMBER.fullmatch(value):
            return value
        if self.column.kind == "time" and _TIME.fullmatch(value):
            return f"'{value}'"
        raise SourceError(f"cursor_field '{self.column.name}' has the value {value[:40]!r}, which cannot be a cursor")


@dataclass
class Window:
    """Filters one pull's rows down to those that no earlier pull has brought."""

    previous: WindowState
    start: str | None = None  # that of the next pull's window
    rows_before: int = 0
    to_read: str = "TRUE"  # the condition for the rows that this pull reads
    to_remember: str = "TRUE"  # and for those that the next pull will read again
    _has_lost_older_rows: bool = False
    _fingerprints: bytearray = field(default_factory=bytearray)

    def __post_init__(self) -> None:
        # Equal rows are counted, and one more than before is new.
        stored = self.previous.fingerprints
        self._unseen = Counter(stored[at : at + _FINGERPRINT_BYTES] for at in range(0, len(stored), _FINGERPRINT_BYTES))

    async def slide(self, cursor: CursorColumn, look_back: int | None) -> None:
        """Moves the window up to the latest rows. Raises if rows have turned up before it."""
        previous = self.previous
        rows_before = await cursor.count_before(previous.start)
        if rows_before > previous.rows_before:
            raise SourceError(
                f"Rows have been added with a {previous.cursor_field} before {previous.start}, which is further back "
                "than a pull reads. Pull once with the mode FULL to load them, and raise look_back"
            )
        self._has_lost_older_rows = rows_before < previous.rows_before
        self.start = await cursor.next_start(previous.start, look_back)
        self.rows_before = await cursor.count_before(self.start)
        self.to_read = cursor.is_within(previous.start)
        self.to_remember = cursor.is_within(self.start)

    def remember(self, rows: pl.DataFrame) -> None:
        self._fingerprints += b"".join(_fingerprints(rows))

    def new_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not self._unseen:
            return rows
        # A column that has been added to the table does not make its rows new.
        compared = rows[[name for name in self.previous.columns if name in rows.columns]]
        if not compared.width:
            return rows
        is_new = [not self._take(fingerprint) for fingerprint in _fingerprints(compared)]
        return rows.filter(pl.Series(is_new, dtype=pl.Boolean))

    @property
    def is_resumed(self) -> bool:
        """Whether a pull came before. The first one's rows may have been loaded in another way."""
        return bool(self.previous.columns)

    @property
    def may_hold_edits(self) -> bool:
        """Whether a loaded row is no longer there as it was, so that a new row may be an edit of it."""
        return bool(self._unseen) or self._has_lost_older_rows

    def state(self, columns: list[Column]) -> WindowState:
        """What the next pull starts from."""
        names = tuple(column.name for column in columns)
        return WindowState(self.previous.cursor_field, self.start, self.rows_before, names, bytes(self._fingerprints))

    def _take(self, fingerprint: bytes) -> bool:
        """Counts one loaded row with this fingerprint as seen. Returns False if there is none left."""
        count = self._unseen.pop(fingerprint, 0)
        if count > 1:
            self._unseen[fingerprint] = count - 1
        return count > 0


def _fingerprints(rows: pl.DataFrame) -> list[bytes]:
    return [hashlib.blake2b(msgspec.json.encode(row), digest_size=_FINGERPRINT_BYTES).digest() for row in rows.rows()]
