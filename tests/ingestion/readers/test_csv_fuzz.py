"""A damaged CSV, under any read options, is refused with a reason or has every row accounted for."""

import csv
import io
import random
import re
from pathlib import Path

import pytest

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers import csv as csv_reader
from tests.fuzzing import bounded, seeds
from tests.harness import schema
from tests.ingestion.validated import validated

EXAMPLES = Path(__file__).parents[3] / "examples/attendance"
FILES = [
    (
        schema(["date", "grade"], date="date", school_id="string", grade="integer", present="integer"),
        (EXAMPLES / "attendance.csv").read_bytes(),
    ),
    (schema(["school_id"], school_id="string", school_name="string"), (EXAMPLES / "schools.csv").read_bytes()),
    (
        schema(["id"], id="integer", cost="number", at="date-time", paid="boolean", tags="array", note="string"),
        "id,cost,at,paid,tags,note\r\n"
        '1,"1,234.50",2025-03-30T01:30:00Z,yes,"[1, ""a""]","two\nlines"\r\n'
        "2,-0.1,2025-03-30 02:30,FALSE,[],शाला\r\n"
        '9007199254740993,1e3,25/03/2025 10:00,0,,"St. Mary\'s, ""East"""\r\n'.encode(),
    ),
]
MARKS = [b'"', b'""', b",", b";", b"\t", b"\n", b"\r", b"\r\n", b" ", b"\0", b"\xff", b"\xef\xbb\xbf", b"'", b"sep=;\n"]
CELLS = [
    *("", "Total", "NA", "-", "=1+1", "_parent", "1e999999", "-1e-99999", "9" * 40, "1,5", "1.234", "(5)", "5%", "₹5"),
    *("NaN", "٣", "0000-00-00", "31/02/2025", "01/02/03", "9999-12-31T23:59:60-23:59", "0001-01-01 00:00", "45000.5"),
    *("[" * 200, '"[""\\u0000""]"', '"[""\\ud800""]"', "[1e999999]", "x" * 5000, "\u2028", "\U0010ffff"),
]
OPTIONS = {
    "encoding": ["utf-8", "cp1252", "utf-16", "utf-32", "shift_jis", "cp037"],
    "delimiter": [",", ";", "tab", " ", "\\", "^", "]", ".", "\x7f"],
    "quote": ['"', "'", "none", "\\", "-", "\x01"],
    "date_format": ["%d/%m/%Y", "%m/%d/%y", "%Y%j", "%c", "%d %B %Y %I:%M %p", "%x %z", "%G-%V-%u", "%d/%m/%Y %f %Z"],
    "decimal": [".", ","],
    "timezone": ["Asia/Kolkata", "Europe/London", "Factory"],
    "null_values": ["NA,-", "[]", "9,1"],
    "header_row": ["0", "1", "2", "10000"],
    "data_row": ["1", "3", "2147483648"],
    "columns": ['{"Grade": null}', '{"Present": "grade"}', '{"": "id"}', '{"note": "id", "id": "note"}'],
    "max_invalid": ["0", "0.5"],
}


def mutated(content, chance):
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randint(0, len(content)), chance.randint(0, len(content))
        end, inserted = start, b""
        match chance.choice(["mark", "mark", "cell", "cell", "cell", "byte", "cut", "copy", "truncate"]):
            case "mark":
                inserted = chance.choice(MARKS) * chance.choice([1, 1, 1, 2, 50])
            case "cell":
                start, end = chance.choice(list(re.finditer(rb"[^,\r\n]+|\Z", content))).span()
                inserted = chance.choice(CELLS).encode()
            case "byte":
                end, inserted = start + 1, chance.randbytes(1)
            case "cut":
                end = start + chance.randrange(40)
            case "copy":
                inserted = content[other : other + chance.randrange(80)]
            case "truncate":
                end = len(content)
        content = content[:start] + inserted + content[end:]
    return content


def filled_rows(content):
    """The numbers of the rows below the first that hold anything, as Python's `csv` reads them."""
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), skipinitialspace=True)
    return {number for number, row in enumerate(rows, start=1) if number > 1 and any(map(str.strip, row))}


@pytest.mark.parametrize("seed", seeds(3))
def test_any_file_under_any_options_is_validated_or_refused(seed, monkeypatch):
    chance, read = random.Random(seed), 0
    for _ in range(60):
        record, content = chance.choice(FILES)
        content, block_bytes = mutated(content, chance), chance.choice([200, 1 << 20, 1 << 20])
        options = {name: chance.choice(OPTIONS[name]) for name in chance.sample(list(OPTIONS), chance.randrange(3))}
        monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
        with bounded(content, options, block_bytes):
            try:
                result = validated(record, content, **options)
            except Invalid:
                continue
            assert all(fault["message"] for fault in result.errors)
            read += len(result.rows)
    assert read


@pytest.mark.parametrize("seed", seeds(3))
def test_each_row_of_a_damaged_file_is_accepted_or_rejected(seed):
    chance, read = random.Random(-seed - 1), 0
    for _ in range(60):
        record, content = chance.choice(FILES)
        header, rows = content.split(b"\n", 1)
        content = header + b"\n" + mutated(rows, chance)
        with bounded(content):
            try:
                result = validated(record, content)
            except Invalid:
                continue
            expected = filled_rows(content)
            assert set(result.rejected) <= expected
            assert len(result.rows) + len(result.rejected) == len(expected)
            read += len(expected)
    assert read
