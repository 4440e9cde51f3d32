"""A sheet as its sender saw it: the one form in which workbooks, web pages and PDFs are handed over.

Only filled cells are kept, so a sheet costs what it holds and not what it spans. Rows are numbered from 1, as a
spreadsheet shows them, and columns from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings

UNCALCULATED = "(a formula with no saved result)"
BYTES_PER_CELL = 32  # against the limit on cells, this much text counts as one more
CELLS_PER_MERGED_PLACE = 4  # for the memory that it takes to resolve
_CELLS_PER_SHEET = 250  # for the time that it takes to find its header

CELL_SCHEMA = pl.Schema(
    {"row": pl.UInt32(), "column": pl.UInt32(), "text": pl.String(), "kind": pl.UInt8(), "format": pl.UInt32()}
)
_REPEATED_CELL_SCHEMA = pl.Schema({**CELL_SCHEMA, "height": pl.UInt32(), "width": pl.UInt32()})
_BUFFERED_CELLS = 50_000


class Kind(IntEnum):
    TEXT = 0
    NUMBER = 1  # its text is the stored number, which its format may show as a date, a percentage or a code
    ERROR = 2


class Cell(NamedTuple):
    text: str
    kind: Kind = Kind.TEXT
    format: str = ""  # a number format as Excel writes it, such as `0.0%`


class Merge(NamedTuple):
    """Cells that are shown as one, which has the value of the top left cell. The bounds are inclusive."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class Sheet:
    name: str | None
    cells: pl.DataFrame  # in `CELL_SCHEMA`, sorted by row
    formats: Sequence[str]  # a cell's `format` is a position in these
    merges: Sequence[Merge]
    hidden_rows: Sequence[range]
    sum_rows: Sequence[int]  # the row of each formula that adds up its own column
    counts_from_1904: bool  # whether dates are days since 1904, as on old Macs
    running_size: int  # of this sheet and the file's earlier ones, as counted against the limit on cells


class SheetBuilder:
    """Collects a sheet, and refuses it as soon as it and the file's earlier sheets hold too many cells."""

    def __init__(self, settings: Settings, earlier: Sequence[Sheet]) -> None:
        self.merges: list[Merge] = []
        self.sum_rows: list[int] = []
        self._settings = settings
        self._size = earlier[-1].running_size if earlier else 0
        self._hidden_rows: list[range] = []
        self._formats = {"": 0}
        self._frames = [pl.DataFrame(schema=CELL_SCHEMA)]
        self._buffer: list[tuple[int, int, str, int, int, int, int]] = []

    def format_position(self, number_format: str) -> int:
        return self._formats.setdefault(number_format, len(self._formats))

    def add(self, row: int, column: int, cell: Cell, height: int = 1, width: int = 1) -> None:
        """Adds a cell or, with `height` and `width`, a block of equal cells."""
        text, kind, number_format = cell
        if not text:
            return
        self._count(height * width * (1 + len(text.encode()) // BYTES_PER_CELL))
        self._buffer.append((row, column, text, int(kind), self.format_position(number_format), height, width))
        if len(self._buffer) == _BUFFERED_CELLS:
            self._flush()

    def add_frame(self, cells: pl.DataFrame) -> None:
        """Adds filled cells that are in `CELL_SCHEMA` already."""
        self._count(int(cell_sizes(cells["text"]).sum()))
        self._frames.append(cells)

    def add_merge(self, merge: Merge) -> None:
        if merge.bottom > merge.top or merge.right > merge.left:
            self._count(CELLS_PER_MERGED_PLACE)
            self.merges.append(merge)

    def hide_rows(self, first: int, count: int = 1) -> None:
        stop = first + count
        if self._hidden_rows and self._hidden_rows[-1].stop == first:
            first = self._hidden_rows.pop().start
        else:
            self._count(1)
        self._hidden_rows.append(range(first, stop))

    def build(self, name: str | None, *, counts_from_1904: bool = False) -> Sheet:
        self._count(_CELLS_PER_SHEET)
        self._flush()
        cells = pl.concat(self._frames, rechunk=False)
        if not cells["row"].is_sorted():
            cells = cells.sort("row")
        formats = list(self._formats)
        return Sheet(name, cells, formats, self.merges, self._hidden_rows, self.sum_rows, counts_from_1904, self._size)

    def _count(self, size: int) -> None:
        self._size += size
        check_size(self._size, self._settings)

    def _flush(self) -> None:
        if not self._buffer:
            return
        cells = pl.DataFrame(list(zip(*self._buffer, strict=True)), _REPEATED_CELL_SCHEMA, orient="col")
        self._buffer = []
        for start, length in (("row", "height"), ("column", "width")):
            if (cells[length] > 1).any():
                places = pl.int_ranges(start, pl.col(start) + pl.col(length), dtype=pl.UInt32)
                cells = cells.with_columns(places).explode(start)
        self._frames.append(cells.select(CELL_SCHEMA.names()))


def cell_sizes(texts: pl.Series) -> pl.Series:
    """What each cell counts against the limit on cells."""
    return (texts.str.len_bytes() // BYTES_PER_CELL).cast(pl.Int64) + 1


def check_size(cell_count: int, settings: Settings) -> None:
    if cell_count > settings.max_sheet_cells:
        raise Invalid(
            f"{settings.limit_message('max_sheet_cells', 'The number of cells, with long texts counted as several,')}. "
            "Delete any stray cell far from the table, split the file, or save it as CSV"
        )


def cell_key() -> pl.Expr:
    """One number for a cell's row and column."""
    return pl.col("row").cast(pl.UInt64) * 2**32 + pl.col("column")


def rows_between(cells: pl.DataFrame, first: int, last: int) -> pl.DataFrame:
    """The cells of these rows, from a frame that is sorted by row."""
    start = cells["row"].search_sorted(first, side="left")
    end = cells["row"].search_sorted(last, side="right")
    return cells.slice(start, max(0, end - start))


def column_position(letters: str) -> int:
    """0 for column `A`, 26 for `AA`."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def cell_name(row: int, column: int) -> str:
    """Such as `AA7`."""
    letters = ""
    while column >= 0:
        column, last = divmod(column, 26)
        letters = chr(ord("A") + last) + letters
        column -= 1
    return f"{letters}{row}"
