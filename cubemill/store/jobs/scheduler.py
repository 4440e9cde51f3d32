"""The scheduler, which stores named schedules and fires those that are due. The caller says what firing does."""

import hashlib
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.time_zones import time_zone
from cubemill.store.db.connection import Connection
from cubemill.store.db.pool import Database
from cubemill.store.db.sql import named_queries, row_as
from cubemill.store.jobs.cron import Cron

SQL = named_queries(__file__)

ARRIVAL = "@arrival"


class ScheduleTable(StrEnum):
    """The table that holds the schedules of one kind of job."""

    DEADLINES = "deadlines"
    LOADS = "schedules"
    POLLS = "polls"
    SENDS = "sink_schedules"
    SHIPMENTS = "shipping_schedules"

    def query(self, name: str) -> str:
        return SQL[name].format(self)


class Schedule(Struct, frozen=True):
    name: str
    scheduled_at: str
    timezone: str = "UTC"
    paused: bool = False

    @property
    def on_arrival(self) -> bool:
        return self.scheduled_at.strip().lower() == ARRIVAL

    @property
    def version(self) -> str:
        """A text that changes with the rule and the time zone."""
        return hashlib.sha256(f"{self.scheduled_at}\n{self.timezone}".encode()).hexdigest()[:12]

    def next_runs(self, count: int = 3, after: datetime | None = None) -> tuple[datetime, ...]:
        if self.on_arrival or self.paused:
            return ()
        after = after or datetime.now(UTC)
        return _ticks(self.scheduled_at, self.timezone, after.replace(microsecond=0), count)

    def next_run(self, after: datetime | None = None) -> datetime | None:
        return next(iter(self.next_runs(1, after)), None)

    def check(self) -> None:
        time_zone(self.timezone)
        if not self.on_arrival and not self.paused and self.next_run() is None:
            raise Invalid(f"scheduled_at '{self.scheduled_at}' names no time in the future")


@lru_cache(maxsize=256)
def _ticks(text: str, timezone: str, after: datetime, count: int) -> tuple[datetime, ...]:
    return tuple(islice(Cron.parse(text, timezone).times_after(after), count))


async def put(connection: Connection, schedule: Schedule, schedule_table: ScheduleTable = ScheduleTable.LOADS) -> None:
    """Validates a schedule and stores it, in place of any with its name."""
    schedule.check()
    next_run = schedule.next_run()
    await connection.execute(
        schedule_table.query("put"), schedule.name, schedule.scheduled_at, schedule.timezone, schedule.paused, next_run
    )


async def remove(connection: Connection, name: str, schedule_table: ScheduleTable = ScheduleTable.LOADS) -> None:
    await connection.execute(schedule_table.query("remove"), name)


async def fire_due(
    database: Database,
    fire: Callable[[Connection, str], Awaitable[None]],
    schedule_table: ScheduleTable = ScheduleTable.LOADS,
) -> float | None:
    """Calls `fire` for each name that is due, in the transaction that advances its next run.

    So a tick fires once among all services, and ticks missed while none ran fire as one.
    Returns the seconds until the next tick, if there will be one.
    """
    async with database.connection() as connection:
        for due in await connection.fetch(schedule_table.query("due")):
            async with connection.transaction():
                row = await connection.fetchrow(schedule_table.query("claim"), due["name"])
                if row:
                    next_run = row_as(Schedule, row).next_run(after=row["now"])
                    await connection.execute(schedule_table.query("advance"), due["name"], next_run)
                    await fire(connection, due["name"])
        seconds: float | None = await connection.fetchval(schedule_table.query("seconds_to_next"))
    return seconds
