"""Parquet files."""

from typing import BinaryIO

from pyarrow.parquet import read_schema

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.frames import typed_tables
from cubemill.ingestion.readers.registry import library_errors_as_invalid


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    with library_errors_as_invalid("Parquet file"):
        names = read_schema(content).names
    return typed_tables(content, names, "Parquet")
