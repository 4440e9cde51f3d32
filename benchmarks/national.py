"""Two months of a nation's attendance, file by file, into the datasets of the example."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import mean

import polars as pl

from benchmarks.bench import Bench, Result
from benchmarks.data import INDEX, numbered, random_below

_SPECS = Path(__file__).parents[1] / "examples" / "attendance" / "specs"
_KINDS = {
    "school": "dimension",
    "attendance": "event",
    "attendance_by_school": "dataset",
    "attendance_by_district": "dataset",
}
_DAYS, _REGIONS, _GRADES = 60, 5, 10


def national(bench: Bench) -> Iterator[Result]:
    """30 million keyed rows in 300 files: five regions of 10,000 schools report for 60 days. It runs once."""
    for name, kind in _KINDS.items():
        document = (_SPECS / f"{name}.yaml").read_text()
        bench.service.call("POST", f"/spec/{kind}", document, headers={"Content-Type": "application/yaml"})
    schools = min(bench.scaled(10_000), 100_000 // _REGIONS)  # in each region; the example's ids have five digits
    bench.load("school", bench.csv(_register(schools * _REGIONS)), kind="dimension")

    times, rows, present = [], 0, 0
    for day in range(_DAYS):
        for region in range(_REGIONS):
            report = _report(day, first_school=region * schools, schools=schools)
            path = bench.csv(report)
            times.append(bench.load("attendance", path))
            path.unlink()
            rows += report.height
            present += int(report["present"].sum())

    bench.expect_rows("ingestion.attendance", rows)
    if bench.service.sql("SELECT sum(present) FROM ingestion.attendance_by_district") != [(present,)]:
        raise RuntimeError("the districts do not add up to what was sent")
    tenth = len(times) // 10
    yield Result(f"{rows:,} rows in {len(times)} files, into two datasets", sum(times))
    yield Result("The same, as a rate", rows / sum(times), unit="rows/s")
    yield Result("A file of the last tenth", mean(times[-tenth:]), "the first tenth", mean(times[:tenth]), at_most=1.3)


def _school_id(number: pl.Expr) -> pl.Expr:
    return number.cast(pl.String).str.zfill(5)


def _register(schools: int) -> pl.DataFrame:
    return numbered(schools).select(
        school_id=_school_id(INDEX),
        school_name=pl.format("School {}", INDEX),
        district=pl.format("District {}", INDEX // 100),
    )


def _report(day: int, first_school: int, schools: int) -> pl.DataFrame:
    return numbered(schools * _GRADES, first_school * _GRADES).select(
        date=pl.lit(date(2026, 6, 1) + timedelta(days=day)),
        school_id=_school_id(INDEX // _GRADES),
        grade=INDEX % _GRADES + 1,
        enrolled=40 + random_below(20, 0),
        present=20 + random_below(20, day + 1),
    )
