"""Random expressions and rows give the same values in Polars, in the compiled SQL, and in Postgres as written."""

import os
import random
import re
from datetime import date
from decimal import Decimal

import asyncpg
import polars as pl
import pytest

from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions.evaluator import Evaluator
from cubemill.spec.expressions.parser import parse
from cubemill.spec.expressions.series import as_text
from cubemill.transformer.sql.compiler import to_sql
from cubemill.transformer.sql.fragments import sql

ZONE = "Asia/Kolkata"
TYPES = {"i": Type.INTEGER, "n": Type.NUMBER, "t": Type.TEXT, "d": Type.DATE, "b": Type.BOOLEAN, "s": Type.TIMESTAMP}
COLUMNS = [Column(f"{kind}{number}", f"{kind}{number}", type) for kind, type in TYPES.items() for number in (1, 2)]
CELLS = {
    "i": ["0", "0", "1", "-1", "2", "3", "7", "-12", "30", "2024"],
    "n": ["0", "0.00", "0.1", "0.2", "-2.5", "1.50", "3", "0.005", "99999.995"],
    "t": ["", "a", "B", " 12 ", "007", "1.5", "2024-02-29", "01/02/2023", "a%b", "straße", "कक्षा", "it's", "a\nb"],
    "d": ["2024-02-29", "2023-12-31", "2025-01-01", "1999-07-04"],
    "b": ["true", "false"],
    "s": ["2024-12-31T18:30:00Z", "2024-12-31T23:59:59.999999+05:30", "2024-02-29t01:02:03.500000000000z"],
}
LARGE = {
    "i": ["9223372036854775807", "-9223372036854775808", "4000000000"],
    "n": ["123456789012345678.901234567890123456", "9" * 37, "0." + "0" * 30 + "7", "-" + "9" * 60 + ".5", "1E+40"],
}
LITERALS = {
    "i": ["0", "1", "2", "(-3)", "100"],
    "n": ["0.0", "0.1", "2.50", "1e3", "12345678901234567890.123456789"],
    "t": ["'a'", "''", "'0'", "'it''s'", "'; --'"],
    "d": ["date '2024-03-01'"],
    "b": ["true", "false"],
    "s": ["timestamptz '2025-01-01 00:00'"],
}
ANY_TYPE = [
    "coalesce(<x>, <x>)",
    "nullif(<x>, <x>)",
    "case when <b> then <x> else <x> end",
    "case <i> when 1 then <x> end",
]
ORDERED = ["least(<x>, <x>)", "greatest(<x>, <x>, <x>)"]
# Each form is as a user writes it. Where Postgres must be told the language's meaning, that follows after " => ".
FORMS = {
    "i": [
        *(f"(<i> {sign} <i>) => (<0>::numeric {sign} <1>)" for sign in "+-*"),
        "(<i> % <i>) => (<0>::numeric % nullif(<1>, 0))",
        "abs(<i>) => abs(<0>::numeric)",
        "(- <i>) => (- <0>::numeric)",
        "cast(<n> as bigint) => round(<0>::numeric)",
        *("floor(<n>) => floor(<0>::numeric)", "ceil(<n>) => ceil(<0>::numeric)", "length(<t>)", "(<d> - <d>)"),
        *(f"extract({part} from <d>)" for part in ("year", "quarter", "month", "week", "day", "doy", "dow", "isodow")),
        *("extract(hour from <s>)", "extract(day from <s>)", "cast(<b> as int)"),
    ],
    "n": [
        *(f"(<n> {sign} <{other}>) => (<0>::numeric {sign} <1>)" for sign in "+-*" for other in "ni"),
        *(
            f"(<{kind}> / <{kind}>) => (trim_scale(<0>::numeric) * 1.{'0' * 20} / nullif(trim_scale(<1>::numeric), 0))"
            for kind in "nni"
        ),
        "(<n> % <n>) => (<0>::numeric % nullif(<1>, 0))",
        *("round(<n>, 2)", "round(<n>)", "round(<n>, -1)", "abs(<n>)", "cast(t1 as numeric)"),
    ],
    "t": [
        *("(<t> || <t>)", "lower(<t>)", "upper(<t>)", "trim(<t>)", "trim(leading '0' from <t>)", "cast(<d> as text)"),
        *("lpad(<t>, 5, '0')", "lpad(<t>, 4, <t>)", "replace(<t>, <t>, <t>)", "substring(<t> from 2)"),
        "substring(<t>, i1, i2) => substring(<0>, i1::int, i2::int)",
        "(<t> || <n>) => (<0> || trim_scale(<1>::numeric))",
        "cast(<b> as text)",
    ],
    "d": [
        "(<d> + i1 % 1000) => (<0> + (i1 % 1000)::int)",
        "make_date(2024, i1, i2) => make_date(2024, i1::int, i2::int)",
        *("(<d> - 30)", "cast(<s> as date)"),
    ],
    "b": [
        *(f"(<{kind}> {sign} <{kind}>)" for sign in ("=", "<>", "<", ">=") for kind in "intds"),
        *("(<i> <= <n>)", "(<b> and <b>)", "(<b> or <b>)", "(not <b>)", "(<b> = <b>)", "(<n> is null)"),
        *("(<t> is not null)", "(n1 between n2 and <n>)", "(i1 not in (1, 2, null))", "(<t> in ('a', t2))"),
        *("(<t> like 'a%')", "(<t> not like '_')", r"(<t> like '%\%_')", "(not i1 > 1 and b1 or n2 + 1 * 2 = 5)"),
        "(<s> <= <d>) => (<0>::date <= <1>)",
    ],
    "s": [],
}
FAILED = "cannot be worked out"


