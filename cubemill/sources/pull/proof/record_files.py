"""Fingerprints the records in a file that a connector wrote, as JSON Lines or `.dbcsv`. Everything here blocks."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from cubemill.core.serialization import encode_json
from cubemill.sources.connectors.base import Writer

if TYPE_CHECKING:  # PyArrow is large, so it is loaded only for a database's rows
    import pyarrow as pa


def fingerprints(name: str, content: BinaryIO) -> Iterator[bytes]:
    if not name.endswith(".dbcsv"):
        yield from map(_of_line, content)
        return
    from cubemill.ingestion.readers import database_csv

    for rows in database_csv.read_rows(content):
        yield from _of_rows(rows)


def copy_unknown(name: str, content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    """Leaves out each record as often as it is known, and counts that off. If none is left, nothing is written."""
    content.seek(0)
    if name.endswith(".dbcsv"):
        _copy_unknown_rows(content, known, out)
        return
    for line in content:
        if not _count_off(known, _of_line(line)):
            out.write(line)


def _copy_unknown_rows(content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    from cubemill.ingestion.readers import database_csv

    header = database_csv.header(database_csv.read_header(content))
    for rows in database_csv.read_rows(content):
        is_new = [not _count_off(known, fingerprint) for fingerprint in _of_rows(rows)]
        if not any(is_new):
            continue
        if not out.size:
            out.write(header)
        out.write(database_csv.encode(rows.filter(is_new)))


def _count_off(known: Counter[bytes], fingerprint: bytes) -> bool:
    """Takes one such record from those that are known. Returns False if there is none left."""
    if not known[fingerprint]:
        return False
    known[fingerprint] -= 1
    return True


def _of_rows(rows: "pa.Table") -> list[bytes]:
    return [_of_line(encode_json(row)) for row in rows.to_pylist()]


def _of_line(line: bytes) -> bytes:
    return hashlib.blake2b(line.rstrip(b"\n"), digest_size=15).digest()
