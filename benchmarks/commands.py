"""Everyday jobs on the command line, start-up included, on a small table and a large one."""

import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance, schools
from benchmarks.datasets import SCHOOL
from benchmarks.keyed import KEY
from tests.commands import CUBEMILL, environment
from tests.harness import TOKEN, unique

_SOME_REJECTED = 3  # an exit code


def commands(bench: Bench) -> Iterator[Result]:
    """A keyed event's life on the command line, from the dry run to the undo, with 1,000 rows and with a million."""
    for count in (1000, bench.scaled(1_000_000)):
        times = defaultdict(list)
        for _ in range(bench.runs):
            for job, taken in _jobs(bench, attendance(count, bad_share=0.01)):
                times[job].append(taken)
        for job, taken in times.items():
            yield Result(f"{job}, {count:,} rows", statistics.median(taken))


def _jobs(bench: Bench, rows: pl.DataFrame) -> Iterator[tuple[str, float]]:
    service = bench.service
    folder = bench.folder / unique("jobs")
    folder.mkdir()

    def cubemill(*arguments: object) -> float:
        command = [*CUBEMILL, *map(str, arguments)]
        settings = environment(CUBEMILL_URL=service.url, CUBEMILL_TOKEN=TOKEN)

        def run() -> None:
            done = subprocess.run(command, env=settings, cwd=folder, capture_output=True, text=True)
            if done.returncode not in (0, _SOME_REJECTED):
                raise RuntimeError(done.stderr)

        return seconds(run)

    def change_spec(**document: object) -> float:
        body = {"event_name": name, **document}
        return seconds(lambda: service.call("PUT", f"/spec/event/{name}", body, restore_replaced=True))

    school = service.register(SCHOOL, "dimension", key=["school_id"])
    bench.load(school, bench.csv(schools()), kind="dimension")
    name = service.register(ATTENDANCE, key=KEY)
    path = bench.csv(rows)

    yield "`infer`", cubemill("infer", path)
    yield "`check`", cubemill("check", path, "--to", name)
    yield "`upload --run`", cubemill("upload", path, "--to", name, "--run")
    ((pid,),) = service.sql("SELECT max(pid) FROM ingestion.file_tracker")
    yield "`errors --output`, 1% of the rows", cubemill("errors", pid, "--output", "errors.csv")
    rejected = pl.read_csv(folder / "errors.csv", infer_schema=False)
    rejected.with_columns(grade=pl.lit("12")).write_csv(folder / "errors.csv")
    yield "`upload --run` of their correction", cubemill("upload", "errors.csv", "--to", name, "--run")
    summary = ["--join", school, "--group-by", "district_id,month(date)", "--measures", "total=sum(present)"]
    yield "`query` by district and month", cubemill("query", name, *summary)
    yield (
        "`query` of one grade, as xlsx",
        cubemill("query", name, "--where", "grade=1", "--output", "out.xlsx"),
    )
    yield "`export`", cubemill("export", "specs")
    yield "`apply` with no change", cubemill("apply", "specs")
    yield "`backup`", cubemill("backup", "saved.tar", "--data-dir", service.data_dir)
    yield "`restore`", cubemill("restore", "saved.tar", "--data-dir", "restored")

    fields = {field.replace("marked", "counted"): rule for field, rule in ATTENDANCE["properties"].items()}
    renamed = {**ATTENDANCE, "properties": fields, "required": list(fields)}
    yield "Renaming a field, by HTTP", change_spec(schema=renamed, renamed={"marked": "counted"})
    yield "A new key, by HTTP", change_spec(schema=renamed, key=[*KEY, "enrolled"])
    yield "`delete`", cubemill("delete", pid, "--yes")
    bench.expect_rows(f"ingestion.{name}", 0)
    bench.drop(name)
