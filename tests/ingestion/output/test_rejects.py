"""Rows that are not data, and `errors.csv` on its way out and back."""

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


def test_a_rejected_record_keeps_its_json_types(service):
    name = service.register(schema(n="integer", extra={}))
    pid = service.send(name, [{"n": 1, "extra": 5}, {"n": "bad", "extra": "5"}])["pid"]
    service.run(name)
    service.load(name, service.http.get(f"/ingestion/files/{pid}/errors.csv").content.replace(b"bad", b"2"))
    assert service.rows(name, "n, extra") == [(1, "5"), (2, '"5"')]
