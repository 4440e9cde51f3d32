"""Text, numbers, booleans and dates as people write them."""

import pytest

from cubemill.ingestion.readers import csv
from tests.harness import schema
from tests.ingestion.validated import refusal, validated


def column(kind, cells, delimiter=";"):
    """The schema and text of a file whose last column holds `cells`."""
    quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells]
    return schema(["id"], id="integer", v=kind), f"id{delimiter}v\n" + "".join(f"1{delimiter}{q}\n" for q in quoted)


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("string", [" a  b\u00a0", "Jose\u0301", "NA", "null", "007", ""], ["a  b", "José", "NA", "null", "007", None]),
        ("integer", ["12.0", "1.2E+1", "+007", "-0", "\u22125", "0e9999"], ["12", "12", "7", "0", "-5", "0"]),
        ("integer", ["1,30,721", "1,234", "1 234", "1'234"], ["130721", "1234", "1234", "1234"]),
        ("number", ["1,234.5", "1,234", "0.10"], ["1234.5", "1234", "0.10"]),
        ("number", ["1.234,5", "1.234", "1,234"], ["1234.5", "1234", "1.234"]),
        ("number", ["0,125", "1,125"], ["0.125", "1.125"]),
        ("boolean", ["TRUE", "Yes", "1", "false", "NO", "0"], ["true"] * 3 + ["false"] * 3),
        ("date", ["1/2/2024", "13.2.2024", "2024-03-04"], ["2024-02-01", "2024-02-13", "2024-03-04"]),
        ("date", ["1/2/2024", "2/13/2024 0:00"], ["2024-01-02", "2024-02-13"]),
        ("date", ["7 March 2024", "Mar 7th, 2024", "07-MAR-2024", "2024/3/7", "20240307"], ["2024-03-07"] * 5),
        ("date", ["Thursday, March 7, 2024", "2024-03-07 00:00:00", "3/3/2024"], ["2024-03-07"] * 2 + ["2024-03-03"]),
        ("date-time", ["13/2/2024 1:05 PM", "1/2/2024 12:00 am"], ["2024-02-13T13:05:00Z", "2024-02-01T00:00:00Z"]),
        ("date-time", ["2024-03-07 10:00:00.25+0530"], ["2024-03-07T10:00:00.25+05:30"]),
        ("array", ['[1.10, {"a": null}]'], ['[1.10,{"a":null}]']),
        ({"type": ["string", "integer"]}, ["5", "007", '"5"', "true"], ["5", '"007"', '"5"', '"true"']),
    ],
)
def test_each_format_is_parsed(kind, cells, values):
    result = validated(*column(kind, cells))
    assert (result.values, result.errors) == (values, [])


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("number", ["NaN", "inf", "0x10", "#DIV/0!", "1_000", "12%%", "1²", "1,2,3", "1e9999", "9" * 500_000]),
        ("integer", ["1.5", "9223372036854775808", "1e19", "true", "1e9999"]),
        ("boolean", ["2", "yn", "maybe"]),
        ("string", ["a\0b"]),
        ("date", ["31/02/2024", "2023-02-29", "0000-01-01", "4535", "March 2024", "2024-03-07 10:00", "x" * 999]),
        ("date-time", ["2024-03-07 25:00", "2024-03-07 13:00 PM", "2016-12-31T23:59:60Z", "2024-03-07T10:00:00+23:00"]),
        ("object", ['{"a": "\\u0000"}', '{"a": 1e999999999}', "{", "[" * 100_000]),
        ({"type": ["string", "integer", "array"], "maximum": 9, "minItems": 1}, ["10", "[]"]),
        ({"type": "string", "pattern": r"^\d+$"}, ["१२"]),
    ],
)
def test_unreadable_cells_reject_their_rows(kind, cells):
    result = validated(*column(kind, cells))
    assert (result.rows, result.rejected) == ([], list(range(2, len(cells) + 2)))
    assert {fault["value"] for fault in result.errors} == {cell[:200] for cell in cells}


def test_a_number_that_could_be_either_needs_a_comma_delimiter_or_the_option():
    assert "option decimal" in refusal(*column("number", ["1,234", "5"]))
    assert "both" in refusal(*column("number", ["1,234", "1.5", "2,5"]))
    assert validated(*column("number", ["1,234", "1.234"], ",")).values == ["1234", "1.234"]
    assert validated(*column("number", ["1,234", "1.234"]), decimal=",").values == ["1.234", "1234"]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/02/2024"], ["1 February 2024 or 2 January 2024", "%d/%m/%Y", "%m/%d/%Y"]),
        (["01/02/2024", "13/02/2024", "02/13/2024"], ["both", "date_format"]),
        (["13-Feb-24"], ["13 February 2024 or 24 February 2013", "%d-%b-%y", "%y-%b-%d"]),
    ],
)
def test_a_date_that_could_be_either_shows_both_readings(cells, words):
    message = refusal(*column("date", cells))
    assert all(word in message for word in words), message


def test_date_format_resolves_the_ambiguity_and_iso_still_loads():
    cells = ["01/02/24", "Thu 01/02/24", "2024-03-04", "02/13/24"]
    result = validated(*column("date", cells), read={"date_format": "%d/%m/%y", "mixed_dates": "reject"})
    assert (result.values, result.rejected) == (["2024-02-01", "2024-02-01", "2024-03-04"], [5])


@pytest.mark.parametrize(
    ("pattern", "cell"), [("%d/%m/%Y", "01/02/2024 09:30"), ("%Hh%M %d/%m/%Y", "09h30 01/02/2024")]
)
def test_date_format_may_give_the_time_or_leave_it(pattern, cell):
    result = validated(*column("date-time", [cell, "2024-02-01 9:30"]), date_format=pattern)
    assert result.values == ["2024-02-01T09:30:00Z"] * 2


def test_a_time_with_no_offset_is_in_the_timezone():
    file = column("date-time", ["2024-07-01 09:00", "2024-07-01T09:00:00Z", "2024-03-31 01:30", "2024-10-27 01:30"])
    assert "taken as UTC" in validated(*file).notes[-1]
    result = validated(*file, timezone="Europe/London")
    assert (result.values, result.notes) == (["2024-07-01T09:00:00+01:00", "2024-07-01T09:00:00Z"], [])
    assert result.rejected == [4, 5]  # the clocks skipped one and repeated the other


@pytest.mark.parametrize(
    ("kind", "early", "late", "value"),
    [("date", "01/02/2024", "02/13/2024", "2024-01-02"), ("number", "1.234", "7,5", "1234")],
)
def test_a_format_detected_in_a_late_block_holds_for_the_first(kind, early, late, value, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_BYTES", 64)
    assert validated(*column(kind, [early] * 20 + [late])).values[:-1] == [value] * 20


def test_null_values_are_empty_cells():
    assert validated(*column("integer", ["NA", " - ", "5"]), null_values="NA, -").values == [None, None, "5"]


@pytest.mark.parametrize(
    ("required", "rule", "keywords"),
    [
        ([], {}, []),
        (["v"], {}, ["required"]),
        ([], {"shouldnotnull": True}, ["shouldnotnull"]),
        (["v"], {"shouldNotNull": False}, []),
    ],
)
def test_an_empty_cell_has_no_value(required, rule, keywords):
    result = validated(schema(required, id="integer", v={"type": "string", **rule}), 'id,v\n1,\n2,""\n3, \n')
    assert [fault["keyword"] for fault in result.errors] == keywords * 3
    assert result.values == ([] if keywords else [None] * 3)
