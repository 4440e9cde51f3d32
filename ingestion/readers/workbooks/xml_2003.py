"""XML Spreadsheet 2003, which many web applications offer for download as `.xls`."""

from datetime import datetime, timedelta
from typing import BinaryIO

from lxml.etree import _Element as Element

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import DATE, PERCENT, Meaning, meaning_of
from cubemill.ingestion.readers.registry import SPREADSHEET_2003_NAMESPACE, library_errors_as_invalid
from cubemill.ingestion.readers.sheets import UNCALCULATED, Cell, Kind, Merge, Sheet, SheetBuilder
from cubemill.ingestion.readers.workbooks.formulas import sums_own_column
from cubemill.ingestion.readers.xml import free_element, iter_elements

_SS = f"{{{SPREADSHEET_2003_NAMESPACE}}}"
_NAMED_FORMATS = {
    "Percent": PERCENT,
    **dict.fromkeys(["General Date", "Long Date", "Medium Date", "Short Date"], DATE),
    **dict.fromkeys(["Long Time", "Medium Time", "Short Time"], "h:mm:ss"),
    **dict.fromkeys(["General Number", "Currency", "Euro Currency", "Fixed", "Scientific"], ""),
    **dict.fromkeys(["Yes/No", "True/False", "On/Off"], ""),
}
_FIRST_OF_MARCH_1900 = datetime(1900, 3, 1)


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    sheets: list[Sheet] = []
    formats: dict[str | None, str] = {}  # by the id of the style
    rows = _Rows(SheetBuilder(context.settings, sheets), formats)
    with library_errors_as_invalid("workbook"):
        for element in iter_elements(content, [f"{_SS}{name}" for name in ("Style", "Column", "Row", "Worksheet")]):
            if element.tag == f"{_SS}Style":
                formats[_attribute(element, "ID")] = _number_format(element, formats)
            elif element.tag == f"{_SS}Column":
                rows.add_column(element, context)
            elif element.tag == f"{_SS}Row":
                rows.add_row(element)
            else:
                sheets.append(rows.builder.build(_attribute(element, "Name")))
                rows = _Rows(SheetBuilder(context.settings, sheets), formats)
            free_element(element)
    return tables_in_sheets(sheets, context)


class _Rows:
    """Reads the rows of one sheet. A row, column or cell gives its `Index` only where it skips some."""

    def __init__(self, builder: SheetBuilder, formats: dict[str | None, str]) -> None:
        self.builder = builder
        self._formats = formats
        self._column_styles: dict[int, str | None] = {}
        self._column_count = 0
        self._row_count = 0

    def add_column(self, column: Element, context: ReadContext) -> None:
        first = _integer(column, "Index", self._column_count + 1) - 1
        self._column_count = first + _integer(column, "Span", 0) + 1
        positions = range(first, min(self._column_count, context.settings.max_columns))
        self._column_styles |= dict.fromkeys(positions, _attribute(column, "StyleID"))

    def add_row(self, row: Element) -> None:
        number = _integer(row, "Index", self._row_count + 1)
        self._row_count = number + _integer(row, "Span", 0)
        if _attribute(row, "Hidden") == "1":
            self.builder.hide_rows(number, self._row_count - number + 1)
        right = -1
        for cell in row.iterchildren(f"{_SS}Cell"):
            column = _integer(cell, "Index", right + 2) - 1
            right = column + _integer(cell, "MergeAcross", 0)
            style = _attribute(cell, "StyleID") or _attribute(row, "StyleID") or self._column_styles.get(column)
            self.builder.add(number, column, _cell(cell, self._formats.get(style, "")))
            self.builder.add_merge(Merge(number, column, number + _integer(cell, "MergeDown", 0), right))
            if sums_own_column(_attribute(cell, "Formula") or "", number, column, is_r1c1=True):
                self.builder.sum_rows.append(number)


def _cell(cell: Element, number_format: str) -> Cell:
    data = cell.find(f"{_SS}Data")
    if data is None:
        return Cell(UNCALCULATED if _attribute(cell, "Formula") else "", Kind.ERROR)
    text = "".join(data.itertext())
    match _attribute(data, "Type"):
        case "Number":
            return Cell(text.strip(), Kind.NUMBER, number_format)
        case "Boolean":
            return Cell({"1": "true", "0": "false"}.get(text, text))
        case "Error":
            return Cell(text, Kind.ERROR)
        case "DateTime" if text:
            is_time = meaning_of(number_format) in (Meaning.TIME, Meaning.DURATION)
            return Cell(repr(_serial(text)), Kind.NUMBER, number_format if is_time else DATE)
    return Cell(text)


def _serial(timestamp: str) -> float:
    """The number that Excel keeps for a timestamp. A time or a duration is written as one that starts on day 0."""
    moment = datetime.fromisoformat(timestamp.strip()).replace(tzinfo=None)
    day_0 = datetime(1899, 12, 31)
    if not day_0 <= moment < _FIRST_OF_MARCH_1900:  # Excel counts a 29 February 1900
        day_0 -= timedelta(days=1)
    return (moment - day_0) / timedelta(days=1)


def _number_format(style: Element, formats: dict[str | None, str]) -> str:
    element = style.find(f"{_SS}NumberFormat")
    if element is None:
        return formats.get(_attribute(style, "Parent"), "")
    code = _attribute(element, "Format") or ""
    return _NAMED_FORMATS.get(code, code)


def _attribute(element: Element, name: str) -> str | None:
    return element.get(f"{_SS}{name}") or element.get(name)


def _integer(element: Element, name: str, default: int) -> int:
    return int(_attribute(element, name) or default)
