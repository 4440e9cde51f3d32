"""Corrections to rows that are loaded already, against hand-written SQL."""

from collections.abc import Iterator
from itertools import count

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance, schools
from benchmarks.datasets import SCHOOL
from tests.harness import unique

_BY_HAND = "hand-written SQL"


def upsert(bench: Bench) -> Iterator[Result]:
    """A million keyed rows, each replacing a stored one."""
    rows, key = bench.scaled(1_000_000), ["date", "school_id", "grade", "gender"]
    first, second = bench.csv(attendance(rows)), bench.csv(attendance(rows, seed=10))

    def ours() -> float:
        name = bench.service.register(ATTENDANCE, key=key)
        bench.load(name, first)
        taken = bench.load(name, second)
        bench.expect_rows(f"ingestion.{name}", rows)
        bench.drop(name)
        return taken

    def theirs() -> float:
        table, keys = bench.plain_table(ATTENDANCE), ", ".join(key)
        bench.psql(f"ALTER TABLE {table} ADD UNIQUE ({keys});\n\\copy {table} from '{first}' csv header")
        taken = bench.psql(
            f"""CREATE TEMP TABLE sent (LIKE {table});\n\\copy sent from '{second}' csv header
                INSERT INTO {table} TABLE sent ON CONFLICT ({keys})
                DO UPDATE SET enrolled = excluded.enrolled, marked = excluded.marked, present = excluded.present"""
        )
        bench.service.sql(f"DROP TABLE {table} CASCADE")
        return taken

    ours_taken, theirs_taken = bench.medians(ours, theirs)
    yield Result(f"Keyed upsert of {rows:,} rows", ours_taken, _BY_HAND, theirs_taken, at_most=1.5)


def corrections(bench: Bench) -> Iterator[Result]:
    """Under a dataset by district: deleting one file of a hundred, and moving one school."""
    service = bench.service
    file_rows = bench.scaled(20_000)
    event, school = service.register(ATTENDANCE), service.register(SCHOOL, "dimension", key=["school_id"])
    bench.load(school, bench.csv(schools()), kind="dimension")
    join = [{"dimension": school, "using": "school_id"}]
    dataset = service.derive(
        event, join=join, group_by=["date", "district_id"], measures={"present": {"sum": "present"}}
    )
    pids = [bench.send(event, bench.csv(attendance(file_rows, first=file_rows * number))) for number in range(100)]
    bench.run(event)

    events, places, sums = unique("peer"), unique("peer"), unique("peer")
    bench.psql(
        f"""CREATE TABLE {events} AS TABLE ingestion.{event}; CREATE TABLE {places} AS TABLE ingestion.{school};
            CREATE TABLE {sums} AS SELECT date, district_id, present FROM ingestion.{dataset};
            ALTER TABLE {sums} ADD UNIQUE (date, district_id); VACUUM ANALYZE"""
    )

    def add_to_sums(rows: str, sign: str) -> str:
        return f"""INSERT INTO {sums} AS t SELECT date, district_id, {sign}sum(present)
                   FROM {rows} JOIN {places} USING (school_id) GROUP BY 1, 2
                   ON CONFLICT (date, district_id) DO UPDATE SET present = t.present + excluded.present;"""

    our_files, their_files = iter(pids), iter(pids)
    ours, theirs = bench.medians(
        lambda: seconds(lambda: service.call("DELETE", f"/ingestion/files/{next(our_files)}")),
        lambda: bench.psql(
            f"WITH gone AS (DELETE FROM {events} WHERE _file_id = {next(their_files)} RETURNING *) "
            + add_to_sums("gone", "-")
        ),
    )
    yield Result(f"Deleting one of 100 files of {file_rows:,} rows", ours, _BY_HAND, theirs, at_most=1.5)

    moved, our_districts, their_districts = schools().tail(1), count(), count()
    where = f"WHERE school_id = '{moved['school_id'][0]}'"
    ours, theirs = bench.medians(
        lambda: bench.load(
            school, bench.csv(moved.with_columns(district_id=pl.lit(next(our_districts)))), kind="dimension"
        ),
        lambda: bench.psql(
            f"""BEGIN; CREATE TEMP TABLE moved AS SELECT * FROM {events} {where}; {add_to_sums("moved", "-")}
                UPDATE {places} SET district_id = '{next(their_districts)}' {where};
                {add_to_sums("moved", "+")} COMMIT"""
        ),
    )
    figures = "SELECT date, district_id, present FROM {} WHERE present > 0 ORDER BY 1, 2"
    if service.sql(figures.format(f"ingestion.{dataset}")) != service.sql(figures.format(sums)):
        raise RuntimeError("the dataset differs from the hand-written one")
    yield Result(f"Moving one school under {100 * file_rows:,} rows", ours, _BY_HAND, theirs, at_most=1.5)
