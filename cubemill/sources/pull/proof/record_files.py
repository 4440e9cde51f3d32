"""Fingerprints the records in a file that a connector wrote, as JSON Lines or `.dbcsv`. Everything here blocks."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from cubemill.core.serialization import encode_json
from cubemill.ingestion.readers import database_csv
from cubemill.sources.connectors.base import Writer
from cubemill.store.files import csv_format


def fingerprints(name: str, content: BinaryIO) -> Iterator[bytes]:
    if not name.endswith(database_csv.EXTENSION):
        yield from map(_of_line, content)
        return
    fields = database_csv.read_header(content)
    for rows in database_csv.read_rows(content):
        yield from _of_rows(fields, rows)


def copy_unknown(name: str, content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    """Leaves out each record as often as it is known, and counts that off. If none is left, nothing is written."""
    content.seek(0)
    if name.endswith(database_csv.EXTENSION):
        _copy_unknown_rows(content, known, out)
        return
    for line in content:
        if not _count_off(known, _of_line(line)):
            out.write(line)


def _copy_unknown_rows(content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    fields = database_csv.read_header(content)
    for rows in database_csv.read_rows(content):
        is_new = [not _count_off(known, fingerprint) for fingerprint in _of_rows(fields, rows)]
        if not any(is_new):
            continue
        if not out.size:
            out.write(database_csv.header(fields))
        out.write(csv_format.encode(rows.filter(is_new)))


def _count_off(known: Counter[bytes], fingerprint: bytes) -> bool:
    """Takes one such record from those that are known. Returns False if there is none left."""
    if not known[fingerprint]:
        return False
    known[fingerprint] -= 1
    return True


def _of_rows(fields: list[database_csv.Field], rows: pl.DataFrame) -> list[bytes]:
    names = [field.name for field in fields]
    return [_of_line(encode_json(dict(zip(names, row, strict=True)))) for row in rows.iter_rows()]


def _of_line(line: bytes) -> bytes:
    return hashlib.blake2b(line.rstrip(b"\n"), digest_size=15).digest()
