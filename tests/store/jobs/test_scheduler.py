"""Ticks fire once, whoever looks and however late."""

import asyncio

import pytest

from cubemill.store.jobs import scheduler
from cubemill.store.jobs.scheduler import Schedule


async def overdue(database, *names):
    async with database.connection() as connection:
        for name in names:
            await scheduler.put(connection, Schedule(name, "0 0 1 1 *"))
        await connection.execute("UPDATE cubemill.schedules SET next_run = now() - interval '3 years'")


async def test_missed_ticks_fire_once_among_many_who_look(database):
    await overdue(database, "a", "b")
    fired = []

    async def fire(_, name):
        await asyncio.sleep(0.05)
        fired.append(name)

    await asyncio.gather(*(scheduler.fire_due(database, fire) for _ in range(5)))
    await scheduler.fire_due(database, fire)
    assert sorted(fired) == ["a", "b"]


async def test_tick_whose_job_fails_stays_due(database):
    await overdue(database, "a")

    async def fail(_, name):
        raise ConnectionError(name)

    for _ in range(2):
        with pytest.raises(ConnectionError):
            await scheduler.fire_due(database, fail)
