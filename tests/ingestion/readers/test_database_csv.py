from decimal import Decimal

import pytest

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers import database_csv
from tests.harness import schema


def test_only_a_column_of_text_follows_the_decimal_option(load):
    content = b'"a:b:number",rate:text\n1.234,"1,5"\n,1.234\nNaN,1\n'
    record = schema(share="number", rate="number")
    rows = [(Decimal("1.234"), Decimal("1.5")), (None, Decimal(1234))]
    assert load(record, "a.dbcsv", content, decimal=",", columns='{"a:b": "share"}') == (rows, [4])


@pytest.mark.parametrize("block_bytes", range(1, 12))
def test_a_block_may_end_anywhere(batches, monkeypatch, block_bytes):
    monkeypatch.setattr(database_csv, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(database_csv, "_FIRST_BLOCK_BYTES", block_bytes)
    read = batches("a.dbcsv", 'note:text,id:number\n"a\n""\n\n\n\n\n\n\n\n\n\n",1\n"",2\n,3\nಶ,4\n'.encode())
    rows = [row for cells in read for row in zip(cells.rows, *cells.columns, strict=True)]
    assert rows == [(2, 'a\n"' + 10 * "\n", "1"), (3, "", "2"), (4, None, "3"), (5, "ಶ", "4")]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"id,mark\n1,2\n", "does not end in :text or :number"),
        (b"id:text,mark:number\n\n\n", "fewer than 2 cells"),
        (b"id:text,mark:number\n1,2,3\n", "more fields"),
        (b"id:text,mark:number\n1,2", "ends within a row"),
        (b'id:text,mark:number\n"1,2\n', "ends within a row"),
        (b"id:text\n\xff\n", "utf-8"),
        pytest.param(b'id:text\n"' + b"x" * (20 << 20), "past the limit", id="endless row"),
    ],
)
def test_a_damaged_file_is_refused(batches, content, problem):
    with pytest.raises(Invalid, match=problem):
        batches("a.dbcsv", content)
