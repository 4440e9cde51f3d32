"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.readers.frames import BATCH_CELLS, cells_of
from cubemill.ingestion.readers.registry import library_errors_as_invalid


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    with library_errors_as_invalid("Parquet file"):
        scan = pl.scan_parquet(content)
        names = scan.collect_schema().names()
    if not names:
        return []

    def batches() -> Iterator[Cells]:
        with library_errors_as_invalid("Parquet file"):
            yield from cells_of(scan.collect_batches(chunk_size=BATCH_CELLS // len(names), lazy=True))

    return [Table(names, batches)]
