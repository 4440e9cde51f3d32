"""A bound on how much of one kind of work is under way, so that it cannot starve the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cubemill.core.errors import Busy


class ConcurrencyLimit:
    def __init__(self, work: str, *, at_once: int, waiting: int) -> None:
        self._work, self._room = work, at_once + waiting
        self._running = asyncio.Semaphore(at_once)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if not self._room:
            raise Busy(f"Too many {self._work} are under way; try again shortly")
        self._room -= 1
        try:
            async with self._running:
                yield
        finally:
            self._room += 1
