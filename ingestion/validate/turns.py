"""The order in which a spec's uploads are validated.

A file is compared with those before it, so it has its turn only once they have been validated. Reading a file and
validating its rows need nothing from them, so a small file does that while the one before it is under way.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from cubemill.core.errors import Unavailable
from cubemill.core.limits import SMALL_FILE_BYTES
from cubemill.spec.model import Spec
from cubemill.store.db.connection import Connection
from cubemill.store.db.notifications import Wakeup, wait_at_most
from cubemill.store.db.sql import named_queries
from cubemill.store.tracker.model import File, Status

SQL = named_queries(__file__)

_WAIT_SECONDS = 1  # in a validation slot, which other specs' files may need
# Each file's arrival and validation wake several jobs. While this many small ones wait, they are woken less often.
_BACKLOG = 5
_BACKLOG_DELAY_SECONDS = 0.05

# Returns once every earlier file of the spec has been validated. It raises a transient error rather than wait long.
Turn: TypeAlias = Callable[[], Awaitable[None]]


async def at_once() -> None:
    """The turn of a file that waits for no other."""


class Turns:
    """Says which uploads this process may work on."""

    def __init__(self, wakeup: Wakeup) -> None:
        self._wakeup = wakeup
        self._under_way: dict[int, asyncio.Event] = {}  # by a small file's pid; it is set when the attempt ends

    async def next_files(self, connection: Connection) -> list[int]:
        """The oldest waiting file of each spec, and the one after it if that might be read ahead."""
        pids = []
        has_backlog = False
        for oldest, second, count in await connection.fetch(SQL["oldest"]):
            pids.append(oldest)
            if second and oldest in self._under_way:
                pids.append(second)
                has_backlog = has_backlog or count >= _BACKLOG
        self._wakeup.delay_seconds = _BACKLOG_DELAY_SECONDS if has_backlog else 0
        return pids

    @contextmanager
    def attempt(self, file: File) -> Iterator[None]:
        """Lets the next file be read ahead for as long as the block lasts, if this one is small."""
        has_ended = asyncio.Event()
        if _is_small(file):
            self._under_way[file.pid] = has_ended
        try:
            yield
        finally:
            self._under_way.pop(file.pid, None)
            has_ended.set()

    async def turn_of(self, connection: Connection, spec: Spec, file: File) -> Turn | None:
        """None means that the file must not be read yet."""
        earlier_pid = await _waiting_before(connection, file)
        if earlier_pid is None:
            return at_once
        if earlier_pid in self._under_way and _may_read_ahead(spec, file):
            return partial(self._wait, connection, file, earlier_pid)
        return None

    async def _wait(self, connection: Connection, file: File, earlier_pid: int) -> None:
        if earlier_pid in self._under_way:
            await wait_at_most(_WAIT_SECONDS, self._under_way[earlier_pid])
        if await _waiting_before(connection, file):
            self._under_way.pop(earlier_pid, None)
            raise Unavailable(f"{file} waits for earlier files to be validated")


async def _waiting_before(connection: Connection, file: File) -> int | None:
    pid: int | None = await connection.fetchval(SQL["waiting_before"], file.spec_id, file.pid)
    return pid


def _is_small(file: File) -> bool:
    return file.stats.original_size <= SMALL_FILE_BYTES


def _may_read_ahead(spec: Spec, file: File) -> bool:
    """Earlier files may add fields to a spec that evolves, and may change what a replacement takes out."""
    is_linked = file.replaces or file.replaced_pids or file.full_refresh_id or file.has_been(Status.DELETED)
    return _is_small(file) and not is_linked and not spec.definition.evolve
