"""Which of the driver's errors a connection reports as transient."""

import asyncpg
import pytest

from cubemill.core.errors import Unavailable, is_transient


async def test_a_lost_connection_is_transient_and_a_wrong_call_is_not(database):
    async with database.connection() as connection, database.connection() as other:
        with pytest.raises(asyncpg.InterfaceError) as wrong:
            await connection.fetch("SELECT $1::int")
        assert not is_transient(wrong.value)

        backend = await connection.fetchval("SELECT pg_backend_pid()")
        assert await other.fetchval("SELECT pg_terminate_backend($1, 10000)", backend)
        for _ in range(2):  # the driver reports the loss in one way at first, and in another from then on
            with pytest.raises(Unavailable):
                await connection.fetch("SELECT")
        with pytest.raises(Unavailable):
            async with connection.transaction():
                pass


@pytest.mark.parametrize("condition", ["deadlock_detected", "disk_full", "query_canceled", "read_only_sql_transaction"])
async def test_a_transient_error_is_translated_without_its_text(database, condition):
    with pytest.raises(Unavailable) as raised:
        async with database.transaction() as connection:
            await connection.execute(f"DO $$ BEGIN RAISE {condition} USING MESSAGE = 'a private cell'; END $$")
    assert is_transient(raised.value)
    assert "private" not in str(raised.value)


async def test_an_error_of_the_statement_is_permanent(database):
    with pytest.raises(asyncpg.DivisionByZeroError) as raised:
        async with database.transaction() as connection:
            await connection.execute("SELECT 1 / 0")
    assert not is_transient(raised.value)
