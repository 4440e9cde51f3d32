"""Fingerprints the records in a file that a connector wrote, which is JSON Lines or Parquet. Everything here blocks."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from cubemill.core.serialization import encode_json
from cubemill.sources.connectors.base import Writer

if TYPE_CHECKING:
    import pyarrow as pa


def fingerprints(name: str, content: BinaryIO) -> Iterator[bytes]:
    if not name.endswith(".parquet"):
        yield from map(_of_line, content)
        return
    from pyarrow.parquet import ParquetFile

    for batch in ParquetFile(content).iter_batches():
        yield from _of_rows(batch)


def copy_unknown(name: str, content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    """Leaves out each record as often as it is known, and counts that off. If none is left, nothing is written."""
    content.seek(0)
    if name.endswith(".parquet"):
        _copy_unknown_rows(content, known, out)
        return
    for line in content:
        if not _count_off(known, _of_line(line)):
            out.write(line)


def _copy_unknown_rows(content: BinaryIO, known: Counter[bytes], out: Writer) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile, ParquetWriter

    file = ParquetFile(content)
    copy = io.BytesIO()
    has_rows = False
    with ParquetWriter(copy, file.schema_arrow) as writer:
        for batch in file.iter_batches():
            is_new = [not _count_off(known, fingerprint) for fingerprint in _of_rows(batch)]
            if any(is_new):
                has_rows = True
                writer.write_batch(batch.filter(pa.array(is_new)))
    if has_rows:
        out.write(copy.getbuffer())


def _count_off(known: Counter[bytes], fingerprint: bytes) -> bool:
    """Takes one such record from those that are known. Returns False if there is none left."""
    if not known[fingerprint]:
        return False
    known[fingerprint] -= 1
    return True


def _of_rows(batch: "pa.RecordBatch") -> list[bytes]:
    return [_of_line(encode_json(row)) for row in batch.to_pylist()]


def _of_line(line: bytes) -> bytes:
    return hashlib.blake2b(line.rstrip(b"\n"), digest_size=15).digest()
