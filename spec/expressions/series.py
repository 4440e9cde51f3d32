"""Columns of values as Polars holds them while an expression is evaluated.

Numbers are never floats. A column of them is `Int64` or `Decimal` if all of them fit, and otherwise text.
"""

from collections.abc import Sequence
from decimal import Decimal

import polars as pl

from cubemill.spec.columns import Type
from cubemill.spec.expressions.scalars import plain

_INT64_DIGITS = 18
_DECIMAL_DIGITS = 38


def typed(cells: pl.Series, type: Type) -> pl.Series:
    """Valid cells, as an accepted file holds them, as values of their type."""
    if cells.dtype != pl.String:
        return cells
    match type:
        case Type.INTEGER | Type.NUMBER:
            return _numbers(cells)
        case Type.BOOLEAN:
            return cells == "true"
        case Type.DATE:
            return cells.str.to_date("%Y-%m-%d")
        case Type.TIMESTAMP:
            return cells.str.to_uppercase().str.to_datetime("%+", time_unit="us", time_zone="UTC")
    return cells


def as_text(values: pl.Series, type: Type) -> pl.Series:
    """Values as an accepted file holds them. Equal values have the same text."""
    if type is Type.TIMESTAMP:
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if isinstance(values.dtype, pl.Decimal) and values.dtype.scale:
        return values.cast(pl.String).str.strip_chars_end("0").str.strip_suffix(".")
    return values.cast(pl.String)


def in_one_dtype(numbers: Sequence[pl.Series], *, to_multiply: bool = False) -> list[pl.Series] | None:
    """The numbers in a dtype that also holds their sum, or their product, exactly. None if Polars has none."""
    if any(column.dtype == pl.String for column in numbers):
        return None
    combine = sum if to_multiply else max
    places = combine([getattr(column.dtype, "scale", 0) for column in numbers])
    digits = combine([_whole_digits(column) for column in numbers]) + 1 + places
    if digits > _DECIMAL_DIGITS:
        return None
    fits_integer = not places and digits <= _INT64_DIGITS
    dtype = pl.Int64() if fits_integer else pl.Decimal(_DECIMAL_DIGITS, places)
    return [column.cast(dtype) for column in numbers]


def _whole_digits(numbers: pl.Series) -> int:
    ends = (Decimal(str(end or 0)) for end in (numbers.min(), numbers.max()))
    return max(1, *(end.adjusted() + 1 for end in ends))


def _numbers(texts: pl.Series) -> pl.Series:
    integers = texts.cast(pl.Int64, strict=False)
    if integers.null_count() == texts.null_count():
        return integers
    if not texts.str.contains("[eE]").any():
        lengths = texts.str.len_bytes().cast(pl.Int64)
        points = texts.str.find(".", literal=True).cast(pl.Int64)
        places = int((lengths - points - 1).fill_null(0).to_numpy().max())
        if points.fill_null(lengths).fill_null(0).to_numpy().max() + places <= _DECIMAL_DIGITS:
            return texts.cast(pl.Decimal(_DECIMAL_DIGITS, places))
    distinct = texts.drop_nulls().unique()
    return texts.replace_strict(distinct, [plain(Decimal(text)) for text in distinct], return_dtype=pl.String)
