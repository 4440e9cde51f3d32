"""What holds for every format."""

import gzip
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from benchmarks.formats import WRITERS
from cubemill.core.errors import Invalid
from tests.harness import schema
from tests.ingestion.readers.test_archives import zipped

RECORD = schema(
    ["id", "code"], id="integer", code="string", name="string", share="number", day="date", is_open="boolean"
)
ROWS = [
    (1, "007", "St. Mary's <A&B>", Decimal("1.234"), date(2023, 2, 1), True),
    (2, "1.50", "École", Decimal("0.123456789012345"), date(2024, 12, 31), False),
    (3, "NA", None, Decimal("1E-12"), date(2000, 2, 29), True),
    (123456789012345, "true", "null", Decimal("-2500"), date(2023, 1, 2), False),
]
FRAME = pl.DataFrame([(*row[:3], float(row[3]), *row[4:]) for row in ROWS], list(RECORD["properties"]), orient="row")
NULLABLE = {**RECORD, "properties": {**RECORD["properties"], "name": {"type": ["string", "null"]}}}


@pytest.mark.parametrize("extension", WRITERS)
def test_the_same_table_loads_to_the_same_rows(load, written, extension):
    assert load(NULLABLE, f"data.{extension.upper()}", written(FRAME, extension)) == (ROWS, [])


@pytest.mark.parametrize("extension", ["parquet", "orc", "json", "jsonl", "ods", "xml", "pdf"])
def test_a_format_reads_the_same_inside_zip_and_gzip(load, written, extension):
    content = zipped({f"folder/data.{extension}.gz": gzip.compress(written(FRAME, extension))})
    assert load(NULLABLE, "data.zip", content) == (ROWS, [])


@pytest.mark.parametrize("extension", ["csv.gz", "zip", "parquet", "orc", "json", "xlsx", "xls", "ods", "xml", "pdf"])
def test_a_file_cut_short_is_refused(batches, written, extension):
    content = written(FRAME, extension)
    with pytest.raises(Invalid, match=r"damaged|well-formed|valid JSON"):
        batches(f"data.{extension}", content[: len(content) // 3])


@pytest.mark.parametrize("extension", ["csv.gz", "zip", "parquet", "orc", "json", "jsonl", "ods", "xml", "html", "pdf"])
def test_an_empty_file_is_refused(batches, extension):
    with pytest.raises(Invalid):
        batches(f"data.{extension}", b"")


@pytest.mark.parametrize(("extension", "rows"), [("parquet", 700_000), ("orc", 700_000), ("xml", 135_000)])
def test_a_long_file_comes_in_batches_numbered_in_order(batches, written, extension, rows):
    frame = pl.select(a=pl.int_range(rows), b=1, c=2)
    found = batches(f"data.{extension}", written(frame, extension))
    assert len(found) > 1
    assert pl.concat(batch.columns[0] for batch in found).cast(int).equals(frame["a"])
    assert (pl.concat(batch.rows for batch in found).diff().drop_nulls() == 1).all()


def test_a_missing_extra_is_named_with_its_command(batches, monkeypatch):
    monkeypatch.delitem(sys.modules, "cubemill.ingestion.readers.pdf", raising=False)
    monkeypatch.setitem(sys.modules, "pdfplumber", None)
    with pytest.raises(Invalid, match=r"pip install '\.\[pdf\]'"):
        batches("data.pdf", b"%PDF")


def test_an_unknown_extension_lists_the_known_ones(batches):
    with pytest.raises(Invalid, match=r"\.xlsx.*\.pdf.*\.zip"):
        batches("data.docx", b"")
