"""Waking background jobs when there is work, through Postgres's LISTEN and NOTIFY.

Triggers send a topic when a transaction commits, to every process on the database. A notification only says where to
look, so a lost one costs nothing but the time until the next poll.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import StrEnum, auto

import asyncpg

SLOW_POLL_SECONDS = 5
_CHANNEL = "cubemill"


class Topic(StrEnum):
    """What has changed. Each is the argument of some triggers on `cubemill.notify`."""

    LOADS = auto()  # a file has come or been validated, a run has begun or ended, or the catalog has changed
    MOVES = auto()  # a file is no longer in the folders of its state
    ENDINGS = auto()
    ALERTS = auto()
    SCHEDULES = auto()
    PULLS = auto()
    SENDS = auto()
    SHIPMENTS = auto()


# Every file brings several of these, and their jobs are in no hurry, so they handle many at once.
_DELAY_SECONDS = {Topic.MOVES: 0.2, Topic.ENDINGS: 0.2}


class Wakeup:
    """The notifications of one topic. Those that come within `delay_seconds` of the first count as one."""

    def __init__(self, delay_seconds: float = 0) -> None:
        self.upcoming = asyncio.Event()  # is set, and replaced, at the next notification
        self.count = 0  # of the notifications so far, with those that are being delayed
        self.delay_seconds = delay_seconds
        self._timer: asyncio.TimerHandle | None = None

    def notify(self) -> None:
        self.count += 1
        if not self.delay_seconds:
            self._wake()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self.delay_seconds, self._wake)

    async def until(self, is_done: Callable[[], Awaitable[object]]) -> None:
        """Calls `is_done` now, and again at each notification or slow poll, until it returns something true."""
        while True:
            notified = self.upcoming
            if await is_done():
                return
            await wait_at_most(SLOW_POLL_SECONDS, notified)

    def _wake(self) -> None:
        self._timer = None
        self.upcoming.set()
        self.upcoming = asyncio.Event()


class Wakeups:
    """A `Wakeup` for each topic."""

    def __init__(self) -> None:
        self._by_topic: dict[str, Wakeup] = {topic: Wakeup(_DELAY_SECONDS.get(topic, 0)) for topic in Topic}

    def __getitem__(self, topic: Topic) -> Wakeup:
        return self._by_topic[topic]

    async def listen(self, session: "asyncpg.Connection[asyncpg.Record]") -> None:
        """Passes on the notifications that reach this session, for as long as it lasts."""
        await session.add_listener(_CHANNEL, self._receive)
        self.notify_all()

    def notify_all(self) -> None:
        """Makes up for the notifications that may have been sent while no session listened."""
        for wakeup in self._by_topic.values():
            wakeup.notify()

    def _receive(self, session: object, sender: int, channel: str, topic: object) -> None:
        if isinstance(topic, str) and topic in self._by_topic:
            self._by_topic[topic].notify()


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
