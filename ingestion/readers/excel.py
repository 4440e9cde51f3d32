"""Excel workbooks: xlsx, xlsm and xls."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers import excel_process
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.ingestion.readers.grids import tables_in
from cubemill.ingestion.readers.registry import damaged


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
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
    return [table for name, frame in sheets for table in tables_in(_grid(frame), context, name)]


def _grid(frame: pl.DataFrame) -> Cells:
    def field(name: str) -> list[pl.Series]:
        return [column.struct.field(name) for column in frame]

    exact, errors = ({at: mask for at, mask in enumerate(field(name)) if mask.any()} for name in ("exact", "errors"))
    return Cells(field("text"), row_numbers(1, frame.height), exact=exact, errors=errors)
