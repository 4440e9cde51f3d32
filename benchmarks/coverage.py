"""Asking about one day, as the history grows: who is missing, and a sorted page."""

import subprocess
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

from benchmarks.bench import Bench, Result, seconds
from tests.commands import CUBEMILL
from tests.harness import TOKEN, schema

_FIRST_DAY = date(2025, 7, 1)
_SHORT_HISTORY_DAYS = 3

# Written straight into the table, as only reading is timed. Each day one school in twenty is missing.
_REPORTS = """
    INSERT INTO ingestion.{} (date, school_id, present, _file_id, _version)
    SELECT $1::date + day, lpad(school::text, 6, '0'), 30, 1, 1
    FROM generate_series($2::int, $3::int - 1) AS day, generate_series(1, $4::int) AS school
    WHERE (school + day) % 20 > 0"""


def missing(bench: Bench) -> Iterator[Result]:
    """`cubemill missing` for 100,000 schools, and sorted pages, at 3 and at 30 days of history."""
    service, schools = bench.service, bench.scaled(100_000)
    fields = schema(school_id="string", district="string", since="date")
    school = service.register(fields, "dimension", key="school_id")
    register = "school_id,district\n" + "".join(f"{n:06},District {n % 75}\n" for n in range(1, schools + 1))
    service.load(school, register, "dimension")
    record = schema(date="date", school_id="string", present="integer")
    event = service.register(record, key=["date", "school_id"], expect={"from": school})

    def list_missing(day: date) -> float:
        command = [*CUBEMILL, "missing", event, "--period", str(day), "--url", service.url, "--token", TOKEN]
        return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    def page(sort: str) -> float:
        return seconds(lambda: service.call("GET", f"/query/{event}", sort=sort))

    sorts = ["date,school_id", "date:desc", "school_id,date"]
    page_times = []
    for start, days in [(0, _SHORT_HISTORY_DAYS), (_SHORT_HISTORY_DAYS, 10 * _SHORT_HISTORY_DAYS)]:
        service.sql(_REPORTS.format(event), _FIRST_DAY, start, days, schools)
        service.sql(f"VACUUM ANALYZE ingestion.{event}, ingestion.{school}")
        [taken] = bench.medians(partial(list_missing, _FIRST_DAY + timedelta(days=days - 1)))
        yield Result(f"`cubemill missing`, {schools:,} schools, {days} days", taken, at_most=1)
        page_times.append(bench.medians(*(partial(page, sort) for sort in sorts)))
    service.call("PUT", f"/spec/dimension/{school}", {"schema": fields, "history": {"from": "since"}})
    [taken] = bench.medians(partial(list_missing, _FIRST_DAY))
    yield Result(f"`cubemill missing`, {schools:,} schools with history", taken, at_most=1)
    for sort, short, long in zip(sorts, *page_times, strict=True):
        yield Result(f"A page sorted by `{sort}`, ten times the history", long, "3 days", short, at_most=1.5)
