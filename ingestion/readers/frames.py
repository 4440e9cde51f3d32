"""Parquet and ORC files, whose typed values become text cells that parse back to exactly the same values."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from cubemill.core.confined import read_in_child
from cubemill.ingestion.readers import arrow_process
from cubemill.ingestion.readers.base import Cells, Table, row_numbers
from cubemill.ingestion.readers.batching import BATCH_BYTES
from cubemill.ingestion.readers.registry import library_errors_as_invalid


def typed_tables(content: BinaryIO, names: list[str], file_format: str) -> list[Table]:
    """The table of a "Parquet" or "ORC" file. Rows are numbered from 2, as if a header stood above them."""
    if not names:
        return []
    arguments = (file_format.lower(), str(BATCH_BYTES // 2))
    step = f"500 rows of the {file_format} file"

    def batches() -> Iterator[Cells]:
        row = 2
        with library_errors_as_invalid(f"{file_format} file"):
            for batch in read_in_child(arrow_process.__file__, content, *arguments, step=step):
                yield _cells(pl.DataFrame(batch), row)
                row += batch.num_rows

    return [Table(names, batches)]


def _cells(frame: pl.DataFrame, first_row: int) -> Cells:
    texts = frame.select(_as_text(pl.col(name), dtype) for name, dtype in frame.schema.items()).get_columns()
    exact = {}
    errors = {}
    for position, values in enumerate(frame):
        if values.dtype.is_float() or values.name.endswith(arrow_process.NUMBER):
            exact[position] = values.is_not_null()
        if values.dtype.is_float():
            errors[position] = ~values.is_finite().fill_null(True)
        elif values.name.endswith(arrow_process.NESTED):
            errors[position] = values.eq_missing(arrow_process.NAN)
    return Cells(texts, row_numbers(first_row, frame.height), exact=exact, errors=errors)


def _as_text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float():  # a code in a column with gaps is often stored as 731.0
        return values.cast(pl.String).str.strip_suffix(".0")
    if dtype.is_temporal():
        return values.map_batches(_temporal_texts, pl.String)
    return values.cast(pl.String)


def _temporal_texts(values: pl.Series) -> pl.Series:
    """Dates, times and durations in ISO 8601. Each distinct value is formatted once."""
    distinct = values.unique()
    match values.dtype:
        case pl.Datetime(time_zone=None):
            texts = distinct.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
        case pl.Datetime():
            texts = distinct.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        case pl.Time():
            texts = distinct.dt.to_string("%H:%M:%S%.f")
        case _:
            texts = distinct.dt.to_string("iso")
    return values.to_physical().replace_strict(distinct.to_physical(), texts, default=None, return_dtype=pl.String)
