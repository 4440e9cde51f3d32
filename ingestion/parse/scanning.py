"""Finding the rare cell that matches a pattern, at less than the cost of trying each."""

import re

import polars as pl

_QUICKER_IN_PYTHON = 500  # cells: each call to Polars costs a tenth of a millisecond


def matching(cells: pl.Series, pattern: str, clue: str) -> pl.Series:
    """The cells that match `pattern`. Every such cell must hold `clue`, which one scan of all their text looks for."""
    if len(cells) < _QUICKER_IN_PYTHON:
        has_clue = re.search(clue, "".join(filter(None, cells.to_list())))
    else:
        has_clue = cells.str.join("").str.contains(clue).item()
    return cells.filter(cells.str.contains(pattern)) if has_clue else cells.clear()
