"""Rows that are not data, and `errors.csv` on its way out and back."""

import csv
import io

import pytest

from cubemill.ingestion.readers import csv as csv_reader
from tests.harness import schema
from tests.ingestion.validated import validated

COUNTS = schema(["name"], name="string", year="integer", n="number")


@pytest.mark.parametrize("block_bytes", [24, 1 << 20])
def test_subtotals_and_a_late_total_are_rejected(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_reader, "BLOCK_BYTES", block_bytes)
    rows = [
        "a,2024,0.1",
        'b,2024,"1,000.2"',
        "Sub-total,,1000.3",
        "c,2024,5",
        "Subtotal,,5",
        "GRAND TOTAL:,2024,1005.3",
    ]
    result = validated(COUNTS, "\n".join(["name,year,n", *rows]))
    assert [row[0] for row in result.rows] == ["a", "b", "c"]
    assert [(fault["row"], fault["keyword"]) for fault in result.errors] == [(4, "total"), (6, "total"), (7, "total")]


def test_a_total_needs_both_its_label_and_its_sums():
    assert validated(COUNTS, "name,n\na,1\nb,2\nc,3\nTotal,7\n").errors == []


def test_a_total_may_be_labelled_in_an_ignored_column():
    assert validated(schema(n="integer"), "sno,n\n1,4\n2,5\nTotal,9\n").values == ["4", "5"]


@pytest.mark.parametrize("again", ["a,b", '\ufeff"a","b"', "a , b"])
def test_the_header_of_a_joined_file_is_not_a_row(again):
    result = validated(schema(a="string", b="string"), f"a,b\n1,2\n{again}\n3,b\n")
    assert (result.values, result.rejected) == (["2", "b"], [3])


def test_formulas_stay_text_and_come_back_as_they_were():
    names = ["=1+1", "+x", "-x", "@x", "'=x", "'x", "-5"]
    errors = validated(COUNTS, "name,n\n" + "".join(f"{name},bad\n" for name in names)).errors_csv.decode("utf-8-sig")
    shown = [row["name"] for row in csv.DictReader(io.StringIO(errors))]
    assert shown == ["'=1+1", "'+x", "'-x", "'@x", "''=x", "'x", "-5"]
    assert validated(COUNTS, errors.replace("bad", "1")).rows == [(name, "1") for name in names]


def test_a_mended_copy_loads_whatever_the_specs_read_says():
    record = schema(["day"], day="date", n="number", name="string", grade="integer")
    read = {"delimiter": ";", "encoding": "cp1252", "decimal": ",", "date_format": "%m/%d/%y", "header_row": 2}
    read |= {"data_row": 4, "columns": {"When": "day", "name": None, "Who": "name"}, "max_invalid": 5}
    text = "Title\nWhen;n;Who;grade\nunits\n01/02/24;1,234;José;bad\n"
    errors = validated(record, text.encode("cp1252"), read=read).errors_csv
    assert validated(record, errors.replace(b"bad", b"5"), read=read).rows == [("2024-01-02", "1.234", "José", "5")]


def test_unmended_rows_stay_rejected():
    first = validated(COUNTS, "name,n\na,1\nb,2\nTotal,3\nname,n\nc,1,500\nd,x\n")
    again = validated(COUNTS, first.errors_csv)
    assert again.rows == []
    assert [fault["keyword"] for fault in again.errors] == ["total", "header", "surplus", "type"]
    assert validated(COUNTS, again.errors_csv).rows == []


def test_a_rejected_record_keeps_its_json_types(service):
    name = service.register(schema(n="integer", extra={}))
    pid = service.send(name, [{"n": 1, "extra": 5}, {"n": "bad", "extra": "5"}])["pid"]
    service.run(name)
    service.load(name, service.http.get(f"/ingestion/files/{pid}/errors.csv").content.replace(b"bad", b"2"))
    assert service.rows(name, "n, extra") == [(1, "5"), (2, '"5"')]
