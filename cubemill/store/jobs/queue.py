"""Background work that is listed in the database, so that any service can take it up or resume it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from cubemill.core.errors import is_transient
from cubemill.store.db import locks
from cubemill.store.db.pool import Connection, Database

POLL_SECONDS = 0.25
LONGEST_BACK_OFF_SECONDS = 10

log = logging.getLogger(__name__)


class Wakeup:
    """Tells this process that the tracker has changed. Other processes find out at their next poll.

    A job that is in no hurry is given a bell of its own, which nobody rings, and so only polls.
    """

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def notify(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def until(self, is_done: Callable[[], Awaitable[object]]) -> None:
        """Asks `is_done` now, and again at each ring or poll, until it says yes."""
        while True:
            rung = self._next
            if await is_done():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await rung.wait()


async def retry(what: str, attempt: Callable[[], Awaitable[object]]) -> None:
    """Tries `attempt` until it returns, waiting longer after each fault."""
    delay = POLL_SECONDS
    while True:
        try:
            await attempt()
            return
        except Exception as error:
            log.warning("%s failed and will be tried again: %s", what, error, exc_info=not is_transient(error))
        await asyncio.sleep(delay)
        delay = min(delay * 2, LONGEST_BACK_OFF_SECONDS)


async def every(seconds: float, what: str, step: Callable[[], Awaitable[None]]) -> NoReturn:
    while True:
        await retry(what, step)
        await asyncio.sleep(seconds)


async def repeat(what: str, wakeup: Wakeup, step: Callable[[], Awaitable[None]]) -> NoReturn:
    """Runs `step` at each ring or poll."""
    while True:
        await wakeup.until(lambda: retry(what, step))


async def run_queue(
    database: Database,
    wakeup: Wakeup,
    lock: locks.Lock,
    find: Callable[[Connection], Awaitable[Sequence[int]]],
    do: Callable[[Connection, int], Awaitable[None]],
    at_once: int,
    drain_seconds: float = 0,
) -> NoReturn:
    """Calls `do` for each id that `find` lists, under a claim on it. `do` may find the job done already.

    Once cancelled it begins nothing more, and gives the jobs under way `drain_seconds` to finish.
    """
    what = lock.name.capitalize()
    slots = asyncio.Semaphore(at_once)
    in_hand: set[int] = set()
    draining = False

    async def attempt(job: int) -> None:
        async with slots, database.connection() as connection, locks.claim(connection, lock, job) as claimed:
            if claimed and not draining:
                await do(connection, job)

    async def run_job(job: int) -> None:
        await retry(f"{what} {job}", lambda: attempt(job))
        in_hand.remove(job)

    async def take_up() -> None:
        async with database.connection() as connection:
            jobs = await find(connection)
        for job in jobs:
            if job not in in_hand:
                in_hand.add(job)
                tasks.create_task(run_job(job))

    async with asyncio.TaskGroup() as tasks:
        try:
            await repeat(f"{what} search", wakeup, take_up)
        finally:
            draining = True
            with suppress(TimeoutError):
                async with asyncio.timeout(drain_seconds):
                    for _ in range(at_once):
                        await slots.acquire()
    raise AssertionError("repeat never returns")
