"""The same table in each format, and as untidy CSV, against the clean CSV."""

from collections.abc import Iterator
from functools import partial

import fastexcel
import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance
from benchmarks.formats import WRITERS

# A workbook of a million rows takes minutes to write, and no one sends a PDF of that length.
_MOST_ROWS = {"xlsx": 100_000, "ods": 50_000, "xls": 50_000, "xml": 100_000, "html": 100_000, "pdf": 1_000}


def formats(bench: Bench) -> Iterator[Result]:
    """Each format at two sizes."""
    for extension, write in WRITERS.items():
        if extension == "csv":
            continue
        most = bench.scaled(_MOST_ROWS.get(extension, 1_000_000))
        for count in (max(1, most // 10), most):
            rows = attendance(count)
            path = bench.folder / f"table.{extension}"
            write(rows, path)
            load = partial(bench.fresh_load, ATTENDANCE, rows=count)
            ours, plain = bench.medians(partial(load, path), partial(load, bench.csv(rows)))
            yield Result(
                f".{extension}, {count:,} rows", ours, "CSV", plain, at_most=1 if extension == "parquet" else None
            )


def workbook(bench: Bench) -> Iterator[Result]:
    """The whole load of a workbook, against only reading it."""
    rows = attendance(bench.scaled(100_000))
    path = bench.folder / "workbook.xlsx"
    rows.write_excel(path)
    ours, theirs = bench.medians(
        lambda: bench.fresh_load(ATTENDANCE, path, rows=rows.height),
        lambda: seconds(lambda: fastexcel.read_excel(path).load_sheet(0).to_polars()),
    )
    yield Result(f"Workbook, {rows.height:,} rows", ours, "fastexcel, reading only", theirs, at_most=3)


def untidy(bench: Bench) -> Iterator[Result]:
    """Semicolons, day-first dates and twenty ragged rows."""
    rows = attendance(bench.scaled(1_000_000))
    lines = rows.with_columns(pl.col("date").dt.to_string("%d/%m/%Y")).write_csv(separator=";").splitlines()
    lines[-1] = "13" + lines[-1][2:]  # only the last row proves that the day comes first
    ragged = range(1, len(lines) - 1, len(lines) // 20)
    for index in ragged:
        lines[index] += ";one too many"
    path = bench.folder / "untidy.csv"
    path.write_text("\r\n".join(lines))
    clean = bench.csv(rows)
    ours, plain = bench.medians(
        lambda: bench.fresh_load(ATTENDANCE, path, rows=rows.height - len(ragged)),
        lambda: bench.fresh_load(ATTENDANCE, clean, rows=rows.height),
    )
    yield Result(f"Untidy CSV, {rows.height:,} rows", ours, "clean CSV", plain, at_most=2)
