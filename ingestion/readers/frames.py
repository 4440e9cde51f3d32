"""Turning typed data frames, from Parquet or ORC, into text cells that parse back to exactly the same values."""

import math
from collections.abc import Iterable, Iterator

import polars as pl

from cubemill.core.serialization import encode_json_text
from cubemill.ingestion.readers.base import Cells, row_numbers

BATCH_CELLS = 1_000_000

_NAN = "NaN"


def cells_of(frames: Iterable[pl.DataFrame]) -> Iterator[Cells]:
    """One batch for each frame. Rows are numbered from 2, as if a header stood above them."""
    row = 2
    for frame in frames:
        frame.columns = [str(position) for position in range(frame.width)]  # Polars takes some names for patterns
        as_text = [_as_text(pl.nth(position), dtype) for position, dtype in enumerate(frame.dtypes)]
        texts = frame.select(as_text).get_columns()
        exact = {}
        errors = {}
        for position, values in enumerate(frame):
            if values.dtype.is_float() or values.dtype.is_decimal():
                exact[position] = values.is_not_null()
            if values.dtype.is_float():
                errors[position] = ~values.is_finite().fill_null(True)
            elif values.dtype.is_nested():
                errors[position] = texts[position].eq_missing(_NAN)
        yield Cells(texts, row_numbers(row, frame.height), exact=exact, errors=errors)
        row += frame.height


def _as_text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float():  # a code in a column with gaps is often stored as 731.0
        return values.cast(pl.String).str.strip_suffix(".0")
    if dtype.is_temporal():
        return values.map_batches(_temporal_texts, pl.String)
    if dtype.is_nested() or dtype == pl.Binary:
        return values.map_batches(_object_texts, pl.String)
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


def _object_texts(values: pl.Series) -> pl.Series:
    return pl.Series([_object_text(value) for value in values.to_list()], dtype=pl.String)


def _object_text(value: object) -> str | None:
    """Lists and structs as JSON; bytes as UTF-8 text or, failing that, in hex."""
    if value is None:
        return None
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"\\x{value.hex()}"
    if _has_non_finite(value):  # JSON has no NaN or infinity, and the encoder would quietly write null
        return _NAN
    return encode_json_text(value)


def _has_non_finite(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_non_finite, value.values()))
    if isinstance(value, list):
        return any(map(_has_non_finite, value))
    return isinstance(value, float) and not math.isfinite(value)
