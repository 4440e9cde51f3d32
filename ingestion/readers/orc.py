"""ORC files."""

from typing import BinaryIO

import pyorc  # noqa: F401  the child process may need it, so its absence is reported here
from pyarrow.orc import ORCFile

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.frames import typed_tables
from cubemill.ingestion.readers.registry import library_errors_as_invalid


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    with library_errors_as_invalid("ORC file"):
        names = ORCFile(content).schema.names
    return typed_tables(content, names, "ORC")
