import polars as pl
import pytest

from cubemill.ingestion.readers.base import Cells, Records, Table, row_numbers
from cubemill.ingestion.readers.batching import BATCH_BYTES, with_bounded_batches
from cubemill.spec.columns import columns_of
from tests.harness import schema


def split(batch, **fields):
    table = Table(["a"], lambda: iter([batch]))
    return list(with_bounded_batches(table, columns_of(schema(**fields))).batches())


@pytest.mark.parametrize(
    ("text", "field"), [("x" * 50_000, "string"), ("[" + "[]," * 500 + "[]]", "array")], ids=[1, 2]
)
def test_cells_that_share_one_text_are_split_by_their_decoded_size(text, field):
    texts = pl.Series([text, None]).gather([0, 0, 0, 1] * 1000)
    batches = split(Cells([texts], row_numbers(2, 4000)), a=field)
    assert len(batches) == 5
    assert all(batch.columns[0].str.len_bytes().sum() <= BATCH_BYTES for batch in batches)
    assert pl.concat(batch.rows for batch in batches).to_list() == list(range(2, 4002))


def test_empty_records_are_split_by_the_width_of_the_spec_and_keep_their_errors():
    records = Records([{}] * 5999 + ["{"], range(1, 6001), errors={5999: "cut short"})
    first, last = split(records, **{f"field_{number}": "string" for number in range(100)})
    assert [*first.rows, *last.rows] == list(records.rows)
    assert (first.errors, last.errors) == ({}, {len(last.values) - 1: "cut short"})
