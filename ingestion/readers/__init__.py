"""One reader for each format, chosen by the file's extension. Each gives the same `Table`s."""

from importlib import import_module
from typing import BinaryIO

from ingestion.reading import Reader, Reading, Table
from spec.names import listed
from store.errors import Invalid

_MODULES = {
    "csv": "delimited",
    "tsv": "delimited",
    "txt": "delimited",
}


def read_tables(file_name: str, content: BinaryIO, reading: Reading) -> list[Table]:
    extension = file_name.lower().rpartition(".")[2]
    if extension not in _MODULES:
        known = listed(f".{each}" for each in _MODULES)
        raise Invalid(f"The format of '{file_name}' is not known; the name must end in one of {known}")
    reader: Reader = import_module(f"{__name__}.{_MODULES[extension]}").read
    return reader(content, reading)
