"""Which reader takes which extension. A reader, and the libraries that it needs, are imported when first used."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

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
    is_zipped: bool = False


ARCHIVES = ("gz", "zip")
FORMATS = {
    **dict.fromkeys(["csv", "tsv", "txt"], Format("csv", is_streamed=True)),
    **dict.fromkeys(["xlsx", "xlsm", "xls"], Format("excel", "excel", is_zipped=True)),
    "ods": Format("ods", "excel", is_zipped=True),
    "json": Format("json", function="read_document", is_streamed=True),
    **dict.fromkeys(["jsonl", "ndjson"], Format("json", function="read_lines", is_streamed=True)),
    "parquet": Format("parquet"),
    "orc": Format("orc", "orc"),
    "xml": Format("xml", "xml", is_streamed=True),
    **dict.fromkeys(["html", "htm"], Format("html", "xml", is_streamed=True)),
    "pdf": Format("pdf", "pdf"),
}


def extension_of(file_name: str) -> str:
    return file_name.lower().rpartition(".")[2]


def is_known(file_name: str) -> bool:
    return extension_of(file_name) in (*FORMATS, *ARCHIVES)


def reader_for(file_name: str) -> Reader:
    """The reader for a file's extension. Raises `Invalid` if there is none, or if its libraries are not installed."""
    extension = extension_of(file_name)
    if extension not in FORMATS:
        raise Invalid(
            f"The format of '{file_name}' is not known; the name must end in one of {_list_extensions(FORMATS)}, "
            f"or for an archive {_list_extensions(ARCHIVES)}"
        )
    file_format = FORMATS[extension]
    try:
        module = import_module(f"{__package__}.{file_format.module}")
    except ModuleNotFoundError:
        if file_format.extra is None:
            raise
        raise Invalid(
            f"Reading .{extension} files needs Cubemill's extra '{file_format.extra}'. "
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


@contextmanager
def library_errors_as_invalid(kind: str) -> Iterator[None]:
    """Reports any error but a transient one as a damaged file, because libraries raise every class for those."""
    try:
        yield
    except (Exception, PanicException) as error:
        if isinstance(error, CubemillError) or is_transient(error):
            raise
        raise damaged_file_error(kind, error) from error
