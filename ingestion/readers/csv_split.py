"""Splitting delimited text into cells: RFC 4180, in which a quote inside an unquoted cell is a character.

Polars reads every row that is tidy. One grammar, as regular expressions, finds those that are not, and only
they are split in Python.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from cubemill.ingestion.readers.base import Cells, row_numbers

_END = r"(?:\r\n|\n|\r)"
_SPARE_CELLS = 3  # a row that is too long is seldom longer than this
_MOST_CELLS = 4 << 20  # in a batch of short rows, which take far more room as cells than as text


class Split(NamedTuple):
    batches: Iterable[Cells]
    row_count: int  # with the empty ones, which the batches may leave out
    unfinished: str = ""  # the rest of the text, from the row that leaves a quote open


class Row(list[str]):
    """A row's cells, how they were split, and where in the text the row ends."""

    def __init__(self, dialect: "Dialect", cells: Iterable[str] = (), end: int = 0) -> None:
        super().__init__(cells)
        self.dialect, self.end = dialect, end


class Dialect:
    def __init__(self, delimiter: str, quote: str) -> None:
        self.delimiter, self.quote = delimiter, quote
        self._d = d = rf"\x{ord(delimiter):02x}"
        q = rf"\x{ord(quote):02x}" if quote else r"\x{10FFFF}"
        pad = "" if delimiter == " " else " *"
        inside = f"[^{q}]*(?:{q}{q}[^{q}]*)*"
        text = rf"[^{d}\r\n]*"
        # Unquoted: it does not begin with a quote, or it does but goes on after closing it: `"Best" school`.
        bare = rf"{pad}(?:[^ {q}{d}\r\n]{text}|{q}[^{q}{d}\r\n]*{q}[^{q}{d}\r\n]{text})?"
        cell = f"(?:{pad}{q}{inside}{q}{pad}|{bare})"
        tidy_cell = rf"(?:{q}{inside}{q}|[^{q}{d}\r\n]*)"

        self._quoted = f"{q}[^{q}]*{q}"
        self._record = f"{cell}(?:{d}{cell})*{_END}"
        self._unfinished = rf"\A(?:{cell}{d})*{pad}{q}{inside}\z"
        self._tidy = f"{tidy_cell}(?:{d}{tidy_cell})*"
        python = f"(?:{pad}{q}({inside}){q}{pad}|({bare}))({d}|{_END}|\\Z)"
        self._next_cell = re.compile(python.replace(r"\x{10FFFF}", r"\U0010FFFF"))

    def rows(self, text: str) -> Iterator[Row]:
        """Splits in Python. A quote left open counts as a character here, as it might in a title."""
        at = 0
        while at < len(text):
            row = self._row_at(text, at)
            if row is None:
                line = next(re.compile(rf"([^\r\n]*)(?:{_END}|\Z)").finditer(text, at))
                row = Row(self, line[1].split(self.delimiter), line.end())
            yield row
            at = row.end

    def split(self, block: str, width: int, first_row: int) -> Split:
        """The rows of a block that ends with a line end."""
        has_quotes = bool(self.quote) and self.quote in block
        if not has_quotes and "\r" in block:
            block = block.replace("\r\n", "\n").replace("\r", "\n")
        is_sparse = block.count("\n") * width > 2 * len(block)
        if not is_sparse and (not has_quotes or _matches(block, rf"\A(?:{self._tidy}\r?\n)*\z")):
            for spare in (0, _SPARE_CELLS):
                with suppress(pl.exceptions.ComputeError):  # some row is longer still
                    columns = self._read_tidy(block, width + spare).get_columns()
                    count = len(columns[0])
                    cells = Cells(columns[:width], row_numbers(first_row, count), self._surplus(columns[width:]))
                    return Split([cells], count)

        unfinished = ""
        if has_quotes:
            records = pl.Series([block]).str.extract_all(f"{self._record}|(?s:.+)")[0]
            if not _matches(records[-1], rf"\A{self._record}\z"):
                records, unfinished = records[:-1], records[-1]
        else:
            records = pl.Series([block[:-1]]).str.split("\n")[0]
        return Split(self._batches(records, width, first_row, has_quotes), len(records), unfinished)

    def may_go_on(self, unfinished: str) -> bool:
        """Whether the open quote could still be closed by text that has not been read yet."""
        return _matches(unfinished, self._unfinished)

    def merged_row(self, cells: Cells) -> int | None:
        """A row with a cell that holds what look like whole rows: two stray quotes in one column give that."""
        width = len(cells.columns)
        text = rf"[^{self._d}\r\n]*"
        filled = rf"[^ {self._d}\r\n]{text}"
        more = f"(?:{self._d}(?:{filled})?)"  # prose would have a space after the delimiter
        for at, column in enumerate(cells.columns if width > 2 else ()):
            if len(places := column.str.contains_any(["\n", "\r"]).arg_true()):
                lines = column.gather(places)
                breaks = lines.str.count_matches(_END).cast(pl.Int64)
                is_rows = lines.str.contains(rf"\A{text}{more}*(?:{_END}{filled}{more}*)*(?:{_END})?\z")
                is_rows &= lines.str.count_matches(self.delimiter, literal=True) == breaks * (width - 1)
                is_rows &= lines.str.extract(r"([^\r\n]*)\z").str.count_matches(self.delimiter, literal=True) == at
                if is_rows.any():
                    return int(cells.rows[places.filter(is_rows)[0]])
        return None

    def _read_tidy(self, block: str, width: int) -> pl.DataFrame:
        # A header of our own fixes the width, and stops Polars from taking the first bytes for a magic number.
        names = [f"c{position}" for position in range(width)]
        return pl.read_csv(
            f"{self.delimiter.join(names)}\n{block}".encode(),
            separator=self.delimiter,
            quote_char=self.quote or None,
            schema=dict.fromkeys(names, pl.String),
        )

    def _surplus(self, columns: list[pl.Series]) -> pl.Series | None:
        filled = [column for column in columns if column.null_count() < len(column)]
        if len(filled) < 2:
            return filled[0] if filled else None
        texts = (pl.when(column.str.strip_chars() != "").then(column) for column in filled)
        return pl.select(pl.concat_str(texts, separator=self.delimiter, ignore_nulls=True)).to_series()

    def _batches(self, records: pl.Series, width: int, first_row: int, has_quotes: bool) -> Iterator[Cells]:
        records = records.str.strip_chars_end(self.delimiter + "\r\n")
        filled = (records != "").arg_true()
        most = max(1, _MOST_CELLS // width)
        for start in range(0, len(filled), most):
            places = filled.slice(start, most)
            yield self._read_untidy(records.gather(places), places.cast(pl.Int64) + first_row, width, has_quotes)

    def _read_untidy(self, records: pl.Series, numbers: pl.Series, width: int, has_quotes: bool) -> Cells:
        unquoted = records.str.replace_all(self._quoted, "") if has_quotes else records
        untidy = unquoted.str.count_matches(self.delimiter, literal=True) >= width
        if has_quotes:
            untidy |= ~records.str.contains(rf"\A{self._tidy}\z")
        places = untidy.arg_true()
        rows = [next(self.rows(record)) for record in records.gather(places)]
        tidy = records.clone().scatter(places, "").str.join("\n").item() + "\n"

        frame = self._read_tidy(tidy, width)
        columns = [
            column.scatter(places, pl.Series([row[at] if at < len(row) else None for row in rows], dtype=pl.String))
            for at, column in enumerate(frame.get_columns())
        ]
        beyond = [self.delimiter.join(row[width:]) if any(map(str.strip, row[width:])) else None for row in rows]
        surplus = pl.repeat(None, frame.height, dtype=pl.String, eager=True).scatter(
            places, pl.Series(beyond, dtype=pl.String)
        )
        return Cells(columns, numbers, surplus)

    def _row_at(self, text: str, at: int) -> Row | None:
        cells = []
        while found := self._next_cell.match(text, at):
            quoted, bare, after = found.groups()
            cells.append(bare if quoted is None else quoted.replace(self.quote * 2, self.quote))
            at = found.end()
            if after != self.delimiter:
                return Row(self, cells, at)
        return None


def _matches(text: str, pattern: str) -> bool:
    """Polars' expressions run in linear time, which Python's do not."""
    return bool(pl.Series([text]).str.contains(pattern).item())
