"""A table in Postgres and in MariaDB on loopback, pulled by a source and by dlt's `sql_database`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.bench import Bench, Result
from benchmarks.data import attendance
from benchmarks.peers import in_python, peer_environment
from benchmarks.sources import timed_pull
from tests.databases import DatabaseServer, mariadb, postgres

_COLUMNS = "date date, school_id varchar(10), grade int, gender varchar(6), enrolled int, marked int, present int"
_PASSWORD = "benchmark-password"
_ROWS_AN_INSERT = 20_000
_SERVERS = {"Postgres": (postgres, "postgresql+psycopg2"), "MariaDB": (mariadb, "mysql+pymysql")}


def databases(bench: Bench) -> Iterator[Result]:
    """A million rows from Postgres and from MariaDB, from activate to Archived; peak memory."""
    rows, python = attendance(bench.scaled(1_000_000)), peer_environment()
    for name, (start, scheme) in _SERVERS.items():
        with start(password=_PASSWORD) as server:
            _fill(server, rows)
            yield from _compare(bench, python, name, server, scheme, rows.height)


def _compare(bench: Bench, python: Path, name: str, server: DatabaseServer, scheme: str, rows: int) -> Iterator[Result]:
    config = server.config | {"table": "attendance"}
    pull = partial(timed_pull, bench, server.source_type, config, {"password": _PASSWORD}, rows, schedule="@arrival")
    url = f"{scheme}://clerk:{_PASSWORD}@127.0.0.1:{server.port}/school"
    ours, theirs = bench.medians(pull, partial(in_python, bench, python, "dlt-sql", url, rows))
    yield Result(f"Pull of {rows:,} rows from {name}", ours, "dlt's sql_database, ConnectorX", theirs, 0.5)
    bench.restart()
    pull()
    yield Result(f"Peak memory, {rows:,} rows from {name}", bench.peak_mib(), at_most=400, unit="MiB")


def _fill(server: DatabaseServer, rows: pl.DataFrame) -> None:
    tuples = rows.select(pl.format("('{}')", pl.concat_str(pl.all(), separator="', '"))).to_series()
    with server.session() as execute:
        execute(f"CREATE TABLE attendance ({_COLUMNS})")
        for start in range(0, rows.height, _ROWS_AN_INSERT):
            execute(f"INSERT INTO attendance VALUES {', '.join(tuples.slice(start, _ROWS_AN_INSERT))}")
        execute("VACUUM ANALYZE attendance" if server.source_type == "postgres" else "ANALYZE TABLE attendance")
