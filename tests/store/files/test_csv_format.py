"""The CSV of accepted rows gives back exactly what went in."""

import io

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from cubemill.store.files import csv_format

CELLS = st.none() | st.text(' ,"\r\n\\.a\ufeff', max_size=4)


@given(st.integers(1, 3), st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1), st.integers(1, 40))
def test_rows_survive_however_they_are_batched(width, cells, batch_bytes):
    names, rows = ["a", "b", "c"][:width], [row[:width] for row in cells]
    content = csv_format.header(names) + csv_format.encode(
        pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    )
    batches = csv_format.batches(io.BytesIO(content + b'torn,"tail'), len(content), batch_bytes)
    assert [row for batch in batches for row in batch.rows()] == rows
