"""Parquet, a batch at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from ingestion.readers.formats import refusing_damage
from ingestion.readers.frames import BATCH_CELLS, cells_of
from ingestion.reading import Cells, Reading, Table


def read(content: BinaryIO, reading: Reading) -> list[Table]:
    with refusing_damage("Parquet file"):
        scan = pl.scan_parquet(content)
        names = scan.collect_schema().names()

    def batches() -> Iterator[Cells]:
        with refusing_damage("Parquet file"):
            yield from cells_of(scan.collect_batches(chunk_size=BATCH_CELLS // len(names), lazy=True))

    return [Table(names, batches)] if names else []
