"""Workbooks of Excel 2003 and earlier. xlrd gives the result of each formula, but not the formula."""

import io
from typing import Any, BinaryIO

import xlrd

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import BUILT_IN_FORMATS
from cubemill.ingestion.readers.registry import library_errors_as_invalid, password_error
from cubemill.ingestion.readers.sheets import Cell, Kind, Merge, Sheet, SheetBuilder

# An xlsx workbook with a password is stored in the same container as an xls one, as a stream with this name.
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    sheets: list[Sheet] = []
    with library_errors_as_invalid("workbook"), _open(content.read()) as book:
        formats = [_number_format(book, style.format_key) for style in book.xf_list]
        for name in book.sheet_names():
            builder = SheetBuilder(context.settings, sheets)
            _add_sheet(book.sheet_by_name(name), formats, builder)
            book.unload_sheet(name)
            sheets.append(builder.build(name, counts_from_1904=bool(book.datemode)))
    return tables_in_sheets(sheets, context)


def _open(content: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or _ENCRYPTED_STREAM in content:  # xlrd has one class for all its errors
            raise password_error() from None
        raise


def _number_format(book: Any, format_id: int) -> str:
    declared = book.format_map.get(format_id)
    if declared and declared.format_str:
        return str(declared.format_str)
    return BUILT_IN_FORMATS.get(format_id, "")


def _add_sheet(sheet: Any, formats: list[str], builder: SheetBuilder) -> None:
    for row in range(sheet.nrows):
        for column, (cell_type, value) in enumerate(zip(sheet.row_types(row), sheet.row_values(row), strict=True)):
            if value == "":
                continue
            match cell_type:
                case xlrd.XL_CELL_TEXT:
                    cell = Cell(value)
                case xlrd.XL_CELL_BOOLEAN:
                    cell = Cell("true" if value else "false")
                case xlrd.XL_CELL_ERROR:
                    cell = Cell(xlrd.error_text_from_code.get(value, "#N/A"), Kind.ERROR)
                case _:
                    cell = Cell(repr(value).removesuffix(".0"), Kind.NUMBER, formats[sheet.cell_xf_index(row, column)])
            builder.add(row + 1, column, cell)
    for top, below, left, beyond in sheet.merged_cells:
        builder.add_merge(Merge(top + 1, left, below, beyond - 1))
    for row, info in sorted(sheet.rowinfo_map.items()):
        if info.hidden:
            builder.hide_rows(row + 1)
