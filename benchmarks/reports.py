"""A state's reports as the history grows: a day's load into each kind of dataset, and corrections under them."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl

from benchmarks.bench import Bench, Result
from benchmarks.data import INDEX, SCHOOLS, numbered, random_below
from tests.harness import schema, unique

_FIRST_DAY = date(2025, 4, 1)
_YEAR = 360  # days
_DISTRICTS = 20
_KEY = ["date", "school_id"]
_ATTENDANCE = schema(date="date", school_id="string", enrolled="integer", present="integer")
_MEALS = schema(date="date", school_id="string", served="integer")
_SCHOOL = schema(school_id="string", district="string", valid_from="date")

_QUARTER = "date_trunc('quarter', date)::date"
_BY_QUARTER = {"year_starts": 4, "group_by": [{"quarter": "date"}, "district"]}
_LATEST = "(SELECT DISTINCT ON (school_id) * FROM {school} ORDER BY school_id, valid_from DESC NULLS LAST) AS s"
_DATED = """(SELECT *, lead(valid_from) OVER (PARTITION BY school_id ORDER BY valid_from NULLS FIRST) AS valid_to
             FROM {school}) AS s"""
# By kind: the options of its join, its measures, and the SQL that recomputes it.
_KINDS = {
    "expressions and a formula": (
        {"as_of": "latest"},
        {
            "absent": {"sum": "enrolled - present"},
            "days": {"count": "*"},
            "rate": {"formula": "round(absent / days, 2)"},
        },
        f"""SELECT {_QUARTER}, district, sum(enrolled - present), count(*), round(sum(enrolled - present) / count(*), 2)
            FROM {{attendance}} JOIN {_LATEST} USING (school_id) GROUP BY 1, 2""",
    ),
    "a median": (
        {"as_of": "latest"},
        {"typical": {"median": "present"}},
        f"""SELECT {_QUARTER}, district, (percentile_cont(0.5) WITHIN GROUP (ORDER BY present))::numeric
            FROM {{attendance}} JOIN {_LATEST} USING (school_id) GROUP BY 1, 2""",
    ),
    "two sources": (
        {"as_of": "latest"},
        {"present": {"sum": "present"}, "served": {"sum": "served"}},
        f"""SELECT {_QUARTER}, district, sum(present), sum(served) FROM (
                SELECT date, school_id, present, NULL AS served FROM {{attendance}}
                UNION ALL SELECT date, school_id, NULL, served FROM {{meals}}
            ) AS e JOIN {_LATEST} USING (school_id) GROUP BY 1, 2""",
    ),
    "history and `unmatched: keep`": (
        {"as_of": "date", "unmatched": "keep"},
        {"present": {"sum": "present"}},
        f"""SELECT {_QUARTER}, district, sum(present) FROM {{attendance}} AS e LEFT JOIN {_DATED}
            ON s.school_id = e.school_id AND coalesce(valid_from <= date, true) AND coalesce(date < valid_to, true)
            GROUP BY 1, 2""",
    ),
}


class _State:
    """Schools that have reported once a day. One in a hundred has moved, and one is not in the register."""

    def __init__(self, bench: Bench, days: int, key: list[str]) -> None:
        self.bench = bench
        self.schools = bench.scaled(SCHOOLS)
        self._days = count(days)
        self._changes = count(3)  # so that no two files are alike
        service = bench.service
        self.school = service.register(_SCHOOL, "dimension", key="school_id", history={"from": "valid_from"})
        self.attendance = service.register(_ATTENDANCE, key=key, append_only=not key)
        register = numbered(self.schools - 1, first=1).select(
            school_id=INDEX.cast(pl.String), district=(INDEX % _DISTRICTS).cast(pl.String)
        )
        moved = register.gather_every(100).with_columns(district=pl.lit("0"), valid_from=_FIRST_DAY + timedelta(20))
        bench.load(self.school, bench.csv(register), bench.csv(moved), kind="dimension")
        bench.load(self.attendance, self.reports(0, days))

    def reports(self, first_day: int, days: int, **columns: pl.Expr) -> Path:
        rows = numbered(days * self.schools, first_day * self.schools).select(
            date=pl.lit(_FIRST_DAY) + pl.duration(days=INDEX // self.schools),
            school_id=(INDEX % self.schools).cast(pl.String),
            **(columns or {"enrolled": 300 + random_below(100, 1), "present": random_below(300, 2)}),
        )
        return self.bench.csv(rows.sort(_KEY))

    def derive(self, sources: list[str], join: dict[str, str], **definition: object) -> str:
        joins = [{"dimension": self.school, "using": "school_id", **join}]
        name = self.bench.service.derive(sources, join=joins, **definition)
        self.bench.service.sql("VACUUM ANALYZE")  # as autovacuum would have done long ago
        return name

    def load_a_day(self) -> float:
        return self.bench.load(self.attendance, self.reports(next(self._days), 1))

    def move_a_school(self) -> float:
        row = pl.DataFrame({"school_id": "2", "district": str(next(self._changes)), "valid_from": None})
        return self.bench.load(self.school, self.bench.csv(row), kind="dimension")

    def correct_the_largest_figure(self) -> float:
        """Times the replacement of a small file that holds its district's maximum."""
        row = pl.DataFrame(
            {"date": _FIRST_DAY, "school_id": "2", "enrolled": 400, "present": 1000 + next(self._changes)}
        )
        pid = self.bench.send(self.attendance, self.bench.csv(row))
        self.bench.run(self.attendance)
        corrected = self.bench.csv(row.with_columns(present=pl.lit(1), enrolled=pl.col("present")))
        return self.bench.load(self.attendance, corrected, replaces=pid)


