"""The set-up that the docs recommend: an event with a key, and two datasets derived from it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, INDEX, ROWS_A_DAY, attendance, schools
from benchmarks.datasets import SCHOOL

KEY = ["date", "school_id", "grade", "gender"]
_KEYED_COPY = "psql \\copy with the key"
_SENDERS = 8


def keyed(bench: Bench) -> Iterator[Result]:
    """A million keyed rows into two datasets: new days in order, shuffled, and days that were missing."""
    count = bench.scaled(1_000_000)
    day_count = bench.scaled(ROWS_A_DAY)
    rows = attendance(count, first=ROWS_A_DAY)
    earlier = bench.csv(attendance(day_count))
    later = bench.csv(attendance(day_count, first=2 * ROWS_A_DAY + count))
    in_order = bench.csv(rows)
    cases = {
        "new days in order": ([earlier], in_order),
        "new days shuffled": ([earlier], bench.csv(rows.sample(fraction=1, shuffle=True, seed=1))),
        "days that were missing": ([earlier, later], in_order),
    }
    for label, (stored, path) in cases.items():
        total = count + day_count * len(stored)
        ours, theirs = bench.medians(
            partial(_load, bench, stored, path, total), partial(_run_by_hand, bench, stored, _copy("{table}", path))
        )
        yield Result(f"{count:,} keyed rows into two datasets, {label}", ours, _KEYED_COPY, theirs, at_most=1.25)


def resend(bench: Bench) -> Iterator[Result]:
    """A million keyed rows under two datasets, sent again with 1% of their figures corrected."""
    rows = attendance(bench.scaled(1_000_000))
    is_corrected = INDEX.hash(7) % 100 == 0
    corrected = rows.with_row_index().with_columns(present=pl.col("present") + is_corrected).drop("index")
    first, second = bench.csv(rows), bench.csv(corrected)
    upsert = f"""CREATE TEMP TABLE sent (LIKE {{table}});\n{_copy("sent", second)}
        INSERT INTO {{table}} TABLE sent ON CONFLICT ({", ".join(KEY)})
        DO UPDATE SET enrolled = excluded.enrolled, marked = excluded.marked, present = excluded.present"""
    ours, theirs = bench.medians(
        partial(_load, bench, [first], second, rows.height), partial(_run_by_hand, bench, [first], upsert)
    )
    yield Result(f"{rows.height:,} keyed rows sent again, 1% corrected", ours, "\\copy and upsert", theirs, at_most=0.5)


def small_files(bench: Bench) -> Iterator[Result]:
    """400 files of 250 keyed rows into two datasets, from 8 senders, loaded as they arrive."""
    paths = [bench.csv(attendance(250, first=250 * number)) for number in range(bench.scaled(400))]

    def ours() -> float:
        with _event_with_datasets(bench, 250 * len(paths)) as name, ThreadPoolExecutor(_SENDERS) as senders:
            bench.service.call(
                "POST", "/spec/schedule", {"pipeline_name": f"{name}_pipeline", "scheduled_at": "@arrival"}
            )

            def load() -> None:
                last_pid = max(senders.map(partial(bench.send, name), paths))
                while bench.service.entry(last_pid)["file_status"] not in ("Archived", "Error"):
                    time.sleep(0.03)

            return seconds(load)

    def theirs() -> float:
        table = _keyed_table(bench)
        taken = sum(bench.psql(_copy(table, path)) for path in paths)
        bench.service.sql(f"DROP TABLE {table}")
        return taken

    ours_taken, theirs_taken = bench.medians(ours, theirs)
    label = f"{len(paths):,} files of 250 keyed rows into two datasets"
    yield Result(label, ours_taken, f"{_KEYED_COPY}, for each", theirs_taken, at_most=1)


def undo(bench: Bench) -> Iterator[Result]:
    """Deleting a file of 20,000 keyed rows under two datasets, from ten million rows and from one million."""
    service = bench.service
    file_rows = bench.scaled(20_000)
    history_rows = bench.scaled(1_000_000)

    def delete_one(history_count: int) -> float:
        with _event_with_datasets(bench, history_rows * history_count) as name:
            for number in range(history_count):
                bench.load(name, bench.csv(attendance(history_rows, first=history_rows * number)))
            firsts = [history_rows * history_count + file_rows * number for number in range(bench.runs)]
            pids = iter([bench.send(name, bench.csv(attendance(file_rows, first=first))) for first in firsts])
            bench.run(name)
            service.sql("VACUUM")  # as autovacuum would have by the time that a mistake is noticed
            (taken,) = bench.medians(lambda: seconds(lambda: service.call("DELETE", f"/ingestion/files/{next(pids)}")))
        return taken

    label = f"Deleting a file of {file_rows:,} rows from {10 * history_rows:,}"
    yield Result(label, delete_one(10), "from a tenth as many", delete_one(1), at_most=1.5)


@contextmanager
def _event_with_datasets(bench: Bench, row_count: int) -> Iterator[str]:
    """A new event's name. At the end it must have so many rows, and its datasets must verify."""
    service = bench.service
    school = service.register(SCHOOL, "dimension", key=["school_id"])
    bench.load(school, bench.csv(schools()), kind="dimension")
    name = service.register(ATTENDANCE, key=KEY)
    measures = {"part": {"sum": "present"}, "whole": {"sum": "marked"}, "rate": {"percent": ["part", "whole"]}}
    join = [{"dimension": school, "using": "school_id"}]
    datasets = [
        service.derive(name, join=join, group_by=["date", "district_id"], measures=measures),
        service.derive(name, group_by=[{"month": "date"}, "school_id"], measures=measures),
    ]
    yield name
    bench.expect_rows(f"ingestion.{name}", row_count)
    for dataset in datasets:
        bench.expect_verified(dataset)
        bench.drop(dataset, "dataset")
    bench.drop(name)


def _load(bench: Bench, stored: list[Path], path: Path, row_count: int) -> float:
    with _event_with_datasets(bench, row_count) as name:
        bench.load(name, *stored)
        return bench.load(name, path)


def _run_by_hand(bench: Bench, stored: list[Path], script: str) -> float:
    """Times a script in which `{table}` has the key, and the rows of the `stored` files."""
    table = _keyed_table(bench)
    bench.psql("".join(_copy(table, path) for path in stored))
    taken = bench.psql(script.format(table=table))
    bench.service.sql(f"DROP TABLE {table}")
    return taken


def _keyed_table(bench: Bench) -> str:
    table = bench.plain_table(ATTENDANCE)
    bench.service.sql(f"ALTER TABLE {table} ADD UNIQUE ({', '.join(KEY)})")
    return table


def _copy(table: str, path: Path) -> str:
    return f"\\copy {table} from '{path}' csv header\n"
