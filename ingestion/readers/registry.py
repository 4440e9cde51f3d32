"""Which reader takes which extension. A reader, and the libraries that it needs, are imported when first used."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from polars.exceptions import PanicException

from cubemill.core.errors import CubemillError, Invalid, is_transient
from cubemill.ingestion.readers.base import Reader
from cubemill.spec.names import format_list


@dataclass(frozen=True)
class Format:
    module: str
    extra: str | None = None
    is_streamed: bool = False  # read from start to end, with no jumping about
    is_zipped: bool = False


ARCHIVES = ("gz", "zip")
FORMATS = {
    **dict.fromkeys(["csv", "tsv", "txt"], Format("csv", is_streamed=True)),
    **dict.fromkeys(["xlsx", "xlsm", "xls"], Format("excel", "excel", is_zipped=True)),
    "ods": Format("ods", "excel", is_zipped=True),
    "json": Format("json", is_streamed=True),
    **dict.fromkeys(["jsonl", "ndjson"], Format("json_lines", is_streamed=True)),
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
    extension = extension_of(file_name)
    if (known := FORMATS.get(extension)) is None:
        endings = ", ".join(f".{each}" for each in FORMATS)
        raise Invalid(
            f"The format of '{file_name}' is not known; the name must end in one of {endings}, "
            f"or for an archive {format_list(f'.{each}' for each in ARCHIVES)}"
        )
    try:
        reader: Reader = import_module(f"{__package__}.{known.module}").read
    except ModuleNotFoundError:
        if known.extra is None:
            raise
        raise Invalid(
            f"Reading .{extension} files needs Cubemill's extra '{known.extra}'. "
            f"Install it from Cubemill's folder with pip install '.[{known.extra}]', then send the file again"
        ) from None
    return reader


def damaged(what: str, detail: object = "") -> Invalid:
    reason = str(detail).strip().partition("\n")[0][:200]
    return Invalid(
        f"The file is not a readable {what}: it is damaged, protected by a password, or in another format"
        f"{f' ({reason})' if reason else ''}. Save it again, with no password and the right extension"
    )


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """Libraries answer a damaged file with errors of every class."""
    try:
        yield
    except (Exception, PanicException) as error:
        if isinstance(error, CubemillError) or is_transient(error):
            raise
        raise damaged(what, error) from error
