"""The headline upload, and what it costs in memory and in the service's responsiveness."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, ROWS_A_DAY, attendance, schools, valid_count
from tests.harness import schema


def upload(bench: Bench) -> Iterator[Result]:
    """A million rows, 1% of them bad, from the first byte sent to Archived."""
    rows = attendance(bench.scaled(1_000_000), bad_share=0.01)
    path = bench.csv(rows)
    ours, theirs = bench.medians(
        lambda: bench.fresh_load(ATTENDANCE, path, rows=valid_count(rows)),
        lambda: bench.bare_copy(ATTENDANCE, path, rows=rows.height),
    )
    yield Result(f"Upload of {rows.height:,} rows, 1% bad", ours, "psql \\copy", theirs, at_most=1)


def rules(bench: Bench) -> Iterator[Result]:
    """A million rows with three rules and a computed field, and the same rows sent whole to a spec with neither."""
    rows = attendance(bench.scaled(1_000_000), bad_share=0.01)
    school = bench.service.register(schema(school_id="string"), "dimension", key="school_id")
    bench.load(school, bench.csv(schools().select("school_id")), kind="dimension")
    record = {**ATTENDANCE, "properties": {**ATTENDANCE["properties"], "absent": {"type": "integer", "minimum": 0}}}
    checks = [{"check": "present <= enrolled"}, {"check": "date <= current_date + 3650"}, {"references": school}]
    without_absent = bench.csv(rows)
    whole = bench.csv(rows.with_columns(absent=rows["enrolled"] - rows["present"]))

    def load(path: Path, **document: object) -> float:
        name = bench.service.register(record, **document)
        taken = bench.load(name, path)
        bench.expect_rows(f"ingestion.{name}", valid_count(rows))
        bench.drop(name)
        return taken

    ours, plain = bench.medians(
        lambda: load(without_absent, rules=checks, computed={"absent": "enrolled - present"}), lambda: load(whole)
    )
    yield Result(f"{rows.height:,} rows, three rules and a computed field", ours, "with neither", plain, at_most=1.15)


def new_day(bench: Bench) -> Iterator[Result]:
    """A million keyless rows of new days, onto 300 earlier files and onto none."""
    count = bench.scaled(1_000_000)
    earlier = [bench.csv(attendance(1000, first=number * ROWS_A_DAY)) for number in range(300)]
    firsts = (ROWS_A_DAY * (300 + 10 * number) for number in range(bench.runs))
    days = [bench.csv(attendance(count, first=first)) for first in firsts]
    name = bench.service.register(ATTENDANCE)
    bench.load(name, *earlier)
    waiting = iter(days)
    ours, empty = bench.medians(
        lambda: bench.load(name, next(waiting)), lambda: bench.fresh_load(ATTENDANCE, days[0], rows=count)
    )
    yield Result(f"{count:,} new rows onto 300 files", ours, "onto none", empty, at_most=1.1)


def memory(bench: Bench) -> Iterator[Result]:
    """Peak memory at one and at ten million rows, and /health meanwhile."""
    peaks, waits = [], []
    for count in map(bench.scaled, (1_000_000, 10_000_000)):
        rows = attendance(count, bad_share=0.01)
        path = bench.csv(rows)
        bench.restart()
        with ThreadPoolExecutor() as pool, bench.service.client(None) as client:
            loading = pool.submit(bench.fresh_load, ATTENDANCE, path, rows=valid_count(rows))
            while not loading.done():
                waits.append(seconds(lambda: client.get("/health").raise_for_status()))
                time.sleep(0.02)
            loading.result()
        peaks.append(bench.peak_mib())
        path.unlink()
    yield Result(f"Peak memory, {count:,} rows", peaks[1], at_most=400, unit="MiB")
    yield Result("The same", peaks[1], "a tenth of the rows", peaks[0], at_most=1.25, unit="MiB")
    yield Result(
        "/health during those loads, p99", 1000 * sorted(waits)[len(waits) * 99 // 100], at_most=100, unit="ms"
    )


def startup(bench: Bench) -> Iterator[Result]:
    """Starting the service and its embedded Postgres with 100 specs, until it lists them."""
    for _ in range(100):
        bench.service.register(ATTENDANCE)

    def start() -> float:
        bench.service.stop()
        return seconds(lambda: bench.service.start().call("GET", "/spec/event"))

    yield Result("Start-up with 100 specs", *bench.medians(start))