def reports(bench: Bench) -> Iterator[Result]:
    """A day of 10,000 schools into each kind of dataset, onto a year and onto a tenth of one."""
    states = [_State(bench, days, _KEY) for days in (_YEAR // 10, _YEAR)]
    meals = [bench.service.register(_MEALS, key=_KEY) for _ in states]
    for state, name, days in zip(states, meals, (_YEAR // 10, _YEAR), strict=True):
        bench.load(name, state.reports(0, days, served=random_below(300, 3)))
    short, year = states
    tables = {"attendance": year.attendance, "meals": meals[1], "school": year.school}

    for kind, (join, measures, template) in _KINDS.items():
        datasets = []
        for state, name in zip(states, meals, strict=True):
            sources = [state.attendance, name] if "served" in measures else [state.attendance]
            datasets.append(state.derive(sources, join, measures=measures, **_BY_QUARTER))
        query = template.format(**{role: f"ingestion.{name}" for role, name in tables.items()})
        peer = unique("peer")
        columns = ", ".join(["quarter", "district", *measures])
        recompute = f"""SET work_mem = '128MB'; SET jit = off; SET client_min_messages = warning;
                        DROP TABLE IF EXISTS {peer}; CREATE TABLE {peer} ({columns}) AS {query}"""
        onto_short, onto_year, by_hand = bench.medians(
            short.load_a_day, year.load_a_day, partial(bench.psql, recompute)
        )
        figures = "SELECT * FROM {} ORDER BY 1, 2"
        if bench.service.sql(figures.format(f"datasets.{datasets[1]}")) != bench.service.sql(figures.format(peer)):
            raise RuntimeError("the dataset differs from the hand-written one")
        yield Result(f"A day into {kind}, onto a year", onto_year, "onto a tenth", onto_short, at_most=1.5)
        yield Result(f"A day into {kind}, onto a year", onto_year, "recomputing in SQL", by_hand, at_most=0.5)
        for name in datasets:
            bench.drop(name, "dataset")


def moves(bench: Bench) -> Iterator[Result]:
    """Moving a school's whole past, and losing a maximum, under a year of 10,000 schools and a tenth of one."""
    for label, key in (("key", _KEY), ("no key", [])):
        states = [_State(bench, days, key) for days in (_YEAR // 10, _YEAR)]
        for groups in (["date", "district"], ["district"]):
            for workload, function, change in (
                ("Moving a school", "sum", _State.move_a_school),
                ("Losing a maximum", "max", _State.correct_the_largest_figure),
            ):
                definition = {"group_by": groups, "measures": {"present": {function: "present"}}}
                datasets = [state.derive([state.attendance], {}, **definition) for state in states]
                short, year = bench.medians(*(partial(change, state) for state in states))
                for name in datasets:
                    if not bench.service.call("POST", f"/spec/dataset/{name}/verify")["ok"]:
                        raise RuntimeError("the dataset differs from its definition")
                    bench.drop(name, "dataset")
                title = f"{workload}, by {' and '.join(groups)}, {label}, under a year"
                yield Result(title, year, "under a tenth", short, at_most=1.5)
