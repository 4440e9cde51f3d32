"""Finding the rows that would be too large for a Postgres page.

Postgres compresses long values or moves them out of the row (TOAST), so only a spec of many columns can have such rows.
"""

import polars as pl

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec

_ROW_BYTES = 8160
_HEADER_BYTES = 23
_FIXED_BYTES = {Type.INTEGER: 8, Type.TIMESTAMP: 8, Type.DATE: 4, Type.BOOLEAN: 1}  # each is aligned to its size
_MAX_INLINE_BYTES = 24  # a longer value is compressed to this, or else moved out of the row
_COMPRESSED_BYTES = _MAX_INLINE_BYTES + 3  # with its alignment
_POINTER_BYTES = 18

TOO_WIDE = f"must fit the {_ROW_BYTES:,} bytes that Postgres holds in a row; fill fewer columns, or split the spec"


def is_wide(spec: Spec) -> bool:
    """Whether the spec has so many columns that a row could be too large."""
    return len(spec.columns) * (_COMPRESSED_BYTES + 1) > _ROW_BYTES - 64


def too_wide(spec: Spec, rows: pl.DataFrame) -> pl.Series:
    """The indexes of the rows that are too large. The cells are text, as in an accepted file."""
    candidates = (_row_bytes(spec, rows, precise=False) > _ROW_BYTES).arg_true()
    if candidates.is_empty():
        return candidates
    return candidates.filter(_row_bytes(spec, rows[candidates], precise=True) > _ROW_BYTES)


def _row_bytes(spec: Spec, rows: pl.DataFrame, *, precise: bool) -> pl.Series:
    """An upper bound on the size of each row. `precise` gives a tighter bound, and is slower."""
    present = set(rows.columns)
    columns = [column for column in spec.columns if column.name in present]
    sizes = rows.select(_value_bytes(column, precise=precise).alias(column.name) for column in columns)

    # The table adds `_file_id` and `_version`. A keyed load also adds the row's number, which may be null, and a flag.
    if spec.unique_columns:
        extra_columns, extra_bytes = 4, 25
    else:
        extra_columns, extra_bytes = 2, 16
    has_nulls = sizes.select(pl.any_horizontal(pl.all().is_null())).to_series()
    has_nulls |= bool(spec.unique_columns) or len(columns) < len(spec.columns)
    null_bitmap_bytes = has_nulls.cast(pl.UInt32) * ((len(spec.columns) + extra_columns + 7) // 8)
    header_bytes = _aligned(null_bitmap_bytes + _HEADER_BYTES, 8)
    return header_bytes + _aligned(_data_bytes(columns, sizes, rows.height), 8) + extra_bytes


def _data_bytes(columns: list[Column], sizes: pl.DataFrame, height: int) -> pl.Series:
    """The bytes that each row's values take when laid end to end, with the padding that aligns them."""
    end = pl.zeros(height, pl.UInt32, eager=True)
    known_alignment = 8  # `end` is a multiple of this in every row
    for column in columns:
        size = sizes[column.name]
        alignment = _FIXED_BYTES.get(column.type, 1)
        start = end
        if alignment > known_alignment:
            start = _aligned(end, alignment)
        if size.has_nulls():  # a null takes no bytes and no padding
            end = (start + size).zip_with(size.is_not_null(), end)
            known_alignment = min(known_alignment, alignment)
        else:
            end = start + size
            known_alignment = alignment
    return end


def _value_bytes(column: Column, *, precise: bool) -> pl.Expr:
    """An upper bound on the bytes that each value takes in its row. Null for a null."""
    cell = pl.col(column.name)
    if column.type is Type.NUMBER:  # two bytes for four digits, counted from the point
        size = 3 + 2 * ((cell.str.len_bytes() + 5) // 4) + 2 * cell.str.contains("[eE]").cast(pl.UInt32)
        return size.clip(upper_bound=_COMPRESSED_BYTES)
    if column.type is Type.TEXT:
        size = cell.str.len_bytes() + 1
        size_if_long = pl.lit(_COMPRESSED_BYTES, pl.UInt32)
        if precise:  # text of many different characters cannot be compressed enough, so only a pointer stays
            is_varied = cell.str.head(100).str.split("").list.n_unique() > 14
            size_if_long = pl.when(is_varied).then(_POINTER_BYTES).otherwise(size_if_long)
        return pl.when(size > _MAX_INLINE_BYTES).then(size_if_long).otherwise(size).cast(pl.UInt32)
    return pl.when(cell.is_not_null()).then(pl.lit(_FIXED_BYTES.get(column.type, _COMPRESSED_BYTES), pl.UInt32))


def _aligned(offsets: pl.Series, to: int) -> pl.Series:
    return (offsets + (to - 1)) // to * to
