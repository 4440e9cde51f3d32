"""Excel workbooks (xlsx, xlsm and xls), which `excel_process` reads in a child process."""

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
from cubemill.ingestion.readers.grids import tables_in_grid
from cubemill.ingestion.readers.registry import damaged_file_error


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
            raise damaged_file_error("workbook")
        sheets = [
            (name, pl.read_ipc((Path(folder) / str(number)).read_bytes()))
            for number, name in enumerate(json.loads(process.stdout))
        ]
    return [table for name, frame in sheets for table in tables_in_grid(_grid(frame), context, name)]


def _grid(frame: pl.DataFrame) -> Cells:
    """Unpacks a sheet as `excel_process` wrote it."""
    texts = [column.struct.field("text") for column in frame]
    return Cells(texts, row_numbers(1, frame.height), exact=_masks(frame, "exact"), errors=_masks(frame, "errors"))


def _masks(frame: pl.DataFrame, flag: str) -> dict[int, pl.Series]:
    """By position, the mask of each column in which some cell has this flag."""
    masks = (column.struct.field(flag) for column in frame)
    return {position: mask for position, mask in enumerate(masks) if mask.any()}
