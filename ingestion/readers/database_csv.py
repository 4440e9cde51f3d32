"""`.dbcsv`, the CSV in which a database source stores its rows. Nothing about it is guessed.

It is what Postgres's `COPY` writes, in UTF-8, below a header that says which columns hold numbers:

    school:text,rate:number
    "00731",1.234
    "",

So `1.234` never means 1234. The last row has empty text and a null.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import polars as pl

from cubemill.core.errors import Code, Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.ingestion.readers.batching import max_row_length
from cubemill.ingestion.readers.csv import BLOCK_BYTES
from cubemill.ingestion.readers.json_parts import count_byte
from cubemill.ingestion.readers.registry import library_errors_as_invalid
from cubemill.store.files import csv_format

EXTENSION = "dbcsv"

_FIRST_BLOCK_BYTES = BLOCK_BYTES // 2  # every later stage waits for it
_MAX_HEADER_BYTES = 1 << 20
_MAX_ROW_BYTES = 1 << 30  # a database sends no longer one
_QUOTED_CELL = re.compile(rb'(?<![^,\n])"(?:[^"]++|"")*+"')
_WHAT = f".{EXTENSION} file"


class Field(NamedTuple):
    name: str
    is_number: bool = False


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    with library_errors_as_invalid(_WHAT):
        fields = read_header(content)
    if not fields:
        return []

    def batches() -> Iterator[Cells]:
        row = 2
        with library_errors_as_invalid(_WHAT):
            for rows in read_rows(content, max_row_length(context.settings)):
                columns = rows.get_columns()
                exact = {place: columns[place].is_not_null() for place, field in enumerate(fields) if field.is_number}
                yield Cells(columns, row_numbers(row, rows.height), exact=exact)
                row += rows.height

    return [Table([field.name for field in fields], batches)]


def read_header(content: BinaryIO) -> list[Field]:
    """The file's columns. It leaves the file at its first row."""
    content.seek(0)
    line = _to_end_of_row(content, content.read(1), _MAX_HEADER_BYTES)
    if not line:
        return []
    fields = []
    for cell in next(csv.reader([line.decode()])):
        name, _, kind = cell.rpartition(":")
        if kind not in ("text", "number"):
            raise ValueError(f"its header has '{cell}', which does not end in :text or :number")
        fields.append(Field(name, kind == "number"))
    return fields


def read_rows(content: BinaryIO, max_row_bytes: int = _MAX_ROW_BYTES) -> Iterator[pl.DataFrame]:
    """All the rows, a block at a time, as `decode` gives them."""
    width = len(read_header(content))
    size = _FIRST_BLOCK_BYTES
    while start := content.read(size):
        yield decode(_to_end_of_row(content, start, max_row_bytes), width)
        size = BLOCK_BYTES


def header(fields: Iterable[Field]) -> bytes:
    cells = [f"{field.name}:{'number' if field.is_number else 'text'}" for field in fields]
    return csv_format.encode(pl.DataFrame([cells], orient="row"))


def decode(block: bytes, width: int) -> pl.DataFrame:
    """Whole rows as columns of text, which are named by position."""
    if _is_short_of_cells(block, width) and _is_short_of_cells(_QUOTED_CELL.sub(b"", block), width):
        raise ValueError(f"some rows have fewer than {width} cells")  # filled up, they could exhaust the memory
    names = [str(position) for position in range(width)]
    # A header stops Polars from taking the first bytes for a byte order mark or a magic number.
    return pl.read_csv(csv_format.header(names) + block, schema=dict.fromkeys(names, pl.String))


def _is_short_of_cells(block: bytes, width: int) -> bool:
    """Each cell takes at least one byte, for the comma or the line end after it."""
    return count_byte(block, b"\n") * width > len(block)


def _to_end_of_row(content: BinaryIO, start: bytes, max_row_bytes: int) -> bytes:
    """`start`, and what follows it up to the next line end that is outside quotes."""
    lines = [start]
    quotes = count_byte(start, b'"')
    size = 0
    while start and (quotes % 2 or not lines[-1].endswith(b"\n")):
        line = content.readline(max_row_bytes)
        if not line:
            raise ValueError("it ends within a row")
        size += len(line)
        if size > max_row_bytes:
            raise Invalid(f"A row is past the limit of {max_row_bytes:,} bytes", code=Code.TOO_LARGE)
        quotes += line.count(b'"')
        lines.append(line)
    return b"".join(lines)
