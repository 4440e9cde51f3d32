"""Writes a Polars or pandas frame as Parquet, which keeps each value and its type."""

from datetime import datetime
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow.parquet import write_table

from cubemill.core.errors import Invalid

if TYPE_CHECKING:
    import pandas as pd


def write_parquet(frame: "pl.DataFrame | pl.LazyFrame | pd.DataFrame", file: BinaryIO) -> None:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        _plain_polars(frame.lazy()).sink_parquet(file)
    elif any(kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas") for kind in type(frame).__mro__):
        write_table(_table_of_pandas(frame), file)
    else:
        raise TypeError(f"upload takes a path, or a Polars or pandas frame, and not a {type(frame).__name__}")


def _plain_polars(frame: pl.LazyFrame) -> pl.LazyFrame:
    """The frame without the types that only Polars can read back from Parquet."""
    for name, dtype in frame.collect_schema().items():
        if dtype == pl.Object:
            raise Invalid(f"The column '{name}' holds Python objects; give it one of Polars's own types")
    return frame.cast({pl.Int128: pl.Decimal(38, 0), pl.UInt128: pl.Decimal(38, 0)})


def _table_of_pandas(frame: "pd.DataFrame") -> pa.Table:
    """An index that has a name, as after `groupby`, is data and becomes a column. NaN is a missing value."""
    if frame.columns.nlevels > 1:
        raise Invalid("The frame's columns have several levels; give each column one name")
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(named_levels)
    arrays = [_array_of_pandas(column) for _, column in frame.items()]
    return pa.table(arrays, names=[str(name) for name in frame.columns])


def _array_of_pandas(column: "pd.Series") -> pa.Array:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype) and pd.api.types.is_float_dtype(column.dtype.categories):
        column = column.astype(column.dtype.categories.dtype)  # as an object, a float32 would gain digits
    if column.dtype != object and not isinstance(column.dtype, pd.CategoricalDtype | pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(column, from_pandas=True)

    objects = column.astype(object)
    values = objects.where(objects.notna(), None).tolist()
    kinds = {_kind_of(value) for value in values if value is not None}
    if len(kinds) > 1:  # Arrow would convert some without a word, such as a date and time to its date
        raise Invalid(
            f"The column '{column.name}' mixes {' and '.join(sorted(kinds))}; "
            "give it one type, as with astype('string') or pandas.to_numeric"
        )
    if kinds == {"numbers"}:  # as decimals, since neither an int64 nor a float holds them all
        values = [None if value is None else Decimal(str(value)) for value in values]
    elif kinds in ({"Period"}, {"Interval"}):  # Arrow would store the month 2024-03 as 650
        values = [None if value is None else str(value) for value in values]
    try:
        return pa.array(values)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise Invalid(f"The column '{column.name}' cannot be sent ({error}); give it another type") from None


def _kind_of(value: object) -> str:
    if isinstance(value, str):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "booleans"
    if isinstance(value, Real | Decimal):
        return "numbers"
    if isinstance(value, datetime):
        return "times with a zone" if value.tzinfo else "times with no zone"
    return type(value).__name__
