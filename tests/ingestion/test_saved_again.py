"""The example's file, saved again as spreadsheets and people would, gives the same rows or says why it cannot."""

import csv
import io
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from tests.ingestion.validated import refusal, validated

EXAMPLE = Path(__file__).parents[2] / "examples/attendance"
RECORD = yaml.safe_load((EXAMPLE / "specs/attendance.yaml").read_text())["schema"]
TEXT = (EXAMPLE / "attendance.csv").read_text()
HEADER, *ROWS = csv.reader(io.StringIO(TEXT))


def saved(header=HEADER, rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def retyped(names, retype):
    """With `retype` applied to each cell of these columns that it can read."""

    def cell(name, text):
        try:
            return retype(text) if name in names else text
        except ValueError:
            return text

    return saved(rows=[[cell(name, text) for name, text in zip(HEADER, row, strict=False)] for row in ROWS])


def dated(pattern):
    return retyped(["Date"], lambda text: datetime.strptime(text, "%d/%m/%Y").strftime(pattern))


def counted(spell):
    return retyped(["Enrolled", "Present"], lambda text: spell(int(text)))


SAME = {
    **{encoding: TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    **{f"line end {end!r}": saved().replace("\r\n", end) for end in ("\r\n", "\r", "\n\n", "\r\r\n", ",,\n")},
    **{f"delimiter {mark!r}": saved(delimiter=mark) for mark in ";\t|"},
    "no last line end": TEXT.rstrip(),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "spaces after commas": saved(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "padded cells": retyped(HEADER, " {}\u00a0".format),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "title": "Attendance, March 2025,,,\n,,,,\n" + TEXT,
    "empty rows below": TEXT + ",,,,\n" * 3,
    "shouted header": saved([name.upper().replace(" ", "_") for name in HEADER]),
    "wrapped header": saved([name.replace(" ", "\n") for name in HEADER]),
    "columns reversed": saved(HEADER[::-1], [row[::-1] for row in ROWS]),
    "index column": saved(["", *HEADER], [[at, *row] for at, row in enumerate(ROWS)]),
    "remarks column": saved([*HEADER, "Remarks"], [[*row, 'said "ok",\nleft'] for row in ROWS]),
    "counts as decimals": counted("{:.2f}".format),
    "counts with decimal commas": counted("{},0".format),
    "counts in scientific form": counted("{:.2E}".format),
    **{
        f"dates {pattern}": dated(pattern)
        for pattern in ("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%A, %B %d, %Y", "%d-%m-%Y 00:00")
    },
}
REFUSED = {
    "two-digit years": (dated("%d/%m/%y"), "date_format"),
    "Windows text": (("Présences\n" + TEXT).encode("cp1252"), "encoding"),
    "UTF-16 with no mark": (TEXT.encode("utf-16-be"), "encoding"),
    "no header": (saved(ROWS[0], ROWS[1:]), "header row to 0"),
    "renamed column": (TEXT.replace("Grade", "Class"), "lacks grade"),
    "open quote": (saved(rows=ROWS[:1]) + '"' + saved(ROWS[1], ROWS[2:]), "Row 3 opens a quote"),
}


@pytest.mark.parametrize("way", SAME)
def test_it_loads_the_same_rows(way):
    original, copy = validated(RECORD, TEXT), validated(RECORD, SAME[way])
    assert original.rows
    assert (copy.rows, len(copy.rejected)) == (original.rows, len(original.rejected))


@pytest.mark.parametrize("way", REFUSED)
def test_it_fails_naming_the_cause(way):
    content, cause = REFUSED[way]
    assert cause in refusal(RECORD, content)