def random_expression(rng, kind, depth):
    """The expression as a user writes it, and as Postgres is given it."""
    if depth == 0 or rng.random() < 0.1:
        leaf = rng.choice([f"{kind}1", f"{kind}2", f"{kind}1", rng.choice(LITERALS[kind])])
        return leaf, leaf
    generic = [form.replace("<x>", f"<{kind}>") for form in ANY_TYPE + (ORDERED if kind != "b" else [])]
    form = rng.choice(FORMS[kind] if FORMS[kind] and rng.random() < 0.8 else generic)
    written, _, meaning = form.partition(" => ")
    parts = [random_expression(rng, inner, depth - 1) for inner in re.findall("<([a-z])>", written)]

    def filled(side):
        remaining = iter(parts)
        return re.sub("<[a-z]>", lambda _: next(remaining)[side], written)

    if meaning:
        return filled(0), re.sub("<([0-9])>", lambda found: f"({parts[int(found[1])][1]})", meaning)
    return filled(0), filled(1)


def random_rows(rng, *, large):
    def cell(kind):
        return rng.choice([None, *CELLS[kind], *(LARGE.get(kind, []) if large else [])])

    cells = {column.name: [cell(column.name[0]) for _ in range(12)] for column in COLUMNS}
    return pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))


async def in_postgres(connection, expression, height):
    query, arguments = sql("SELECT {value} FROM sample", value=expression).render()
    try:
        return [value for (value,) in await connection.fetch(f"{query} ORDER BY id", *arguments)]
    except asyncpg.DataError:
        values = []
        for index in range(height):
            try:
                values.append(await connection.fetchval(f"{query} WHERE id = {index}", *arguments))
            except asyncpg.DataError:
                values.append(FAILED)
        return values


def in_polars(expression, rows):
    values, failed = Evaluator(rows).evaluate(expression)
    if expression.type.is_numeric:
        values = [text and Decimal(text) for text in as_text(values, expression.type)]
    return [FAILED if has_failed else value for value, has_failed in zip(values, failed, strict=True)]


@pytest.mark.parametrize("seed", range(40 if os.environ.get("LONG_TESTS") else 6))
async def test_polars_and_compiled_sql_agree_with_postgres(service, seed):
    rng = random.Random(seed)
    rows = random_rows(rng, large=seed % 2)
    connection = await asyncpg.connect(service.database_url)
    try:
        columns = ", ".join(f"{column.name} {column.type}" for column in COLUMNS)
        await connection.execute(f"SET timezone = '{ZONE}'; CREATE TEMP TABLE sample (id int, {columns})")
        content = rows.with_row_index().write_csv(include_header=False).encode()
        await connection.copy_to_table("sample", source=memoryview(content), format="csv")
        for _ in range(80):
            text, meaning = random_expression(rng, rng.choice("iinnntdbbb"), rng.randint(1, 3))
            expression = parse(text, COLUMNS, timezone=ZONE)
            ours = in_polars(expression, rows)
            compiled = await in_postgres(connection, to_sql(expression), rows.height)
            as_written = await in_postgres(connection, meaning, rows.height)
            assert ours == compiled, text
            for value, expected in zip(ours, as_written, strict=True):
                # Postgres drops a part that a constant makes needless, and with it any error in that part.
                assert value in (expected, FAILED), text
    finally:
        await connection.close()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 0.2 = 0.3", True),
        ("7 / 2", Decimal("3.5")),
        ("1 / 0", None),
        ("100000000000000000001 / 2", Decimal("50000000000000000000.5")),
        ("9223372036854775807 * 10", Decimal(92233720368547758070)),
        ("round(-2.5)", -3),
        ("'2024-03-01' - date '2024-02-28'", 2),
        ("cast(t1 as date)", FAILED),
        ("date '9999-12-31' + 1", FAILED),
        ("case when t1 like '%/%' then null else cast(t1 as date) end", None),
        ("s1 <= '2024-12-31'", False),
        ("cast(s1 as date)", date(2025, 1, 1)),
    ],
)
def test_known_values(text, expected):
    rows = pl.DataFrame({"t1": ["01/02/2023"], "s1": ["2024-12-31T18:30:00Z"]})
    assert in_polars(parse(text, COLUMNS, timezone=ZONE), rows) == [expected]
    assert in_polars(parse(text, COLUMNS, timezone=ZONE), rows.clear()) == []
