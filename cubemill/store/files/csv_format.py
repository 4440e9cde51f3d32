"""The CSV of accepted rows: a header of column names, then rows in which null, empty text and spaces all differ."""

import io
import zlib
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import polars as pl

_CHUNK_BYTES = 1 << 20


def header(names: list[str]) -> bytes:
    """The first line of the file. Column names never need quoting."""
    return ",".join(names).encode() + b"\n"


def names_in(first_line: bytes) -> list[str]:
    return first_line.decode().rstrip("\n").split(",")


def encode(rows: pl.DataFrame) -> bytes:
    """Rows as CSV. Null is a bare empty cell and empty text is `""`, which is how `COPY` tells them apart."""
    content = io.BytesIO()
    # Alone on a line and unquoted, `\.` ends the data for Postgres 17 and earlier.
    rows.write_csv(content, include_header=False, quote_style="non_numeric" if rows.width == 1 else "necessary")
    return content.getvalue()


def chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Reads on to the end of the first `size` bytes. Any after them were left by an interrupted write."""
    return iter(lambda: file.read(min(size - file.tell(), _CHUNK_BYTES)), b"")


def checksum(file: BinaryIO, size: int) -> int:
    """The CRC-32 of the first `size` bytes of a file that has just been opened."""
    crc = 0
    for chunk in chunks(file, size):
        crc = zlib.crc32(chunk, crc)
    return crc


def batches(
    file: BinaryIO, size: int, batch_bytes: int = 8 << 20, dtypes: Mapping[str, pl.DataType] | None = None
) -> Iterator[pl.DataFrame]:
    """The rows in the first `size` bytes. A column that has no type in `dtypes` is text."""
    first_line = file.readline()
    dtypes = dtypes or {}
    schema = {name: dtypes.get(name, pl.String()) for name in names_in(first_line)}
    while file.tell() < size:
        block = file.read(min(batch_bytes, size - file.tell()))
        if not block:
            return
        yield pl.read_csv(b"".join([first_line, block, *_rest_of_row(file, block)]), schema=schema)


def _rest_of_row(file: BinaryIO, block: bytes) -> Iterator[bytes]:
    """Reads on from the end of `block` to the next line end that is outside quotes."""
    quotes = block.count(b'"') if b'"' in block else 0  # looking for one is far quicker than counting them
    line = block
    while quotes % 2 or not line.endswith(b"\n"):
        line = file.readline()
        if not line:
            return
        quotes += line.count(b'"')
        yield line
