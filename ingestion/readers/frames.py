"""From typed frames to cells, with every value spelt so that it reads back exactly."""

import math
from collections.abc import Iterable, Iterator

import polars as pl

from cubemill.core.serialization import encode_json_text
from cubemill.ingestion.readers.base import Cells, row_numbers

BATCH_CELLS = 1_000_000

_NAN = "NaN"


def cells_of(frames: Iterable[pl.DataFrame]) -> Iterator[Cells]:
    """Rows are numbered as if a header stood above them."""
    row = 2
    for frame in frames:
        frame.columns = [str(at) for at in range(frame.width)]  # Polars takes some names for patterns
        texts = frame.select(_spelt(pl.nth(at), dtype) for at, dtype in enumerate(frame.dtypes)).get_columns()
        exact, errors = {}, {}
        for at, values in enumerate(frame):
            if values.dtype.is_float() or values.dtype.is_decimal():
                exact[at] = values.is_not_null()
            if values.dtype.is_float():
                errors[at] = ~values.is_finite().fill_null(True)
            elif values.dtype.is_nested():
                errors[at] = texts[at].eq_missing(_NAN)
        yield Cells(texts, row_numbers(row, frame.height), exact=exact, errors=errors)
        row += frame.height


def _spelt(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_float():  # a code in a column with gaps is often stored as 731.0
        return values.cast(pl.String).str.strip_suffix(".0")
    if dtype.is_temporal():
        return values.map_batches(_iso, pl.String)
    if dtype.is_nested() or dtype == pl.Binary:
        return values.map_batches(lambda each: pl.Series(map(_text, each.to_list()), dtype=pl.String), pl.String)
    return values.cast(pl.String)


def _iso(values: pl.Series) -> pl.Series:
    """Each distinct value is formatted once."""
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


def _text(value: object) -> str | None:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"\\x{value.hex()}"
    if _holds_nan(value):  # JSON has none, and the encoder would quietly write null
        return _NAN
    return None if value is None else encode_json_text(value)


def _holds_nan(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_nan, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and not math.isfinite(value)
