"""Finding the rare cell that matches a pattern, at less than the cost of trying each."""

import polars as pl


def matching(cells: pl.Series, pattern: str, clue: str) -> pl.Series:
    """The cells that match `pattern`. Every such cell must hold `clue`, which one scan of all their text looks for."""
    if not cells.str.join("").str.contains(clue).item():
        return cells.clear()
    return cells.filter(cells.str.contains(pattern))
