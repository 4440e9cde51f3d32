"""Excel workbooks (xlsx and xlsm). They are read from their XML, as no fast library gives number formats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import BinaryIO
from zipfile import ZipFile

import polars as pl

from cubemill.core.settings import Settings
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import BUILT_IN_FORMATS
from cubemill.ingestion.readers.registry import library_errors_as_invalid
from cubemill.ingestion.readers.sheets import (
    CELL_SCHEMA,
    UNCALCULATED,
    Kind,
    Sheet,
    SheetBuilder,
    cell_key,
    cell_sizes,
    check_size,
)
from cubemill.ingestion.readers.workbooks.formulas import sums_own_column
from cubemill.ingestion.readers.workbooks.package import Package
from cubemill.ingestion.readers.workbooks.xlsx_cells import TRUE, StoredCells, rich_text
from cubemill.ingestion.readers.xml import local_name

_ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")  # such as `_x000D_`, for what XML cannot hold
_STRINGS_PER_CHUNK = 10_000


@dataclass
class _Workbook:
    """What the sheets of a workbook share."""

    strings: pl.Series
    formats: list[str]  # by style
    sheet_paths: dict[str, str] = field(default_factory=dict)  # by name
    counts_from_1904: bool = False
    awaits_calculation: bool = False


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    sheets: list[Sheet] = []
    with library_errors_as_invalid("workbook"), ZipFile(content) as archive:
        package = Package(archive, "workbook.xml")
        workbook = _read_workbook(package, context.settings)
        for name, path in workbook.sheet_paths.items():
            builder = SheetBuilder(context.settings, sheets)
            formulas = _Formulas(builder)
            formats = pl.Series([builder.format_position(code) for code in workbook.formats], dtype=pl.UInt32)
            with package.open(path) as xml:
                for stored in StoredCells(builder).read(xml):
                    formulas.add(stored)
                    builder.add_frame(_cells(stored, workbook.strings, formats))
            sheet = builder.build(name, counts_from_1904=workbook.counts_from_1904)
            if workbook.awaits_calculation:
                sheet = formulas.without_placeholders(sheet)
            sheets.append(sheet)
    return tables_in_sheets(sheets, context)


def _read_workbook(package: Package, settings: Settings) -> _Workbook:
    workbook = _Workbook(_shared_strings(package, settings), _number_formats(package))
    for element in package.elements(package.workbook, "sheet", "workbookPr", "calcPr"):
        workbook.counts_from_1904 |= element.get("date1904") in TRUE
        workbook.awaits_calculation |= element.get("fullCalcOnLoad") in TRUE
        for attribute, link_id in element.items():
            if attribute.endswith("}id") and link_id in package.worksheets:
                workbook.sheet_paths[element.get("name", "")] = package.worksheets[link_id]
    return workbook


def _shared_strings(package: Package, settings: Settings) -> pl.Series:
    texts: Iterator[str] = map(rich_text, package.elements(package.parts.get("sharedStrings"), "si"))
    strings = pl.Series(dtype=pl.String)
    size = 0
    while True:
        chunk = pl.Series(list(islice(texts, _STRINGS_PER_CHUNK)), dtype=pl.String)
        if chunk.is_empty():
            return strings.rechunk()
        size += int(cell_sizes(chunk).sum())
        check_size(size, settings)
        strings.append(_unescaped(chunk))


def _number_formats(package: Package) -> list[str]:
    """The number format of each cell style."""
    codes = dict(BUILT_IN_FORMATS)
    format_ids = []
    for group in package.elements(package.parts.get("styles"), "numFmts", "cellXfs"):
        if local_name(group.tag) == "numFmts":
            codes |= {int(child.get("numFmtId", 0)): child.get("formatCode", "") for child in group}
        else:
            format_ids = [int(child.get("numFmtId", 0)) for child in group]
    return [codes.get(format_id, "") for format_id in format_ids] or [""]


def _unescaped(texts: pl.Series) -> pl.Series:
    indexes = texts.str.contains("_x00", literal=True).arg_true()
    if indexes.is_empty():
        return texts
    unescaped = [_ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text) for text in texts.gather(indexes)]
    return texts.scatter(indexes, unescaped)


def _cells(stored: pl.DataFrame, strings: pl.Series, formats: pl.Series) -> pl.DataFrame:
    """The filled ones among stored cells, in `CELL_SCHEMA`."""
    cell_type = stored["type"].fill_null("n")
    values = _unescaped(stored["value"])
    string_positions = values.zip_with((cell_type == "s") & (values != ""), pl.Series([None], dtype=pl.String))
    is_uncalculated = stored["formula"].is_not_null() & (cell_type == "n") & (values.fill_null("") == "")
    text = (
        pl.when(is_uncalculated)
        .then(pl.lit(UNCALCULATED))
        .when(cell_type == "s")
        .then(strings.gather(string_positions.cast(pl.UInt32)))
        .when(cell_type == "b")
        .then(pl.lit(values).replace({"1": "true", "0": "false"}))
        .otherwise(values)
    )
    kind = (
        pl.when(is_uncalculated | (cell_type == "e"))
        .then(Kind.ERROR.value)
        .when(cell_type == "n")
        .then(Kind.NUMBER.value)
        .otherwise(Kind.TEXT.value)
    )
    number_format = pl.lit(formats).gather(pl.col("style"), null_on_oob=True).fill_null(formats[0])
    cells = stored.select("row", "column", text=text, kind=kind, format=number_format)
    return cells.cast(CELL_SCHEMA).filter(pl.col("text") != "")


class _Formulas:
    """Finds the totals among a sheet's formulas, and the results that were never calculated."""

    def __init__(self, builder: SheetBuilder) -> None:
        self._builder = builder
        self._shared_sums: set[str] = set()
        self._zeros = pl.DataFrame(schema={"row": pl.UInt32, "column": pl.UInt32})
        self._calculated_columns: set[int] = set()

    def add(self, stored: pl.DataFrame) -> None:
        formulas = stored.filter(pl.col("formula").is_not_null())
        is_zero = formulas["value"].fill_null("").is_in(["0", ""])
        self._zeros.vstack(formulas.filter(is_zero).select("row", "column"), in_place=True)
        self._calculated_columns.update(formulas["column"].filter(~is_zero).unique())

        # A formula that was filled across is stored once. The other cells have only its `shared` number.
        candidates = formulas.filter(pl.col("formula").str.contains(r"(?i)SUM|SUBTOTAL|\A\z"))
        for row, column, formula, shared in candidates.select("row", "column", "formula", "shared").iter_rows():
            if shared in self._shared_sums or sums_own_column(formula, row, column):
                self._builder.sum_rows.append(row)
                if shared is not None:
                    self._shared_sums.add(shared)

    def without_placeholders(self, sheet: Sheet) -> Sheet:
        """Makes errors of the zeros that a program stored in place of results, for Excel to calculate on opening.

        In a column where some formula has another result, the program did calculate, and a zero is real.
        """
        placeholders = self._zeros.filter(~pl.col("column").is_in(list(self._calculated_columns)))
        if placeholders.is_empty():
            return sheet
        is_placeholder = cell_key().is_in(placeholders.select(cell_key()).to_series().implode())
        cells = sheet.cells.with_columns(
            text=pl.when(is_placeholder).then(pl.lit(UNCALCULATED)).otherwise("text"),
            kind=pl.when(is_placeholder).then(pl.lit(Kind.ERROR.value, pl.UInt8)).otherwise("kind"),
        )
        return replace(sheet, cells=cells)
