"""Rows in the binary form of `COPY`, so that they are parsed here, on another core, and not by Postgres."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cubemill.spec.columns import Type

DTYPES = {Type.INTEGER: pl.Int64(), Type.BOOLEAN: pl.Boolean(), Type.TEXT: pl.String(), Type.DATE: pl.Date()}

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_DAYS_TO_2000 = 10_957  # Polars counts days from 1970, and Postgres from 2000
_ROWS_IN_CACHE = 8192  # encoded at a time, so that their bytes stay in the CPU's cache


class _Texts(NamedTuple):
    """Texts of several lengths, end to end."""

    content: NDArray[np.uint8]
    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]

    def put(self, rows: slice, content: NDArray[np.uint8], offsets: NDArray[np.int64]) -> None:
        starts, sizes = self.starts[rows], self.sizes[rows]
        first_byte, end_byte = starts[0], starts[-1] + sizes[-1]
        targets = np.arange(first_byte, end_byte) + np.repeat(offsets - starts, sizes)
        content[targets] = self.content[first_byte:end_byte]


class _WithNulls(NamedTuple):
    """Numbers, of which some take up no bytes."""

    values: NDArray[Any]
    sizes: NDArray[np.int64]

    def put(self, rows: slice, content: NDArray[np.uint8], offsets: NDArray[np.int64]) -> None:
        has_value = self.sizes[rows] > 0
        _at_each_byte(content, self.values.dtype)[offsets[has_value]] = self.values[rows][has_value]


class _Fixed:
    """Neighbouring values that each have one size in all rows. Together they cost little more to put than one does."""

    def __init__(self, columns: Iterable[NDArray[Any]], height: int) -> None:
        self._columns = {str(place): column for place, column in enumerate(columns)}
        dtype = np.dtype([(name, column.dtype.newbyteorder(">")) for name, column in self._columns.items()])
        self.sizes = np.broadcast_to(dtype.itemsize, height)
        self._records = np.empty(min(height, _ROWS_IN_CACHE), dtype)
        for name, column in self._columns.items():
            if column.ndim == 0:  # the same in every row
                self._records[name] = column

    def put(self, rows: slice, content: NDArray[np.uint8], offsets: NDArray[np.int64]) -> None:
        records = self._records[: len(offsets)]
        for name, column in self._columns.items():
            if column.ndim:
                records[name] = column[rows]
        as_bytes = records.view(f"V{records.itemsize}")
        _at_each_byte(content, as_bytes.dtype)[offsets] = as_bytes


_Part: TypeAlias = _Texts | _WithNulls | _Fixed


def stream(batches: Iterable[pl.DataFrame]) -> Iterator[memoryview]:
    """Yields the bytes of a binary `COPY` of these batches, whose columns must have types in `DTYPES`."""
    yield memoryview(_HEADER)
    for batch in batches:
        if batch.height:
            yield _encode(_parts(batch), batch.height).data
    yield memoryview(_TRAILER)


def _parts(batch: pl.DataFrame) -> list[_Part]:
    """A row is its number of fields, and then each field's length and bytes."""
    pieces: list[Any] = [np.array(batch.width, np.int16)]
    for column in batch:
        pieces += _text_field(column) if column.dtype == pl.String else _number_field(column)
    parts: list[_Part] = []
    for is_fixed, run in groupby(pieces, key=lambda piece: isinstance(piece, np.ndarray)):
        if is_fixed:
            parts.append(_Fixed(run, batch.height))
        else:
            parts += run
    return parts


def _text_field(column: pl.Series) -> tuple[NDArray[np.int32], NDArray[Any] | _Texts]:
    """The lengths and the values. A null has the length -1 and no bytes."""
    lengths = column.str.len_bytes().cast(pl.Int32).fill_null(-1).to_numpy()
    content = np.frombuffer(column.str.join("").cast(pl.Binary).item(), np.uint8)
    if 0 < lengths.min() == lengths.max():  # as with most codes
        return np.array(lengths[0]), content.view(f"V{lengths[0]}")
    sizes = np.maximum(lengths, 0, dtype=np.int64)
    return lengths, _Texts(content, np.cumsum(sizes) - sizes, sizes)


def _number_field(column: pl.Series) -> tuple[NDArray[np.int32], NDArray[Any] | _WithNulls]:
    if column.dtype == pl.Date:
        column = column.to_physical() - _DAYS_TO_2000
    if not column.has_nulls():
        values = column.to_numpy()
        return np.array(values.itemsize, np.int32), values
    values = column.fill_null(strategy="zero").to_numpy()
    lengths = np.where(column.is_null().to_numpy(), -1, values.itemsize)
    return lengths.astype(np.int32), _WithNulls(values, np.maximum(lengths, 0))


def _encode(parts: list[_Part], height: int) -> NDArray[np.uint8]:
    row_sizes = np.zeros(height, np.int64)
    for part in parts:
        row_sizes += part.sizes
    row_starts = np.cumsum(row_sizes) - row_sizes
    content = np.empty(row_sizes.sum(), np.uint8)
    for first in range(0, height, _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        offsets = row_starts[rows].copy()  # where the next part goes in each row
        for part in parts:
            part.put(rows, content, offsets)
            offsets += part.sizes[rows]
    return content


def _at_each_byte(content: NDArray[np.uint8], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A view in which item `n` is the big-endian value that begins at byte `n`."""
    return np.ndarray(max(len(content) - dtype.itemsize + 1, 0), dtype.newbyteorder(">"), content, strides=(1,))
