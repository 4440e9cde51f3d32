"""Excel workbooks: xlsx, xlsm and xls."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from ingestion.readers import excel_process
from ingestion.readers.formats import damaged
from ingestion.readers.grids import tables_in
from ingestion.reading import Cells, Reading, Table, row_numbers
from store.errors import Invalid


def read(content: BinaryIO, reading: Reading) -> list[Table]:
    with TemporaryDirectory() as folder:
        process = subprocess.run(
            [sys.executable, "-P", excel_process.__file__, folder],
            input=content.read(),
            capture_output=True,
            env={**os.environ, "POLARS_MAX_THREADS": "2"},
        )
        if b"memory allocation" in process.stderr or b"MemoryError" in process.stderr:
            raise Invalid(
                "The workbook spans far more cells than it fills. Delete any stray cell far below or beside the table"
            )
        if process.returncode:
            raise damaged("workbook")
        sheets = [
            (name, pl.read_ipc((Path(folder) / str(number)).read_bytes()))
            for number, name in enumerate(json.loads(process.stdout))
        ]
    return [table for name, frame in sheets for table in tables_in(_grid(frame), reading, name)]


def _grid(frame: pl.DataFrame) -> Cells:
    def field(name: str) -> list[pl.Series]:
        return [column.struct.field(name) for column in frame]

    exact, broken = ({at: mask for at, mask in enumerate(field(name)) if mask.any()} for name in ("exact", "broken"))
    return Cells(field("text"), row_numbers(1, frame.height), exact=exact, broken=broken)
