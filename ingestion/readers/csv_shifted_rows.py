"""Finding rows whose cells an unquoted delimiter has shifted, though nothing stands beyond the header.

    id,name,town,remark
    1,North,Pune,
    2,Art, Craft,Agra,

The last row has five cells. Its fifth is empty, and yet every cell after `Art` is in the wrong column.
"""

from dataclasses import replace

import polars as pl

from cubemill.ingestion.readers.base import Cells
from cubemill.ingestion.readers.csv_split import Dialect, Split

EMPTY_SURPLUS = "(an empty cell)"
_USUAL_SHARE = 2 / 3


class ShiftedRows:
    """Finds the rows that have more cells than the header, and than the file's rows usually have."""

    def __init__(self, dialect: Dialect, header_width: int) -> None:
        self._dialect = dialect
        self._width = header_width  # with the empty names that pad it
        self._is_first_block = True
        self._is_ragged = False

    def find(self, block: str, split: Split, first_row: int) -> pl.Series:
        """The numbers of such rows in a block."""
        numbers = pl.Series(dtype=pl.Int64)
        if split.may_have_long_rows:
            rows = self._filled_rows(block)
            if self._is_first_block and rows.height:
                self._learn_widths(rows)
            extra = pl.col("width") - self._width
            # Where rows end as they please, a run of delimiters is padding.
            is_shifted = extra == 1 if self._is_ragged else extra > 0
            numbers = rows.filter(is_shifted)["index"].cast(pl.Int64) + first_row
        if split.row_count:
            self._is_first_block = False
        return numbers

    def _filled_rows(self, block: str) -> pl.DataFrame:
        texts, _ = self._dialect.row_texts(block)
        rows = pl.DataFrame({"text": texts, "width": self._dialect.widths(texts).cast(pl.Int64)}).with_row_index()
        padding = f"{self._dialect.delimiter}{self._dialect.quote} \t\r\n"
        return rows.filter(pl.col("text").str.strip_chars(padding) != "")

    def _learn_widths(self, rows: pl.DataFrame) -> None:
        """Some programs end every row but the header with a delimiter. In a name, a space would follow it."""
        self._is_ragged = (rows["width"] < self._width).any()
        commonest = rows["width"].mode().sort()[0]
        texts = rows.filter(width=commonest)["text"]
        if commonest <= self._width or len(texts) <= _USUAL_SHARE * rows.height:
            return
        delimiter = self._dialect.delimiter
        spaces = self._dialect.outside_quotes(texts).str.count_matches(f"{delimiter} ", literal=True)
        is_like_a_name = (spaces == commonest - self._width) & (spaces < commonest - 2)
        if not is_like_a_name.all():
            self._width = commonest


def with_surplus_in(cells: Cells, row_numbers: pl.Series) -> Cells:
    """Gives these rows a surplus if they have none, so that they are rejected as too long."""
    if row_numbers.is_empty():
        return cells
    surplus = cells.surplus
    if surplus is None:
        surplus = pl.repeat(None, len(cells.rows), dtype=pl.String, eager=True)
    is_blank = (surplus.str.strip_chars() == "").fill_null(True)
    return replace(cells, surplus=surplus.set(is_blank & cells.rows.is_in(row_numbers.implode()), EMPTY_SURPLUS))
