"""A random table, saved with random office habits, gives the same rows in every format."""

import csv
import io
import json
import random
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby

import polars as pl
import pytest

from tests.harness import schema
from tests.ingestion.readers.office_files import SHEETS, Drawn, Number
from tests.ingestion.validated import validated

RECORD = schema(
    ["district", "code"],
    district="string",
    code="string",
    day="date",
    pupils="integer",
    fee="number",
    attendance_pct="number",
    is_open="boolean",
)
DISTRICTS = ["पुणे", "Côte d'Or", "R&D <East>", 'The "Hills", North', "85%", "NA"]


def random_table(rng):
    districts = sorted(rng.choices(DISTRICTS, k=rng.randint(3, 12)))
    days = [date(2024, 1, 1) + timedelta(rng.randrange(700)) for _ in districts]
    days[-1] = days[-1].replace(day=rng.randint(13, 28))  # proves the order of day and month
    return [
        (
            district,
            f"{rng.randrange(3000):05}",
            day,
            rng.randrange(1, 3000),
            Decimal(rng.randrange(1, 10**7)) / 100,
            Decimal(rng.randrange(1001)) / 10,
            rng.random() < 0.5,
        )
        for district, day in zip(districts, days, strict=True)
    ]


def as_typed(table, rng):
    """The cells as a clerk would enter them: each `Number` has its stored value, and the text that it shows."""
    date_format, pattern = rng.choice(
        [("dd/mm/yyyy", "%d/%m/%Y"), ("mm/dd/yyyy", "%m/%d/%Y"), ("yyyy-mm-dd", "%Y-%m-%d")]
    )
    fee_format, fee_pattern = rng.choice([("0.00", "{:.2f}"), ("#,##0.00", "{:,.2f}"), ('"₹" #,##0.00', "₹ {:,.2f}")])
    no, yes = rng.choice([("No", "Yes"), ("N", "Y"), ("FALSE", "TRUE")])
    has_numeric_codes, has_percent_format, has_noise = (rng.random() < 0.5 for _ in range(3))
    return [
        [
            district,
            Number(int(code), "00000", code) if has_numeric_codes else code,
            Number((day - date(1899, 12, 30)).days, date_format, day.strftime(pattern)),
            Number(pupils / 49 * 49 if has_noise else pupils, "0", str(pupils)),
            Number(float(fee), fee_format, fee_pattern.format(fee)),
            Number(float(share) / 100, "0.0%", f"{share:.1f}%") if has_percent_format else Number(float(share)),
            yes if is_open else no,
        ]
        for district, code, day, pupils, fee, share, is_open in table
    ]


def as_sheet(header, typed, rng):
    """The rows under a title, with districts merged and a row hidden, each by chance."""
    drawn = Drawn([])
    if rng.random() < 0.5:
        drawn = Drawn([["Monthly return", *[None] * 6], []], merges=["A1:G1"])
    drawn.rows.append(header)
    is_merged = rng.random() < 0.7
    for _, group in groupby(typed, key=lambda row: row[0]):
        first, *others = group
        if is_merged and others:
            drawn.merges.append(f"A{len(drawn.rows) + 1}:A{len(drawn.rows) + 1 + len(others)}")
            others = [[rng.choice([None, "stale"]), *row[1:]] for row in others]
        drawn.rows += [first, *others]
    drawn.hidden = rng.choice([[], [len(drawn.rows)]])
    return drawn


def saved_files(table, rng):
    header = [rng.choice([name, name.upper(), name.replace("_", " ").title()]) for name in RECORD["properties"]]
    typed = as_typed(table, rng)
    drawn = as_sheet(header, typed, rng)
    files = {name: write(drawn) for name, write in SHEETS.items()}

    texts = [[str(cell) for cell in row] for row in typed]
    lines = io.StringIO()
    csv.writer(lines, delimiter=rng.choice(",;\t")).writerows([header, *texts])
    files["a.csv"] = lines.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))

    # Programs write these, with real numbers and booleans, but often with dates as the office has them.
    values = [
        [district, code, shown[2], pupils, float(fee), float(share), is_open]
        for (district, code, _, pupils, fee, share, is_open), shown in zip(table, texts, strict=True)
    ]
    files["a.json"] = json.dumps([dict(zip(header, row, strict=True)) for row in values]).encode()
    parquet = io.BytesIO()
    pl.DataFrame(rng.choice([values, texts]), header, orient="row").write_parquet(parquet)
    files["a.parquet"] = parquet.getvalue()
    return files


@pytest.mark.parametrize("seed", range(10))
def test_every_format_gives_the_table_back(seed):
    rng = random.Random(seed)
    table = random_table(rng)
    for name, content in saved_files(table, rng).items():
        result = validated(RECORD, content, file_name=name)
        rows = [
            (
                district,
                code,
                date.fromisoformat(day),
                int(pupils),
                Decimal(fee),
                Decimal(share),
                is_open in ("true", True),
            )
            for district, code, day, pupils, fee, share, is_open in result.rows
        ]
        assert (rows, result.errors) == (table, []), name
