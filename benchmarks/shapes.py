"""Data of other shapes than the headline's, each against `psql \\copy` of the same file."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, INDEX, attendance, numbered, random_below, valid_count
from tests.harness import schema

_COPY = "psql \\copy"


def shapes(bench: Bench) -> Iterator[Result]:
    """Wide, long, all-distinct, decimal, half-bad and cross-field rows."""
    for label, record, rows, valid in _shapes(bench):
        path = bench.csv(rows)
        ours, theirs = bench.medians(
            partial(bench.fresh_load, record, path, rows=valid),
            partial(bench.bare_copy, record, path, rows=rows.height),
        )
        path.unlink()
        yield Result(f"{label}, {rows.height:,} rows", ours, _COPY, theirs, at_most=3)


def _shapes(bench: Bench) -> Iterator[tuple[str, dict[str, object], pl.DataFrame, int]]:
    million, fifth = bench.scaled(1_000_000), bench.scaled(200_000)

    counts = {f"count_{number}": random_below(500, number) for number in range(40)}
    words = {f"word_{number}": "w" + random_below(50, number).cast(pl.String) for number in range(20)}
    wide = schema(
        counts, **{name: {"type": "integer", "minimum": 0} for name in counts}, **dict.fromkeys(words, "string")
    )
    yield "60 columns", wide, numbered(fifth).select(**counts, **words), fifth

    remark = pl.format("शाला {} में आज उपस्थिति अच्छी रही, और मध्याह्न भोजन समय पर मिला। " * 3 + "{}", *[INDEX] * 4)
    long = schema(["id"], id="integer", remark={"type": "string", "maxLength": 1000})
    yield "Long non-ASCII text", long, numbered(fifth).select(id=INDEX, remark=remark), fifth

    distinct = schema(
        code={"type": "string", "pattern": "^S[0-9]+$"}, email={"type": "string", "format": "email"}, at="date-time"
    )
    moment = (pl.lit(datetime(2026, 6, 1)) + pl.duration(seconds=INDEX)).dt.to_string("%Y-%m-%dT%H:%M:%S+05:30")
    rows = numbered(million).select(code=pl.format("S{}", INDEX), email=pl.format("s{}@example.org", INDEX), at=moment)
    yield "All-distinct patterns and formats", distinct, rows, million

    amounts = {
        f"amount_{number}": pl.format("{}.{}", random_below(5000, number), 10 + random_below(90, 9))
        for number in range(3)
    }
    decimals = schema(id="integer", **{name: {"type": "number", "minimum": 0} for name in amounts})
    yield "Decimals", decimals, numbered(million).select(id=INDEX, **amounts), million

    rows = attendance(million, bad_share=0.5)
    yield "Half the rows bad", ATTENDANCE, rows, valid_count(rows)

    spanning = {"if": {"properties": {"grade": {"maximum": 5}}}, "then": {"properties": {"enrolled": {"maximum": 60}}}}
    yield "Rules that span fields", {**ATTENDANCE, **spanning}, attendance(million), million


def files(bench: Bench) -> Iterator[Result]:
    """2,000 small files one after another, and eight uploads at once."""
    small = [bench.csv(attendance(500, first=500 * number)) for number in range(bench.scaled(2000))]
    ours, theirs = bench.medians(
        lambda: bench.fresh_load(ATTENDANCE, *small, rows=500 * len(small)),
        lambda: sum(bench.bare_copy(ATTENDANCE, path, rows=500) for path in small),
    )
    yield Result(f"{len(small):,} files of 500 rows", ours, f"{_COPY} of each", theirs, at_most=3)

    count = bench.scaled(250_000)
    large = [bench.csv(attendance(count, first=count * number)) for number in range(8)]

    def at_once() -> float:
        name = bench.service.register(ATTENDANCE)
        with ThreadPoolExecutor(len(large)) as pool:

            def load() -> None:
                list(pool.map(partial(bench.send, name), large))
                bench.run(name)

            taken = seconds(load)
        bench.expect_rows(f"ingestion.{name}", count * len(large))
        bench.drop(name)
        return taken

    ours, theirs = bench.medians(at_once, lambda: bench.bare_copy(ATTENDANCE, *large, rows=count * len(large)))
    yield Result(f"8 uploads of {count:,} rows at once", ours, _COPY, theirs, at_most=3)
