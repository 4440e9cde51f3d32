"""Bounds on how much work is under way, shared so that no caller can take it all."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from cubemill.core.errors import Busy
from cubemill.core.settings import Settings

UPLOADS_AT_ONCE = 64
SMALL_FILE_BYTES = 256 << 10
_PLAIN_TEXT = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")


class _Waiter(NamedTuple):
    caller: str
    turn: asyncio.Event


class Limiter:
    """Shares out a number of units, such as slots or bytes, among callers. `work` names their use in a refusal.

    Anyone may take the `shared` units. The `reserve` beyond them is only for callers that then hold no more than the
    `allowance`, so whoever has taken all the shared ones shuts nobody out. Each caller may have `waiting` requests in
    the queue for a slot, or any number if that is None.
    """

    def __init__(
        self, work: str, *, shared: int, reserve: int = 0, allowance: int = 1, waiting: int | None = 0
    ) -> None:
        self._work = work
        self._shared = shared
        self._reserve = reserve
        self._allowance = allowance
        self._most_waiting = waiting
        self._total = 0
        self._held: dict[str, int] = {}
        self._queue: list[_Waiter] = []

    @asynccontextmanager
    async def slot(self, caller: str) -> AsyncIterator[None]:
        """Holds one unit for the block. Waits for it, or raises `Busy` if the caller's queue is full."""
        if self._has_room(caller, 1):
            self._take(caller, 1)
        else:
            await self._wait_for_slot(caller)
        try:
            yield
        finally:
            self.release(caller, 1)

    def budget(self, caller: str) -> "Budget":
        return Budget(self, caller)

    def take_now(self, caller: str, amount: int) -> None:
        """Takes units that the caller must `release`. It never waits, but raises `Busy`."""
        if not self._has_room(caller, amount):
            raise self._busy()
        self._take(caller, amount)

    async def _wait_for_slot(self, caller: str) -> None:
        if sum(waiter.caller == caller for waiter in self._queue) == self._most_waiting:
            raise self._busy()
        waiter = _Waiter(caller, asyncio.Event())
        self._queue.append(waiter)
        try:
            await waiter.turn.wait()
        except asyncio.CancelledError:
            if waiter.turn.is_set():
                self.release(caller, 1)
            else:
                self._queue.remove(waiter)
            raise

    def _has_room(self, caller: str, amount: int) -> bool:
        if self._held.get(caller, 0) + amount <= self._allowance:
            return self._total + amount <= self._shared + self._reserve
        return self._total + amount <= self._shared

    def _take(self, caller: str, amount: int) -> None:
        self._total += amount
        self._held[caller] = self._held.get(caller, 0) + amount

    def release(self, caller: str, amount: int) -> None:
        """The next turn goes to the caller that holds least. Among equals, it goes to someone else first."""
        self._take(caller, -amount)
        if not self._held[caller]:
            del self._held[caller]
        if not self._queue:
            return
        self._queue.sort(key=lambda waiter: waiter.caller == caller)
        for waiter in sorted(self._queue, key=lambda waiter: self._held.get(waiter.caller, 0)):
            if self._has_room(waiter.caller, 1):
                self._take(waiter.caller, 1)
                self._queue.remove(waiter)
                waiter.turn.set()

    def _busy(self) -> Busy:
        return Busy(f"Too many {self._work} are under way; try again shortly")


class Budget:
    """As a context manager, gives a function that takes more of a limiter's units until the block ends."""

    def __init__(self, limiter: Limiter, caller: str) -> None:
        self._limiter = limiter
        self._caller = caller
        self._taken = 0

    def __enter__(self) -> Callable[[int], None]:
        return self._take

    def __exit__(self, *_: object) -> None:
        self._limiter.release(self._caller, self._taken)

    def _take(self, amount: int) -> None:
        self._limiter.take_now(self._caller, amount)
        self._taken += amount


class Limits:
    """The limiters of one service. docs/durability.md has them as a table."""

    def __init__(self, settings: Settings) -> None:
        body = settings.max_json_bytes
        self.json_bytes = Limiter("JSON requests", shared=2 * body, reserve=body // 8, allowance=body // 32)
        self.json_requests = Limiter("JSON requests", shared=10_000, reserve=1000, allowance=100)
        self.uploads = Limiter("uploads", shared=UPLOADS_AT_ONCE, reserve=32, allowance=2)
        self.queries = Limiter("queries", shared=4, reserve=1, waiting=200)
        self.exports = Limiter("exports", shared=4, reserve=1)
        self.probes = Limiter("probes", shared=4, reserve=1, waiting=8)
        # Reading a file takes much memory, so these have no reserve. Small text files have slots of their own instead.
        self._validations = Limiter("validations", shared=6 if settings.dask_scheduler else 2, waiting=None)
        self._dry_runs = Limiter("dry runs", shared=2, waiting=16)
        self._small_files = Limiter("validations", shared=2, waiting=None)

    def for_validation(self, file_name: str, size: int) -> Limiter:
        if is_quick_to_read(file_name, size):
            return self._small_files
        return self._validations

    def for_dry_run(self, file_name: str, size: int) -> Limiter:
        if is_quick_to_read(file_name, size):
            return self._small_files
        return self._dry_runs


def is_quick_to_read(file_name: str, size: int) -> bool:
    """Only plain text shows its cost by its size: a small workbook or archive may unpack to gigabytes."""
    return size <= SMALL_FILE_BYTES and file_name.lower().endswith(_PLAIN_TEXT)
