"""Made-up attendance: each day, 10,000 schools report ten grades for boys and for girls."""

from datetime import date

import polars as pl

from tests.harness import schema

SCHOOLS = 10_000
ROWS_A_DAY = SCHOOLS * 20

_COUNT = {"type": "integer", "minimum": 0, "shouldnotnull": True}
_FIELDS = {
    "date": {"type": "string", "format": "date", "shouldnotnull": True},
    "school_id": {"type": "string", "pattern": "^[0-9]{10}$", "shouldnotnull": True},
    "grade": {**_COUNT, "minimum": 1, "maximum": 12},
    "gender": {"type": "string", "enum": ["male", "female"], "shouldnotnull": True},
    "enrolled": _COUNT,
    "marked": _COUNT,
    "present": _COUNT,
}
ATTENDANCE = schema(_FIELDS, **_FIELDS)

INDEX = pl.col("index")


def numbered(count: int, first: int = 0) -> pl.DataFrame:
    return pl.select(index=pl.int_range(first, first + count))


def random_below(below: int, seed: int) -> pl.Expr:
    return (INDEX.hash(seed) % below).cast(pl.Int64)


def attendance(count: int, *, first: int = 0, bad_share: float = 0, seed: int = 0) -> pl.DataFrame:
    """Bad rows have the grade 13, which `psql` loads and Cubemill rejects."""
    return numbered(count, first).select(
        date=pl.lit(date(2026, 6, 1)) + pl.duration(days=INDEX // ROWS_A_DAY),
        school_id=(INDEX // 20 % SCHOOLS + 2_900_000_000).cast(pl.String),
        grade=pl.when(random_below(10_000, 1) < bad_share * 10_000).then(13).otherwise(INDEX % 10 + 1),
        gender=pl.when(INDEX // 10 % 2 == 0).then(pl.lit("male")).otherwise(pl.lit("female")),
        enrolled=40 + random_below(20, seed + 2),
        marked=20 + random_below(20, seed + 3),
        present=random_below(20, seed + 4),
    )


def valid_count(rows: pl.DataFrame) -> int:
    return int((rows["grade"] <= 12).sum())


def schools() -> pl.DataFrame:
    return numbered(SCHOOLS).select(
        school_id=(INDEX + 2_900_000_000).cast(pl.String),
        cluster_id=(INDEX // 10).cast(pl.String),
        block_id=(INDEX // 100).cast(pl.String),
        district_id=(INDEX // 500).cast(pl.String),
        state_id=pl.lit("29"),
    )
