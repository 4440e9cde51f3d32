"""Rows in the binary form of `COPY`, so that they are parsed here, on another core, and not by Postgres."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cubemill.spec.columns import Type

DTYPES = {Type.INTEGER: pl.Int64(), Type.BOOLEAN: pl.Boolean(), Type.TEXT: pl.String(), Type.DATE: pl.Date()}

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_DAYS_TO_2000 = 10_957  # Polars counts days from 1970, and Postgres from 2000
_ROWS_IN_CACHE = 8192  # encoded at a time, so that their bytes stay in the CPU's cache


def stream(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Yields the bytes of a binary `COPY` of these batches, whose columns must have types in `DTYPES`."""
    yield _HEADER
    for batch in batches:
        if batch.is_empty():
            continue
        fields = [_Field(column) for column in batch]
        row_ranges = (slice(first, first + _ROWS_IN_CACHE) for first in range(0, batch.height, _ROWS_IN_CACHE))
        yield b"".join(_encode(fields, rows).data for rows in row_ranges)
    yield _TRAILER


class _Field:
    """A column's values: all of one width, or else texts end to end. A null has the length -1 and no bytes."""

    def __init__(self, column: pl.Series) -> None:
        self.is_ragged = column.dtype == pl.String
        self.has_nulls = column.has_nulls()
        if self.is_ragged:
            self.lengths = column.str.len_bytes().cast(pl.Int64).fill_null(-1).to_numpy()
            self.values = np.frombuffer(column.str.join("").cast(pl.Binary).item(), np.uint8)
            if 0 < self.lengths.min() == self.lengths.max():  # as with most codes, which can then be put in whole
                self.is_ragged = False
                self.values = self.values.view(f"V{self.lengths[0]}")
        else:
            self.values = _as_numbers(column).to_numpy()
            self.lengths = np.broadcast_to(self.values.itemsize, len(column))
            if self.has_nulls:
                self.lengths = np.where(column.is_null().to_numpy(), -1, self.lengths)
        self.sizes = self.lengths  # the bytes that each value takes up
        if self.has_nulls:
            self.sizes = np.maximum(self.lengths, 0)
        if self.is_ragged:
            self.starts = np.cumsum(self.sizes) - self.sizes  # where each text begins in `values`


def _as_numbers(column: pl.Series) -> pl.Series:
    """A column of fixed width as Postgres stores it, with 0 in the place of each null."""
    if column.dtype == pl.Date:
        column = column.to_physical() - _DAYS_TO_2000
    if column.has_nulls():
        return column.fill_null(strategy="zero")
    return column


def _encode(fields: list[_Field], rows: slice) -> NDArray[np.uint8]:
    """Encodes these rows, a column at a time. A row is its number of fields, and then each field's length and bytes."""
    row_sizes = np.sum([field.sizes[rows] for field in fields], axis=0) + 2 + 4 * len(fields)
    row_ends = np.cumsum(row_sizes)
    total_size = row_ends[-1]
    content = np.empty(total_size, np.uint8)

    def view_as(dtype: str | np.dtype[np.generic]) -> NDArray[np.generic]:
        """A view in which item `n` is the big-endian value that begins at byte `n` of the content."""
        item = np.dtype(dtype).newbyteorder(">")
        return np.ndarray(max(total_size - item.itemsize + 1, 0), item, content, strides=(1,))

    offsets = row_ends - row_sizes  # where the next write goes in each row
    view_as("i2")[offsets] = len(fields)
    offsets += 2
    for field in fields:
        sizes = field.sizes[rows]
        view_as("i4")[offsets] = field.lengths[rows]
        offsets += 4
        if field.is_ragged:
            starts = field.starts[rows]
            first_byte = starts[0]
            end_byte = starts[-1] + sizes[-1]
            targets = np.arange(first_byte, end_byte) + np.repeat(offsets - starts, sizes)
            content[targets] = field.values[first_byte:end_byte]
        elif field.has_nulls:
            has_value = sizes > 0
            view_as(field.values.dtype)[offsets[has_value]] = field.values[rows][has_value]
        else:
            view_as(field.values.dtype)[offsets] = field.values[rows]
        offsets += sizes
    return content
