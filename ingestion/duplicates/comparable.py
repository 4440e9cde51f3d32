"""Accepted values in a form in which equal values are equal, however each was written."""

import polars as pl

from cubemill.spec.columns import Column, Type


def comparable(column: Column) -> pl.Expr:
    """The column of an accepted file, read as text."""
    text = pl.col(column.name)
    if column.type is Type.TIMESTAMP:
        return as_instant(text)
    if column.type is Type.NUMBER:
        # Beyond fifteen digits, different numbers may be one float; so the significant digits are compared too.
        digits = text.str.replace(r"[eE].*", "").str.replace_all(r"[^0-9]", "").str.strip_chars("0")
        return pl.struct(value=text.cast(pl.Float64) + 0.0, digits=digits).alias(column.name)
    if column.type is Type.JSON:
        return text.str.replace_all(" ", "", literal=True)
    return text


def as_instant(text: pl.Expr) -> pl.Expr:
    """RFC 3339 times, with any offset, in UTC."""
    return text.str.to_uppercase().str.to_datetime("%+", time_unit="us", time_zone="UTC")
