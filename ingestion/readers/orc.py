"""ORC files, read a stripe at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl
from pyarrow.orc import ORCFile

from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.readers.frames import BATCH_CELLS, cells_of
from cubemill.ingestion.readers.registry import library_errors_as_invalid


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    with library_errors_as_invalid("ORC file"):
        file = ORCFile(content)
        names = file.schema.names
    if not names:
        return []

    def batches() -> Iterator[Cells]:
        with library_errors_as_invalid("ORC file"):
            stripes = (pl.DataFrame(file.read_stripe(number)) for number in range(file.nstripes))
            yield from cells_of(part for stripe in stripes for part in stripe.iter_slices(BATCH_CELLS // len(names)))

    return [Table(names, batches)]
