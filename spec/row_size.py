"""Which rows Postgres could not hold. Long values are stored apart from their row, so only wide specs have any."""

import polars as pl

from cubemill.spec.columns import Column, Type
from cubemill.spec.model import Spec

_ROW_BYTES = 8160
_HEADER_BYTES = 23
_FIXED_BYTES = {Type.INTEGER: 8, Type.TIMESTAMP: 8, Type.DATE: 4, Type.BOOLEAN: 1}  # each is aligned to its size
_LONGEST_IN_ROW = 24  # a longer value is compressed to this, or else stored apart
_COMPRESSED_BYTES = _LONGEST_IN_ROW + 3  # with its alignment
_POINTER_BYTES = 18

TOO_WIDE = f"must fit the {_ROW_BYTES:,} bytes that Postgres holds in a row; fill fewer columns, or split the spec"


def is_wide(spec: Spec) -> bool:
    return len(spec.columns) * (_COMPRESSED_BYTES + 1) > _ROW_BYTES - 64


def too_wide(spec: Spec, rows: pl.DataFrame) -> pl.Series:
    """The indexes of such rows among these, which are as the landed file spells them."""
    doubtful = (_row_bytes(spec, rows, closely=False) > _ROW_BYTES).arg_true()
    return doubtful.filter(_row_bytes(spec, rows[doubtful], closely=True) > _ROW_BYTES) if len(doubtful) else doubtful


def _row_bytes(spec: Spec, rows: pl.DataFrame, *, closely: bool) -> pl.Series:
    """Never less than the truth."""
    present = set(rows.columns)
    columns = [column for column in spec.columns if column.name in present]
    sizes = rows.select(_value_bytes(column, closely=closely).alias(column.name) for column in columns)
    end, alignment = pl.zeros(rows.height, pl.UInt32, eager=True), 8  # which `end` is known to have
    for column in columns:
        size, needed = sizes[column.name], _FIXED_BYTES.get(column.type, 1)
        start = end if needed <= alignment else _aligned(end, needed)
        end = (start + size).zip_with(size.is_not_null(), end) if size.has_nulls() else start + size
        alignment = min(alignment, needed) if size.has_nulls() else needed

    # Then come `_file_id` and `_version`; a keyed load adds the row's number, which may be null, and a flag.
    added, added_bytes = (4, 25) if spec.unique_columns else (2, 16)
    has_nulls = sizes.select(pl.any_horizontal(pl.all().is_null())).to_series()
    has_nulls |= bool(spec.unique_columns) or len(columns) < len(spec.columns)
    null_flags = has_nulls.cast(pl.UInt32) * ((len(spec.columns) + added + 7) // 8)
    return _aligned(null_flags + _HEADER_BYTES, 8) + _aligned(end, 8) + added_bytes


def _value_bytes(column: Column, *, closely: bool) -> pl.Expr:
    cell = pl.col(column.name)
    if column.type is Type.NUMBER:  # two bytes for four digits, counted from the point
        size = 3 + 2 * ((cell.str.len_bytes() + 5) // 4) + 2 * cell.str.contains("[eE]").cast(pl.UInt32)
        return size.clip(upper_bound=_COMPRESSED_BYTES)
    if column.type is Type.TEXT:
        size, long = cell.str.len_bytes() + 1, pl.lit(_COMPRESSED_BYTES, pl.UInt32)
        if closely:  # text of so many different characters cannot be compressed enough
            is_varied = cell.str.head(100).str.split("").list.n_unique() > 14
            long = pl.when(is_varied).then(_POINTER_BYTES).otherwise(long)
        return pl.when(size > _LONGEST_IN_ROW).then(long).otherwise(size).cast(pl.UInt32)
    return pl.when(cell.is_not_null()).then(pl.lit(_FIXED_BYTES.get(column.type, _COMPRESSED_BYTES), pl.UInt32))


def _aligned(offsets: pl.Series, to: int) -> pl.Series:
    return (offsets + (to - 1)) // to * to
