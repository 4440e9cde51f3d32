"""Twenty-two datasets, shaped like those of cQube's student attendance programme, against hand-written SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from benchmarks.bench import Bench, Result
from benchmarks.data import ATTENDANCE, ROWS_A_DAY, attendance, schools, valid_count
from tests.harness import schema, unique

EVENT = {**ATTENDANCE, "properties": {**ATTENDANCE["properties"], "category": {"type": "string"}}}
SCHOOL = schema(["school_id"], **dict.fromkeys(schools().columns, "string"))

_AREAS = ["cluster_id", "block_id", "district_id", "state_id"]
_LEVELS = [["school_id", "grade"], ["school_id"], *([area] for area in _AREAS)]
# Each is a percentage of two sums. The first also feeds four datasets that count schools.
_SUMS = [
    (["school_id"], "marked", "enrolled"),
    *((level, "present", "marked") for level in _LEVELS),
    *(([*level, "gender"], "present", "marked") for level in _LEVELS),
    *(([*level, "category"], "present", "marked") for level in _LEVELS[1:]),
]


def events(count: int, first: int = 0, bad_share: float = 0) -> pl.DataFrame:
    category = pl.when(pl.col("grade") <= 5).then(pl.lit("primary")).otherwise(pl.lit("secondary"))
    return attendance(count, first=first, bad_share=bad_share).with_columns(category=category)


@contextmanager
def programme(bench: Bench) -> Iterator[tuple[str, str, list[str]]]:
    """The names of the event, the dimension and the datasets."""
    service = bench.service
    event, school = service.register(EVENT), service.register(SCHOOL, "dimension", key=["school_id"])
    bench.load(school, bench.csv(schools()), kind="dimension")
    join, percentage = [{"dimension": school, "using": "school_id"}], {"percentage": {"percent": ["part", "whole"]}}
    names = [
        service.derive(
            event,
            join=join,
            group_by=["date", *groups],
            measures={"part": {"sum": part}, "whole": {"sum": whole}, **percentage},
        )
        for groups, part, whole in _SUMS
    ]
    counts = {"part": {"count": "*", "where": {"percentage": {">=": 50}}}, "whole": {"count": "*"}, **percentage}
    names += [service.derive(names[0], join=join, group_by=["date", area], measures=counts) for area in _AREAS]
    yield event, school, names
    for name in reversed(names):
        bench.drop(name, "dataset")
    bench.drop(event)
    bench.drop(school, "dimension")


def datasets(bench: Bench) -> Iterator[Result]:
    """A million rows into 22 datasets."""
    rows = events(bench.scaled(1_000_000), bad_share=0.01)
    path, clean = bench.csv(rows), bench.csv(rows.filter(pl.col("grade") <= 12))
    sizes = set()

    def ours() -> float:
        with programme(bench) as (event, _, names):
            taken = bench.load(event, path)
            bench.expect_rows(f"ingestion.{event}", valid_count(rows))
            sizes.add(_totals(bench, [f"ingestion.{name}" for name in names]))
        return taken

    def theirs() -> float:
        taken, totals = _by_hand(bench, clean)
        sizes.add(totals)
        return taken

    ours_taken, theirs_taken = bench.medians(ours, theirs)
    if len(sizes) != 1:
        raise RuntimeError("the datasets differ from the hand-written ones")
    yield Result(f"{rows.height:,} rows into 22 datasets", ours_taken, "hand-written SQL", theirs_taken, at_most=0.33)


def history(bench: Bench) -> Iterator[Result]:
    """A day's file into 22 datasets that hold ten days already, against empty ones."""
    day = bench.scaled(ROWS_A_DAY)
    earlier = bench.csv(pl.concat(events(day, number * ROWS_A_DAY) for number in range(10)))
    days = (bench.csv(events(day, number * ROWS_A_DAY)) for number in range(10, 10 + 2 * bench.runs))

    def onto_nothing() -> float:
        with programme(bench) as (event, _, _):
            return bench.load(event, next(days))

    with programme(bench) as (event, _, _):
        bench.load(event, earlier)
        bench.service.sql("VACUUM ANALYZE")  # or autovacuum would work through the history while we time
        ours, empty = bench.medians(lambda: bench.load(event, next(days)), onto_nothing)
    yield Result(f"A day of {day:,} rows onto ten days", ours, "onto none", empty, at_most=1.3)


def _totals(bench: Bench, tables: list[str]) -> tuple[object, ...]:
    return tuple(bench.service.sql(f"SELECT count(*), sum(part), sum(whole) FROM {table}")[0] for table in tables)


def _by_hand(bench: Bench, path: Path) -> tuple[float, tuple[object, ...]]:
    """`\\copy`, then an upsert for each dataset, in one transaction and with ample memory."""
    event, school = bench.plain_table(EVENT), bench.plain_table(SCHOOL)
    bench.psql(f"\\copy {school} from '{bench.csv(schools())}' csv header\nANALYZE {school}")
    tables = [unique("peer") for _ in range(len(_SUMS) + len(_AREAS))]
    recipes = [(event, groups, f"sum({part})", f"sum({whole})") for groups, part, whole in _SUMS]
    recipes += [(tables[0], [area], "count(*) FILTER (WHERE percentage >= 50)", "count(*)") for area in _AREAS]
    script = [
        "BEGIN; SET work_mem = '128MB'; SET jit = off;",
        f"\\copy {event} from '{path}' csv header",
        f"ANALYZE {event};",
    ]
    for table, (source, groups, part, whole) in zip(tables, recipes, strict=True):
        keys = ", ".join(["date", *groups])
        typed = ", ".join(f"{name} {'bigint' if name == 'grade' else 'text'}" for name in groups)
        bench.service.sql(
            f"CREATE TABLE {table} (date date, {typed}, part bigint, whole bigint, percentage numeric, UNIQUE ({keys}))"
        )
        script.append(
            f"""INSERT INTO {table} AS t
                SELECT {keys}, {part}, {whole}, 100.0 * {part} / nullif({whole}, 0)
                FROM {source} JOIN {school} USING (school_id) GROUP BY {keys}
                ON CONFLICT ({keys}) DO UPDATE SET part = t.part + excluded.part, whole = t.whole + excluded.whole,
                    percentage = 100.0 * (t.part + excluded.part) / nullif(t.whole + excluded.whole, 0);"""
        )
    taken, totals = bench.psql("\n".join([*script, "COMMIT;"])), _totals(bench, tables)
    bench.service.sql(f"DROP TABLE {', '.join([event, school, *tables])} CASCADE")
    return taken, totals
