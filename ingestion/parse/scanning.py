"""Finding the rare cells that match a pattern, faster than trying the pattern on each."""

import re

import polars as pl

_MIN_CELLS_FOR_POLARS = 500  # each call to Polars costs a tenth of a millisecond, so Python is faster for fewer
_MIN_BYTES_FOR_POLARS = 64 << 10  # Python would hold the GIL for all of a long search
_NO_INDEXES = pl.Series(dtype=pl.get_index_type())


def matching(cells: pl.Series, pattern: str, clue: str) -> pl.Series:
    """The cells that match `pattern`.

    `clue` is a simpler pattern that every such cell contains. One scan for it rules out most columns.
    """
    if not has_clue(cells, clue):
        return cells.clear()
    return cells.filter(cells.str.contains(pattern))


def has_clue(cells: pl.Series, clue: str) -> bool:
    """Whether the cells, put end to end, contain this pattern."""
    if _are_few(cells):
        return bool(re.search(clue, "".join(filter(None, cells.to_list()))))
    return bool(cells.str.join("").str.contains(clue).item())


def may_contain(cells: pl.Series, clue: str) -> bool:
    """Like `has_clue`, to spare a step that costs no more than a scan. So many cells are not scanned."""
    return not _are_few(cells) or has_clue(cells, clue)


def all_match(cells: pl.Series, pattern: str) -> bool:
    """Whether each cell that is not null contains the pattern, which must mean the same to Python and to Polars."""
    if _are_few(cells):
        search = re.compile(pattern.replace(r"\z", r"\Z")).search
        return all(cell is None or search(cell) for cell in cells.to_list())
    return bool(cells.str.contains(pattern).all())


def true_indexes(mask: pl.Series) -> pl.Series:
    """Like `Series.arg_true`, which costs far more than finding that there are none."""
    if mask.any():
        return mask.arg_true()
    return _NO_INDEXES.clone()


def _are_few(cells: pl.Series) -> bool:
    return len(cells) < _MIN_CELLS_FOR_POLARS and cells.estimated_size() < _MIN_BYTES_FOR_POLARS
