"""Keeping users' text as text in a CSV that a spreadsheet will open."""

import polars as pl

_FORMULA = r"['\s]*[=+\-@]|[\t\r]"
_NUMBER = r"\A-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?\z"


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before any cell that could run as a formula."""
    is_formula = cells.str.contains(rf"\A(?:{_FORMULA})") & ~cells.str.contains(_NUMBER)
    return pl.when(~is_formula).then(cells).otherwise("'" + cells)


def unescape_formulas(cells: pl.Series) -> pl.Series:
    """Removes the apostrophes that `escape_formulas` adds."""
    return cells.str.replace(rf"\A'({_FORMULA})", "${1}")
