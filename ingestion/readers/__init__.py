"""One reader for each format. Each gives the same `Table`s."""

from typing import BinaryIO

from cubemill.ingestion.readers.archives import Unpacker
from cubemill.ingestion.readers.base import ReadContext, Table


def read_tables(file_name: str, content: BinaryIO, context: ReadContext) -> list[Table]:
    """Every table in a file, after unpacking any archives."""
    return Unpacker(context).tables(file_name, content)
