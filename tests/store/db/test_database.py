"""Migrations, quoting and locks, straight against Postgres."""

import asyncio
from decimal import Decimal

import pytest

from cubemill.core.errors import Unavailable
from cubemill.store.db import locks
from cubemill.store.db.locks import Lock
from cubemill.store.db.pool import open_database
from cubemill.store.db.sql import quote
from tests.harness import unique


async def test_services_that_start_together_migrate_once(database_url):
    async def migrations():
        async with open_database(database_url) as database, database.connection() as connection:
            return await connection.fetchval("SELECT count(*) FROM cubemill.migrations WHERE name = '001_initial'")

    assert await asyncio.gather(migrations(), migrations(), migrations()) == [1, 1, 1]


async def test_database_of_a_later_version_is_refused(database, database_url):
    async with database.connection() as connection:
        await connection.execute("INSERT INTO cubemill.migrations (name) VALUES ('999_later')")
    with pytest.raises(Unavailable, match="later version"):
        async with open_database(database_url):
            pass


async def test_database_that_cannot_hold_every_script_is_refused(database, service):
    name = unique("db")
    async with database.connection() as connection:
        await connection.execute(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(Unavailable, match="UTF8"):
        async with open_database(service.database_url.replace("/postgres?", f"/{name}?")):
            pass


async def test_unreachable_database_names_the_setting(tmp_path):
    for url in (f"postgresql:///none?host={tmp_path}", "not a url"):
        with pytest.raises(Unavailable, match="CUBEMILL_DATABASE_URL"):
            async with open_database(url):
                pass


async def test_quoted_names_and_json_numbers_come_back_as_they_went(database):
    name, value = 'a"; b', [Decimal("0.10000000000000000001"), 2**70]
    async with database.connection() as connection:
        assert dict(await connection.fetchrow(f"SELECT $1::jsonb AS {quote(name)}", value)) == {name: value}


async def test_claim_has_one_holder_and_is_released_after_an_error(database):
    async def is_free(subject):
        async with locks.claim(other, Lock.RUN, subject) as claimed:
            return claimed

    async with database.connection() as holder, database.connection() as other:
        with pytest.raises(ZeroDivisionError):
            async with locks.claim(holder, Lock.RUN, 1):
                assert [await is_free(1), await is_free(2)] == [False, True]
                raise ZeroDivisionError
        assert await is_free(1)
