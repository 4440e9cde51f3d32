"""A commit wakes the jobs of every process on the database."""

import asyncio
import re
from contextlib import nullcontext

import pytest

from cubemill.store.db.notifications import Topic
from cubemill.store.db.pool import open_database
from tests.proxies import pgbouncer

LISTENERS = "FROM pg_stat_activity WHERE datname = current_database() AND query ~ 'heard[_]at'"


async def listeners(connection, count, other_than=()):
    """Waits until so many sessions have begun to listen and sent a heartbeat."""
    while True:
        pids = {pid for (pid,) in await connection.fetch(f"SELECT pid {LISTENERS}")}.difference(other_than)
        if len(pids) == count:
            return pids
        await asyncio.sleep(0.01)


async def assert_only_its_topic_is_woken(connection, *databases):
    shipments = [database.wakeups[Topic.SHIPMENTS].upcoming for database in databases]
    pulls = [database.wakeups[Topic.PULLS].upcoming for database in databases]
    await connection.execute("NOTIFY cubemill, 'no such topic'")
    await connection.execute("INSERT INTO cubemill.shipments (folder) VALUES (gen_random_uuid())")
    for event in shipments:
        await event.wait()
    assert not any(event.is_set() for event in pulls)


@pytest.mark.parametrize("way", [nullcontext, pgbouncer])
async def test_a_commit_wakes_every_process(database, database_url, way):
    with way(database_url) as url:
        async with asyncio.timeout(60), open_database(url) as other, database.connection() as connection:
            await listeners(connection, 2)
            await assert_only_its_topic_is_woken(connection, database, other)


async def test_a_lost_listener_wakes_every_job_and_listens_again(database_url):
    async with (
        asyncio.timeout(60),
        open_database(database_url, takeover_seconds=3600) as database,
        database.connection() as connection,
    ):
        lost = await listeners(connection, 1)
        events = [database.wakeups[topic].upcoming for topic in Topic]
        await connection.execute(f"SELECT pg_terminate_backend(pid) {LISTENERS}")
        for event in events:
            await event.wait()
        await listeners(connection, 1, other_than=lost)
        await assert_only_its_topic_is_woken(connection, database)


async def test_the_triggers_send_the_topics_that_are_listened_for(database):
    async with database.connection() as connection:
        triggers = await connection.fetchval("SELECT string_agg(pg_get_triggerdef(oid), ' ') FROM pg_trigger")
    assert set(re.findall(r"notify\('(\w+)'\)", triggers)) == set(Topic)
