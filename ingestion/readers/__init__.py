"""One reader for each format, chosen by the file's extension. Each gives the same `Table`s."""

from typing import BinaryIO

from ingestion.readers.archives import Unpacker
from ingestion.reading import Reading, Table


def read_tables(file_name: str, content: BinaryIO, reading: Reading) -> list[Table]:
    return Unpacker(reading).tables(file_name, content)
