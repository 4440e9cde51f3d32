"""Writes a table in each format that Cubemill reads, for the benchmark and the tests."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from html import escape
from pathlib import Path

import polars as pl
import pyarrow.orc
import xlsxwriter
import xlwt
from reportlab.platypus import LongTable, SimpleDocTemplate

MOST_ROWS = {"xls": 65_535, "xlsx": 1_048_575, "ods": 1_048_575}  # below the header

_ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"


def _texts(frame: pl.DataFrame) -> Iterator[tuple[str, ...]]:
    return frame.cast(pl.String).fill_null("").iter_rows()


def _xlsx(frame: pl.DataFrame, path: Path) -> None:
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.iter_rows()]):
            sheet.write_row(number, 0, row)


def _xls(frame: pl.DataFrame, path: Path) -> None:
    book = xlwt.Workbook()
    sheet, as_date = book.add_sheet("Sheet1"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for number, row in enumerate([frame.columns, *frame.iter_rows()]):
        for at, value in enumerate(row):
            sheet.write(number, at, value, as_date if isinstance(value, date) else xlwt.Style.default_style)
    book.save(path)


def _ods_cell(value: object) -> str:
    match value:
        case None:
            return "<table:table-cell/>"
        case bool():
            typed = f'"boolean" office:boolean-value="{str(value).lower()}"'
        case int() | float() | Decimal():
            typed = f'"float" office:value="{value}"'
        case date():
            typed = f'"date" office:date-value="{value.isoformat()}"'
        case _:
            typed = '"string"'
    return f"<table:table-cell office:value-type={typed}><text:p>{escape(str(value))}</text:p></table:table-cell>"


def write_ods_rows(rows: str, path: Path) -> None:
    """A workbook of one sheet, from the XML of its rows."""
    spaces = " ".join(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", _ODS_TYPE, zipfile.ZIP_STORED)
        book.writestr(
            "META-INF/manifest.xml",
            f'<m:manifest xmlns:m="{_OASIS}:manifest:1.0"><m:file-entry m:full-path="/" m:media-type="{_ODS_TYPE}"/>'
            '<m:file-entry m:full-path="content.xml" m:media-type="text/xml"/></m:manifest>',
        )
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Sheet1">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


def _ods(frame: pl.DataFrame, path: Path) -> None:
    rows = ("".join(map(_ods_cell, row)) for row in [frame.columns, *frame.iter_rows()])
    write_ods_rows("".join(f"<table:table-row>{row}</table:table-row>" for row in rows), path)


def _xml(frame: pl.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("<rows>\n")
        for row in _texts(frame):
            fields = (f"<{name}>{escape(text)}</{name}>" for name, text in zip(frame.columns, row, strict=True))
            file.write(f"<row>{''.join(fields)}</row>\n")
        file.write("</rows>\n")


def _html(frame: pl.DataFrame, path: Path) -> None:
    rows = ("".join(f"<td>{escape(text)}</td>" for text in row) for row in [frame.columns, *_texts(frame)])
    path.write_text("<table>" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</table>", encoding="utf-8")


def _pdf(frame: pl.DataFrame, path: Path) -> None:
    table = LongTable([frame.columns, *_texts(frame)], repeatRows=1, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])
    SimpleDocTemplate(str(path), pagesize=(max(842, 150 * frame.width), 595)).build([table])


def _gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=1))


def _zip(frame: pl.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("data.csv", frame.write_csv())


WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    "csv": lambda frame, path: frame.write_csv(path),
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "csv.gz": _gzip,
    "zip": _zip,
    "parquet": lambda frame, path: frame.write_parquet(path),
    "orc": lambda frame, path: pyarrow.orc.write_table(frame.to_arrow(compat_level=pl.CompatLevel.oldest()), path),
    "json": lambda frame, path: frame.write_json(path),
    "jsonl": lambda frame, path: frame.write_ndjson(path),
    "xlsx": _xlsx,
    "xls": _xls,
    "ods": _ods,
    "xml": _xml,
    "html": _html,
    "pdf": _pdf,
}
