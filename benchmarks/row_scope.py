"""Reading and sending with a token that has a row scope."""

import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import Bench, Result, seconds
from tests.access.callers import holding, new_token
from tests.harness import TOKEN, schema

_SCHOOLS = 10_000
_DISTRICTS = 50
_SCHOOL = schema(school_id="string", district="string", since="date")
_REPORT = schema(date="date", school_id="string", present="integer")

# Written straight into the table, as only reading is timed.
_REPORTS = """
    INSERT INTO ingestion.{} (date, school_id, present, _file_id, _version)
    SELECT date '2025-07-01' + n / $2::int, lpad((n % $2)::text, 6, '0'), n % 40, 1, 1
    FROM generate_series(0, $1::int - 1) AS n"""
_BY_KEY = "school_id IN (SELECT school_id FROM ingestion.{school} WHERE district IN ({districts}))"
_BY_KEY_AND_DATE = """EXISTS (
    SELECT FROM (
        SELECT *, lead(since) OVER (PARTITION BY school_id ORDER BY since NULLS FIRST) AS until FROM ingestion.{school}
    ) AS held
    WHERE held.school_id = report.school_id AND district IN ({districts}) AND daterange(since, until) @> date)"""


def scope(bench: Bench) -> Iterator[Result]:
    """Scoped queries of a million rows against the same filter in psql, and a scoped load against a plain one."""
    service = bench.service
    event = service.register(_REPORT, key=["date", "school_id"])
    service.sql(_REPORTS.format(event), bench.scaled(1_000_000), _SCHOOLS)
    register = "school_id,district,since\n" + "".join(f"{n:06},d{n % _DISTRICTS},\n" for n in range(_SCHOOLS))
    moves = "".join(f"{n:06},d{(n + 1) % _DISTRICTS},2025-07-10\n" for n in range(0, _SCHOOLS, 7))
    plain = service.register(_SCHOOL, "dimension", key="school_id")
    dated = service.register(_SCHOOL, "dimension", key="school_id", history={"from": "since"})
    service.load(plain, register, "dimension")
    service.load(dated, register + moves, "dimension")
    service.sql("VACUUM ANALYZE")

    for school, condition, note in [(plain, _BY_KEY, ""), (dated, _BY_KEY_AND_DATE, ", with history")]:
        for count, share in [(1, "one district"), (_DISTRICTS, "all districts")]:
            districts = [f"d{n}" for n in range(count)]
            token = _token(bench, school, districts)
            where = condition.format(school=school, districts=", ".join(map(repr, districts)))
            yield from _queries(bench, event, token, where, share + note)
    yield _load(bench, _token(bench, dated, [f"d{n}" for n in range(_DISTRICTS)]))


def _token(bench: Bench, school: str, districts: list[str]) -> str:
    made = new_token(bench.service, "editor", scope={"dimension": school, "where": {"district": districts}})
    return str(made["token"])


def _queries(bench: Bench, event: str, token: str, where: str, label: str) -> Iterator[Result]:
    target = bench.folder / "export"
    rows = f"FROM ingestion.{event} AS report WHERE {where}"

    def ours(parameters: str) -> float:
        url = f"{bench.service.url}/query/{event}?format=csv{parameters}"
        command = ["curl", "-sSf", "-o", str(target), "-H", f"Authorization: Bearer {token}", url]
        return seconds(lambda: subprocess.run(command, check=True))

    def theirs(select: str) -> float:
        return bench.psql(f"COPY ({select}) TO STDOUT CSV HEADER \\g '{target}'")

    for name, parameters, select in [
        ("export", "", f"SELECT date, school_id, present {rows}"),
        ("summary", "&group_by=date&measures=sum(present)", f"SELECT date, sum(present) {rows} GROUP BY 1 ORDER BY 1"),
    ]:
        taken, by_hand = bench.medians(partial(ours, parameters), partial(theirs, select))
        yield Result(f"Scoped {name}, {label}", taken, "psql", by_hand, at_most=1.5)


def _load(bench: Bench, token: str) -> Result:
    count = bench.scaled(100_000)
    lines = (f"{2025 + n // _SCHOOLS}-07-01,{n % _SCHOOLS:06},1\n" for n in range(count))
    content = "date,school_id,present\n" + "".join(lines)

    def load(token: str) -> float:
        event = bench.service.register(_REPORT, key=["date", "school_id"])
        with holding(bench.service, token) as sender:
            taken = seconds(lambda: sender.load(event, content))
        bench.expect_rows(f"ingestion.{event}", count)
        return taken

    scoped, plain = bench.medians(partial(load, token), partial(load, TOKEN))
    return Result(f"Scoped load of {count:,} rows, with history", scoped, "No scope", plain)
