"""Rows in the binary form of `COPY`, which spares Postgres the parsing: that is then done on another core."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cubemill.spec.columns import Type

DTYPES = {Type.INTEGER: pl.Int64(), Type.BOOLEAN: pl.Boolean(), Type.TEXT: pl.String(), Type.DATE: pl.Date()}

_HEADER, _TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_DAYS_TO_2000 = 10_957
_ROWS_IN_CACHE = 8192


def stream(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """The columns must be of `DTYPES`."""
    yield _HEADER
    for batch in batches:
        columns = [_Field(column) for column in batch]
        rows = (slice(first, first + _ROWS_IN_CACHE) for first in range(0, batch.height, _ROWS_IN_CACHE))
        yield b"".join(_encode(columns, each).data for each in rows)
    yield _TRAILER


class _Field:
    """A column's values: numbers of one width, or texts end to end. A null has the length -1 and no bytes."""

    def __init__(self, column: pl.Series) -> None:
        self.is_text = column.dtype == pl.String
        if self.is_text:
            self.lengths = column.str.len_bytes().cast(pl.Int64).fill_null(-1).to_numpy()
            self.values = np.frombuffer(column.str.join("").cast(pl.Binary).item(), np.uint8)
        else:
            numbers = column.to_physical() - _DAYS_TO_2000 if column.dtype == pl.Date else column
            self.values = (numbers.fill_null(strategy="zero") if numbers.has_nulls() else numbers).to_numpy()
            self.lengths = np.broadcast_to(self.values.itemsize, len(column))
            if column.has_nulls():
                self.lengths = np.where(column.is_null().to_numpy(), -1, self.lengths)
        self.sizes = np.maximum(self.lengths, 0) if column.has_nulls() else self.lengths
        self.starts = np.cumsum(self.sizes) - self.sizes if self.is_text else self.sizes


def _encode(fields: list[_Field], rows: slice) -> NDArray[np.uint8]:
    """Each row is its number of fields, and then each field's length and bytes."""
    widths = np.sum([field.sizes[rows] for field in fields], axis=0) + 2 + 4 * len(fields)
    ends = np.cumsum(widths)
    content = np.empty(ends[-1] + 8, np.uint8)

    def at_any_byte(dtype: str | np.dtype[np.generic]) -> NDArray[np.generic]:
        return np.ndarray(ends[-1], np.dtype(dtype).newbyteorder(">"), content, strides=(1,))

    at = ends - widths
    at_any_byte("i2")[at] = len(fields)
    at += 2
    for field in fields:
        sizes = field.sizes[rows]
        at_any_byte("i4")[at] = field.lengths[rows]
        at += 4
        if field.is_text:
            starts = field.starts[rows]
            places = np.arange(starts[0], starts[-1] + sizes[-1])
            content[places + np.repeat(at - starts, sizes)] = field.values[starts[0] : starts[-1] + sizes[-1]]
        else:
            filled = sizes > 0 if field.sizes is not field.lengths else slice(None)
            at_any_byte(field.values.dtype)[at[filled]] = field.values[rows][filled]
        at += sizes
    return content[:-8]
