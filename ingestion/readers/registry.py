"""Which reader takes which file. A reader, and the libraries that it needs, are imported when first used."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import BinaryIO

import webencodings
import xlrd
from polars.exceptions import PanicException

from cubemill.core.errors import CubemillError, Invalid, is_transient
from cubemill.ingestion.readers.base import Reader


@dataclass(frozen=True)
class Format:
    """A file format, and where its reader is."""

    module: str
    extra: str | None = None  # the package extra that installs its libraries
    function: str = "read"
    is_streamed: bool = False  # whether it is read from start to end, with no random access
    is_workbook: bool = False


ARCHIVES = ("gz", "zip")
FORMATS = {
    **dict.fromkeys(["csv", "tsv", "txt"], Format("csv", is_streamed=True)),
    **dict.fromkeys(["xlsx", "xlsm"], Format("workbooks.xlsx", "excel", is_workbook=True)),
    "xlsb": Format("workbooks.xlsb", "excel", is_workbook=True),
    "xls": Format("workbooks.xls", is_workbook=True),
    "ods": Format("workbooks.ods", "excel", is_workbook=True),
    "json": Format("json", function="read_document", is_streamed=True),
    **dict.fromkeys(["jsonl", "ndjson"], Format("json", function="read_lines", is_streamed=True)),
    "dbcsv": Format("database_csv"),
    "parquet": Format("parquet"),
    "orc": Format("orc", "orc"),
    "xml": Format("xml", "xml", is_streamed=True),
    **dict.fromkeys(["html", "htm"], Format("html", "xml", is_streamed=True)),
    "pdf": Format("pdf", "pdf"),
}
SPREADSHEET_2003_NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"

_SPREADSHEET_2003 = Format("workbooks.xml_2003", "excel")
_HEAD_BYTES = 4096
_ZIP_DIRECTORY_BYTES = 1 << 20


def extension_of(file_name: str) -> str:
    return file_name.lower().rpartition(".")[2]


def is_known(file_name: str) -> bool:
    return extension_of(file_name) in (*FORMATS, *ARCHIVES)


def format_of(file_name: str, content: BinaryIO) -> Format:
    """The format that a file's extension names, unless the file is plainly something else.

    Offices rename workbooks to `.csv`, and web applications give pages and text the name `.xls`.
    """
    extension = extension_of(file_name)
    if extension not in FORMATS:
        raise Invalid(
            f"The format of '{file_name}' is not known; the name must end in one of {_list_extensions(FORMATS)}, "
            f"or for an archive {_list_extensions(ARCHIVES)}"
        )
    named = FORMATS[extension]
    if not named.is_workbook and named not in (FORMATS["csv"], FORMATS["xml"]):
        return named
    head = content.read(_HEAD_BYTES)
    container = _container_of(head, content)
    content.seek(0)
    if container in FORMATS:
        return FORMATS[container]

    text, _encoding = webencodings.decode(head, webencodings.UTF8)
    is_markup = text.lstrip().startswith("<")
    if is_markup and SPREADSHEET_2003_NAMESPACE in text and "<html" not in text.lower():
        return _SPREADSHEET_2003
    is_binary = "\0" in text
    if not named.is_workbook or container or is_binary:
        return named
    return FORMATS["html" if is_markup else "csv"]


def _container_of(head: bytes, content: BinaryIO) -> str | None:
    """xls, xlsx, xlsb, ods or zip, or None for anything else."""
    if not head:
        return None
    if head.startswith(xlrd.ZIP_SIGNATURE):  # the list of its members is at its end, and the rest is not needed
        size = content.seek(0, os.SEEK_END)
        content.seek(max(len(head), size - _ZIP_DIRECTORY_BYTES))
        head += content.read()
    with library_errors_as_invalid("workbook"):
        container: str | None = xlrd.inspect_format(content=head)
    return container


def reader_for(file_format: Format) -> Reader:
    """Raises `Invalid` if the reader's libraries are not installed."""
    try:
        module = import_module(f"{__package__}.{file_format.module}")
    except ModuleNotFoundError:
        if file_format.extra is None:
            raise
        raise Invalid(
            f"Reading this kind of file needs Cubemill's extra '{file_format.extra}'. "
            f"Install it from Cubemill's folder with pip install '.[{file_format.extra}]', then send the file again"
        ) from None
    reader: Reader = getattr(module, file_format.function)
    return reader


def _list_extensions(extensions: Iterable[str]) -> str:
    return ", ".join(f".{extension}" for extension in extensions)


def damaged_file_error(kind: str, detail: object = "") -> Invalid:
    """The error for a file that cannot be opened as this kind of file, such as "workbook"."""
    message = f"The file is not a readable {kind}: it is damaged, protected by a password, or in another format"
    reason = str(detail).strip().partition("\n")[0][:200]
    if reason:
        message += f" ({reason})"
    return Invalid(f"{message}. Save it again, with no password and the right extension")


def password_error() -> Invalid:
    return Invalid("The workbook is locked with a password. Open it, save a copy with no password, and send that")


@contextmanager
def library_errors_as_invalid(kind: str) -> Iterator[None]:
    """Reports any error but a transient one as a damaged file, because libraries raise every class for those."""
    try:
        yield
    except (Exception, PanicException) as error:
        if isinstance(error, CubemillError) or is_transient(error):
            raise
        raise damaged_file_error(kind, error) from error
