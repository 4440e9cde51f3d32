"""Splitting delimited text into cells: RFC 4180, in which a quote inside an unquoted cell is a character.

A row is regular if it is no wider than the header and each cell is either fully quoted or has no quote. Polars reads
those. One grammar, written as regular expressions, finds the irregular rows, and only they are split in Python.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from cubemill.ingestion.readers.base import Cells, row_numbers

_LINE_END = r"(?:\r\n|\n|\r)"
_LINE = re.compile(rf"([^\r\n]*)(?:{_LINE_END}|\Z)")
_SPARE_CELLS = 3  # a row that has too many cells seldom has more than this many extra
_MAX_BATCH_CELLS = 4 << 20  # short rows take far more memory as cells than as text


class Split(NamedTuple):
    """The result of splitting a block of text."""

    batches: Iterable[Cells]
    row_count: int  # including the empty rows, which the batches may leave out
    unfinished: str = ""  # the rest of the text, from the row that leaves a quote open
    may_have_long_rows: bool = True  # rows with more cells than the header, be they empty


class Row(list[str]):
    """A row's cells, the dialect that split them, and the offset in the text at which the row ends."""

    def __init__(self, dialect: "Dialect", cells: Iterable[str] = (), end: int = 0) -> None:
        super().__init__(cells)
        self.dialect = dialect
        self.end = end


