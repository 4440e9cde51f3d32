"""A bound on how much of one kind of work is under way, so that it cannot starve the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cubemill.core.errors import Busy


class ConcurrencyLimit:
    """Lets `at_once` tasks run and `waiting` more wait, and refuses the rest. `work` names them in the refusal."""

    def __init__(self, work: str, *, at_once: int, waiting: int) -> None:
        self._work = work
        self._free_places = at_once + waiting
        self._running = asyncio.Semaphore(at_once)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Waits until the block may run, or raises `Busy`."""
        if not self._free_places:
            raise Busy(f"Too many {self._work} are under way; try again shortly")
        self._free_places -= 1
        try:
            async with self._running:
                yield
        finally:
            self._free_places += 1
