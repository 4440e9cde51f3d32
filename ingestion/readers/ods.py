"""OpenDocument workbooks. They are read from their XML, as fastexcel can give an error cell as 0."""

from typing import BinaryIO, NamedTuple
from zipfile import ZipFile

import polars as pl
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.ingestion.readers.grids import tables_in_grid
from cubemill.ingestion.readers.registry import library_errors_as_invalid
from cubemill.ingestion.readers.xml import free_element, iter_elements

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_WHITE_SPACE_TAGS = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_BASE_CELL_BUDGET = 10_000_000  # beyond these, a workbook may span one cell for each byte of its XML
_MAX_SPACES = 1000


class _Cell(NamedTuple):
    text: str | None = None
    is_number: bool = False
    is_error: bool = False


_EMPTY = _Cell()


class _Sheet:
    """Collects the rows of one sheet, expanding those that the file marks as repeated."""

    def __init__(self, cell_budget: int) -> None:
        self._cell_budget = cell_budget
        self._rows: list[list[_Cell]] = []
        self._height = 0  # including the empty rows at the end, which are not in `_rows`
        self._width = 0

    @property
    def remaining_budget(self) -> int:
        return self._cell_budget - len(self._rows) * self._width

    def add_row(self, row: list[_Cell], repeats: int) -> None:
        start = self._height
        self._height += repeats
        if not row:  # a million empty rows may end a sheet, so they are stored only once a filled one follows
            return
        self._width = max(self._width, len(row))
        if self._height * self._width > self._cell_budget:
            raise Invalid(
                f"The workbook spans far more cells than it fills. Delete any stray cell, as in row {self._height}"
            )
        self._rows += [[]] * (start - len(self._rows))
        self._rows += [row] * repeats

    def grid(self) -> Cells:
        texts = []
        exact = {}
        errors = {}
        for position in range(self._width):
            cells = [row[position] if position < len(row) else _EMPTY for row in self._rows]
            texts.append(pl.Series([cell.text for cell in cells], dtype=pl.String))
            exact[position] = pl.Series([cell.is_number for cell in cells])
            errors[position] = pl.Series([cell.is_error for cell in cells])
        return Cells(texts, row_numbers(1, len(self._rows)), exact=exact, errors=errors)


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    tables = []
    with library_errors_as_invalid("workbook"), ZipFile(content) as book, book.open("content.xml") as xml:
        sheet = _Sheet(_BASE_CELL_BUDGET + book.getinfo("content.xml").file_size)
        for element in iter_elements(xml, [f"{_TABLE}table", f"{_TABLE}table-row"]):
            if element.tag == f"{_TABLE}table":  # it comes after its rows
                tables += tables_in_grid(sheet.grid(), context, element.get(f"{_TABLE}name"))
                sheet = _Sheet(sheet.remaining_budget)
            else:
                sheet.add_row(_read_row(element, context), int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            free_element(element)
    return tables


def _read_row(element: Element, context: ReadContext) -> list[_Cell]:
    """A row's cells, up to the last one that is filled."""
    row: list[_Cell] = []
    position = 0
    for child in element:
        cell = _read_cell(child)
        repeats = int(child.get(f"{_TABLE}number-columns-repeated", 1))
        if cell.text:
            context.check_width(position + repeats)
            row += [_EMPTY] * (position - len(row))
            row += [cell] * repeats
        position += repeats
    return row


def _read_cell(element: Element) -> _Cell:
    """A cell's stored value or, if it has none or is an error, the text that it shows."""
    if element.get(_CALC_TYPE) == "error":
        return _Cell(_shown_text(element), is_error=True)
    number = element.get(f"{_OFFICE}value")
    if number:
        return _Cell(number.removesuffix(".0"), is_number=True)
    for kind in ("date", "boolean", "string"):
        value = element.get(f"{_OFFICE}{kind}-value")
        if value:
            return _Cell(value)
    return _Cell(_shown_text(element))


def _shown_text(cell: Element) -> str:
    return "\n".join(_inner_text(paragraph) for paragraph in cell.iterchildren(f"{_TEXT}p"))


def _inner_text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":  # a run of spaces
        return " " * min(int(element.get(f"{_TEXT}c", 1)), _MAX_SPACES)
    own_text = _WHITE_SPACE_TAGS.get(str(element.tag), element.text or "")
    return own_text + "".join(_inner_text(child) + (child.tail or "") for child in element)