class Dialect:
    """A delimiter and a quote character, and how text is split with them. An empty quote turns quoting off."""

    def __init__(self, delimiter: str, quote: str) -> None:
        self.delimiter = delimiter
        self.quote = quote

        # `d` and `q` are the delimiter and the quote, escaped. With quoting off, `q` is a code point that is not text.
        d = rf"\x{ord(delimiter):02x}"
        q = rf"\x{ord(quote):02x}" if quote else r"\x{10FFFF}"
        padding = "" if delimiter == " " else " *"
        inside_quotes = f"[^{q}]*(?:{q}{q}[^{q}]*)*"
        rest_of_cell = rf"[^{d}\r\n]*"
        # An unquoted cell does not begin with a quote, or it does but goes on after closing it: `"Best" school`.
        plain_start = rf"[^ {q}{d}\r\n]"
        quoted_start = rf"{q}[^{q}{d}\r\n]*{q}[^{q}{d}\r\n]"
        unquoted = f"{padding}(?:{plain_start}{rest_of_cell}|{quoted_start}{rest_of_cell})?"
        cell = f"(?:{padding}{q}{inside_quotes}{q}{padding}|{unquoted})"
        regular_cell = rf"(?:{q}{inside_quotes}{q}|[^{q}{d}\r\n]*)"

        self._escaped_delimiter = d
        self._quoted_text = f"{q}[^{q}]*{q}"
        self._cell_and_its_end = f"{cell}(?:{d}|{_LINE_END})"
        self._any_row = f"{cell}(?:{d}{cell})*{_LINE_END}"
        self._regular_row = f"{regular_cell}(?:{d}{regular_cell})*"
        self._row_with_open_quote = rf"\A(?:{cell}{d})*{padding}{q}{inside_quotes}\z"
        # The patterns above are for Polars. This one is for Python, which writes a long code point differently.
        next_cell = f"(?:{padding}{q}({inside_quotes}){q}{padding}|({unquoted}))({d}|{_LINE_END}|\\Z)"
        self._next_cell = re.compile(next_cell.replace(r"\x{10FFFF}", r"\U0010FFFF"))

    def rows(self, text: str) -> Iterator[Row]:
        """Splits text in Python. A quote that is left open counts as a character here, as it might in a title."""
        offset = 0
        while offset < len(text):
            row = self._row_at(text, offset)
            if row is None:
                line = next(_LINE.finditer(text, offset))
                row = Row(self, line[1].split(self.delimiter), line.end())
            yield row
            offset = row.end

    def split(self, block: str, width: int, first_row: int) -> Split:
        """Splits a block of whole lines into rows of `width` cells, numbered from `first_row`."""
        has_quotes = self._has_quotes(block)
        if not has_quotes:
            block = _with_plain_line_ends(block)
        split = self._read_whole_block(block, width, first_row, has_quotes)
        if split is not None:
            return split
        row_texts, unfinished = self.row_texts(block)
        return Split(self._batches(row_texts, width, first_row, has_quotes), len(row_texts), unfinished)

    def row_texts(self, block: str) -> tuple[pl.Series, str]:
        """The text of each row in a block of whole lines, and the rest of the block if a row leaves a quote open."""
        if not self._has_quotes(block):
            return pl.Series([_with_plain_line_ends(block)[:-1]]).str.split("\n")[0], ""
        texts = pl.Series([block]).str.extract_all(f"{self._any_row}|(?s:.+)")[0]
        if _matches(texts[-1], rf"\A{self._any_row}\z"):
            return texts, ""
        return texts[:-1], texts[-1]

    def widths(self, row_texts: pl.Series) -> pl.Series:
        """How many cells each of the rows from `row_texts` has."""
        if self.quote and row_texts.str.contains(self.quote, literal=True).any():
            return row_texts.str.count_matches(self._cell_and_its_end)
        return row_texts.str.count_matches(self.delimiter, literal=True) + 1

    def outside_quotes(self, row_texts: pl.Series) -> pl.Series:
        return row_texts.str.replace_all(self._quoted_text, "")

    def quote_may_close(self, unfinished: str) -> bool:
        """Whether the open quote could still be closed by text that has not been read yet."""
        return _matches(unfinished, self._row_with_open_quote)

    def find_merged_row(self, cells: Cells) -> int | None:
        """The number of a row in which one quoted cell seems to have swallowed the rows below it.

        Two stray quotes in one column do that. By the rules of CSV, these three lines are one row:

            1,"Asha,80
            2,Ravi,75
            3,Meena",90
        """
        width = len(cells.columns)
        for position, column in enumerate(cells.columns):
            multiline = column.str.contains_any(["\n", "\r"]).arg_true()
            if multiline.is_empty():
                continue
            is_merged = self._looks_like_rows(column.gather(multiline), position, width)
            if is_merged.any():
                return int(cells.rows[multiline.filter(is_merged)[0]])
        return None

    def _has_quotes(self, block: str) -> bool:
        return bool(self.quote) and self.quote in block

    def _looks_like_rows(self, texts: pl.Series, position: int, width: int) -> pl.Series:
        """Whether each cell has just the delimiters that whole rows would, from this column to the same one below."""
        d = self._escaped_delimiter
        any_cell = rf"[^{d}\r\n]*"
        filled_cell = rf"[^ {d}\r\n]{any_cell}"
        next_cell = f"(?:{d}(?:{filled_cell})?)"  # prose would have a space after the delimiter
        lines = rf"\A{any_cell}{next_cell}*(?:{_LINE_END}{filled_cell}{next_cell}*)*(?:{_LINE_END})?\z"
        line_breaks = texts.str.count_matches(_LINE_END).cast(pl.Int64)
        delimiters = texts.str.count_matches(self.delimiter, literal=True)
        delimiters_in_last_line = texts.str.extract(r"([^\r\n]*)\z").str.count_matches(self.delimiter, literal=True)
        has_whole_rows = delimiters == line_breaks * (width - 1)
        return texts.str.contains(lines) & has_whole_rows & (delimiters_in_last_line == position)

    def _read_whole_block(self, block: str, width: int, first_row: int, has_quotes: bool) -> Split | None:
        """The fast path: Polars reads the block at once. None if the block is not fit for that."""
        is_sparse = block.count("\n") * width > 2 * len(block)  # its cells would take far more memory than its text
        if is_sparse:
            return None
        if has_quotes and not _matches(block, rf"\A(?:{self._regular_row}\r?\n)*\z"):
            return None
        for spare in (0, _SPARE_CELLS):
            with suppress(pl.exceptions.ComputeError):  # some row has still more cells
                columns = self._read_regular(block, width + spare).get_columns()
                numbers = row_numbers(first_row, len(columns[0]))
                cells = Cells(columns[:width], numbers, self._join_surplus(columns[width:]))
                return Split([cells], len(numbers), may_have_long_rows=spare > 0)
        return None

    def _read_regular(self, block: str, width: int) -> pl.DataFrame:
        # A header of our own fixes the width, and stops Polars from taking the first bytes for a magic number.
        names = [f"c{position}" for position in range(width)]
        return pl.read_csv(
            f"{self.delimiter.join(names)}\n{block}".encode(),
            separator=self.delimiter,
            quote_char=self.quote or None,
            schema=dict.fromkeys(names, pl.String),
        )

    def _join_surplus(self, columns: list[pl.Series]) -> pl.Series | None:
        """The cells beyond the header's last column, as one text for each row."""
        filled = [column for column in columns if column.null_count() < len(column)]
        if not filled:
            return None
        if len(filled) == 1:
            return filled[0]
        texts = (pl.when(column.str.strip_chars() != "").then(column) for column in filled)
        return pl.select(pl.concat_str(texts, separator=self.delimiter, ignore_nulls=True)).to_series()

    def _batches(self, row_texts: pl.Series, width: int, first_row: int, has_quotes: bool) -> Iterator[Cells]:
        """The slow path: reads the rows that are not empty, a limited number of cells at a time."""
        row_texts = row_texts.str.strip_chars_end(self.delimiter + "\r\n")
        filled = (row_texts != "").arg_true()
        batch_size = max(1, _MAX_BATCH_CELLS // width)
        for start in range(0, len(filled), batch_size):
            indexes = filled.slice(start, batch_size)
            numbers = indexes.cast(pl.Int64) + first_row
            yield self._read_mixed(row_texts.gather(indexes), numbers, width, has_quotes)

    def _read_mixed(self, row_texts: pl.Series, numbers: pl.Series, width: int, has_quotes: bool) -> Cells:
        """Polars reads the rows with the irregular ones blanked. Those are split in Python, and put back."""
        irregular = self._irregular_indexes(row_texts, width, has_quotes)
        rows = [next(self.rows(text)) for text in row_texts.gather(irregular)]
        regular_block = row_texts.clone().scatter(irregular, "").str.join("\n").item() + "\n"
        frame = self._read_regular(regular_block, width)

        columns = []
        for position, column in enumerate(frame.get_columns()):
            cells = [row[position] if position < len(row) else None for row in rows]
            columns.append(column.scatter(irregular, pl.Series(cells, dtype=pl.String)))
        surplus = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        surplus = surplus.scatter(irregular, pl.Series([self._surplus_of(row, width) for row in rows], dtype=pl.String))
        return Cells(columns, numbers, surplus)

    def _irregular_indexes(self, row_texts: pl.Series, width: int, has_quotes: bool) -> pl.Series:
        if not has_quotes:
            return (row_texts.str.count_matches(self.delimiter, literal=True) >= width).arg_true()
        is_too_wide = self.outside_quotes(row_texts).str.count_matches(self.delimiter, literal=True) >= width
        return (is_too_wide | ~row_texts.str.contains(rf"\A{self._regular_row}\z")).arg_true()

    def _surplus_of(self, row: Row, width: int) -> str | None:
        extra = row[width:]
        if not "".join(extra).strip():
            return None
        return self.delimiter.join(extra)

    def _row_at(self, text: str, offset: int) -> Row | None:
        """The row that starts at this offset, or None if its quotes do not follow the grammar."""
        cells = []
        while found := self._next_cell.match(text, offset):
            quoted, unquoted, terminator = found.groups()
            if quoted is None:
                cells.append(unquoted)
            else:
                cells.append(quoted.replace(self.quote * 2, self.quote))
            offset = found.end()
            if terminator != self.delimiter:
                return Row(self, cells, offset)
        return None


def _with_plain_line_ends(block: str) -> str:
    if "\r" not in block:
        return block
    return block.replace("\r\n", "\n").replace("\r", "\n")


def _matches(text: str, pattern: str) -> bool:
    """Matches with Polars, whose regular expressions run in linear time, which Python's do not."""
    return bool(pl.Series([text]).str.contains(pattern).item())
