"""Finding the rare cells that match a pattern, faster than trying the pattern on each."""

import re

import polars as pl

_MIN_CELLS_FOR_POLARS = 500  # each call to Polars costs a tenth of a millisecond, so Python is faster for fewer
_MIN_BYTES_FOR_POLARS = 64 << 10  # Python would hold the GIL for all of a long search


def matching(cells: pl.Series, pattern: str, clue: str) -> pl.Series:
    """The cells that match `pattern`.

    `clue` is a simpler pattern that every such cell contains. One scan for it rules out most columns.
    """
    if not has_clue(cells, clue):
        return cells.clear()
    return cells.filter(cells.str.contains(pattern))


def has_clue(cells: pl.Series, clue: str) -> bool:
    """Whether the cells, put end to end, contain this pattern."""
    if len(cells) < _MIN_CELLS_FOR_POLARS and cells.estimated_size() < _MIN_BYTES_FOR_POLARS:
        return bool(re.search(clue, "".join(filter(None, cells.to_list()))))
    return bool(cells.str.join("").str.contains(clue).item())
