"""Postgres as operators set it up: behind PgBouncer, with a restricted role, and with logical replication."""

import asyncio

import pytest

from cubemill.core.errors import Unavailable
from cubemill.store.db.pool import open_database
from tests.harness import Service, schema, sql, unique
from tests.proxies import pgbouncer

MARKS = schema(["pupil"], pupil="string", school="string", mark="integer")


def name_in(database_url):
    return database_url.partition("?")[0].rpartition("/")[2]


def assert_keyed_loads_undo_and_datasets_work(service):
    schools = service.register(schema(["school"], school="string", town="string"), "dimension", key=["school"])
    marks = service.register(MARKS, key=["pupil"])
    measures = {"total": {"sum": "mark"}, "pupils": {"count_distinct": "pupil"}}
    towns = service.derive(
        marks, join=[{"dimension": schools, "using": "school"}], group_by=["town"], measures=measures
    )
    service.load(schools, "school,town\ns,Pune\n", "dimension")
    service.load(marks, "pupil,school,mark\na,s,1\nb,s,2\n")
    later = service.load(marks, "pupil,school,mark\na,s,10\nc,s,20\n")["pid"]
    assert service.rows(towns, "town, total, pupils") == [("Pune", 32, 3)]
    service.call("DELETE", f"/ingestion/files/{later}")
    service.load(schools, "school,town\ns,Agra\n", "dimension")
    assert service.rows(towns, "town, total, pupils") == [("Agra", 3, 2)]


def test_a_service_works_through_pgbouncer_with_its_defaults(database_url, tmp_path):
    with pgbouncer(database_url) as url, Service(tmp_path, database_url=url) as service:
        assert_keyed_loads_undo_and_datasets_work(service)


async def test_a_full_pool_fits_in_pgbouncers_and_keeps_its_settings(database_url):
    await asyncio.to_thread(sql, database_url, f"ALTER DATABASE {name_in(database_url)} SET synchronous_commit = off")
    with pgbouncer(database_url) as url:
        async with asyncio.timeout(60), open_database(url) as database:

            async def ask():
                async with database.connection() as connection:
                    return await connection.fetchval("SELECT current_setting('synchronous_commit'), pg_sleep(0.2)")

            assert await asyncio.gather(*(ask() for _ in range(60))) == ["on"] * 60


@pytest.mark.parametrize("mode", ["transaction", "statement"])
async def test_a_pooler_that_shares_sessions_is_refused(database_url, mode):
    with pgbouncer(database_url, pool_mode=mode) as url, pytest.raises(Unavailable, match="pool_mode = session"):
        async with open_database(url):
            pass


async def test_a_role_without_temp_is_told_the_grant_that_it_needs(database_url):
    role, name = unique("role"), name_in(database_url)
    for statement in (
        f"CREATE ROLE {role}",
        f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC",
        f"GRANT CREATE ON DATABASE {name} TO {role}",
    ):
        await asyncio.to_thread(sql, database_url, statement)
    as_role = f"{database_url}&role={role}"
    with pytest.raises(Unavailable, match="temporary tables") as refusal:
        async with open_database(as_role):
            pass
    await asyncio.to_thread(sql, database_url, str(refusal.value).partition("run: ")[2])
    async with open_database(as_role) as database, database.connection() as connection:
        assert await connection.fetchval("SELECT current_user") == role


def test_loads_work_under_a_publication_of_all_tables(database_url, start_service):
    sql(database_url, "CREATE PUBLICATION everything FOR ALL TABLES")
    assert_keyed_loads_undo_and_datasets_work(start_service())
