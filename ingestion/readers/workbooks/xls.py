"""Workbooks of Excel 2003 and earlier. xlrd gives the result of each formula, but not the formula."""

import io
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import xlrd

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import BUILT_IN_FORMATS
from cubemill.ingestion.readers.registry import library_errors_as_invalid, password_error
from cubemill.ingestion.readers.sheets import CELL_SCHEMA, Kind, Merge, Sheet, SheetBuilder, cell_key

# An xlsx workbook with a password is stored in the same container as an xls one, as a stream with this name.
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_CELLS_AT_ONCE = 50_000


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
    step = max(1, _CELLS_AT_ONCE // max(1, sheet.ncols))
    for start in range(0, sheet.nrows, step):
        cells = _cells(sheet, range(start, min(start + step, sheet.nrows)))
        styles = cells.filter(kind=Kind.NUMBER.value)["format"].unique()
        positions = {style: builder.format_position(formats[style]) for style in styles}
        builder.add_frame(cells.with_columns(pl.col("format").replace_strict(positions, default=0)).cast(CELL_SCHEMA))
    for top, below, left, beyond in sheet.merged_cells:
        builder.add_merge(Merge(top + 1, left, below, beyond - 1))
    for row, info in sorted(sheet.rowinfo_map.items()):
        if info.hidden:
            builder.hide_rows(row + 1)


def _cells(sheet: Any, rows: range) -> pl.DataFrame:
    """The filled cells of these rows, in `CELL_SCHEMA`, but with the number of its style for each one's format."""
    lengths = np.fromiter(map(sheet.row_len, rows), np.int64)
    types = np.fromiter(chain.from_iterable(map(sheet.row_types, rows)), np.uint8)
    values = np.fromiter(chain.from_iterable(map(sheet.row_values, rows)), object)
    row_indexes = np.repeat(rows, lengths)
    columns = np.arange(len(types)) - np.repeat(lengths.cumsum() - lengths, lengths)
    # xlrd's public method takes one cell at a time, and longer than all the rest of this function.
    styles = np.fromiter(chain.from_iterable(sheet._cell_xf_indexes[rows.start : rows.stop]), np.int64)

    frames = [pl.DataFrame(schema=CELL_SCHEMA)]
    for cell_type in set(np.unique(types).tolist()) - {xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK}:
        places = np.flatnonzero(types == cell_type)
        texts, kind = _texts(cell_type, values[places].tolist())
        cells = pl.DataFrame({"row": row_indexes[places] + 1, "column": columns[places], "text": texts})
        frames.append(cells.with_columns(kind=kind.value, format=styles[places]).cast(CELL_SCHEMA))
    return pl.concat(frames).filter(pl.col("text") != "").sort(cell_key())


def _texts(cell_type: int, values: list[Any]) -> tuple[pl.Series, Kind]:
    """The texts of some values that all have this type of xlrd's."""
    match cell_type:
        case xlrd.XL_CELL_TEXT:
            return pl.Series(values, dtype=pl.String), Kind.TEXT
        case xlrd.XL_CELL_BOOLEAN:
            return pl.Series(["true" if value else "false" for value in values]), Kind.TEXT
        case xlrd.XL_CELL_ERROR:
            return pl.Series([xlrd.error_text_from_code.get(value, "#N/A") for value in values]), Kind.ERROR
        case _:
            return pl.Series(values, dtype=pl.Float64).cast(pl.String).str.strip_suffix(".0"), Kind.NUMBER
