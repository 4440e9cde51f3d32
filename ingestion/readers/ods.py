"""OpenDocument workbooks. They are read from their XML, as fastexcel can give an error cell as 0."""

from typing import BinaryIO, NamedTuple
from zipfile import ZipFile

import polars as pl
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.ingestion.readers.grids import tables_in
from cubemill.ingestion.readers.registry import refusing_damage
from cubemill.ingestion.readers.xml import elements, forget

_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{each}:1.0}}" for each in ("office", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_CELLS_FOR_FREE = 10_000_000  # beyond these, a workbook may span one cell for each byte of its XML


class _Cell(NamedTuple):
    text: str | None = None
    exact: bool = False
    errors: bool = False


_EMPTY = _Cell()


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    tables: list[Table] = []
    rows: list[list[_Cell]] = []
    height = width = 0
    with refusing_damage("workbook"), ZipFile(content) as book, book.open("content.xml") as part:
        room = _CELLS_FOR_FREE + book.getinfo("content.xml").file_size
        for element in elements(part, [f"{_TABLE}table", f"{_TABLE}table-row"]):
            if element.tag == f"{_TABLE}table":
                tables += tables_in(_grid(rows, width), context, element.get(f"{_TABLE}name"))
                rows, height, width, room = [], 0, 0, room - len(rows) * width
            else:
                row, repeats = _row(element, context), int(element.get(f"{_TABLE}number-rows-repeated", 1))
                height, width = height + repeats, max(width, len(row))
                if row and height * width > room:
                    raise Invalid(
                        f"The workbook spans far more cells than it fills. Delete any stray cell, as in row {height}"
                    )
                if row:  # empty rows, of which a million may end a sheet, count only once a filled one follows
                    rows += [[]] * (height - repeats - len(rows)) + [row] * repeats
            forget(element)
    return tables


def _grid(rows: list[list[_Cell]], width: int) -> Cells:
    texts, exact, errors = [], {}, {}
    for at in range(width):
        cells = [row[at] if at < len(row) else _EMPTY for row in rows]
        texts.append(pl.Series([cell.text for cell in cells], dtype=pl.String))
        exact[at], errors[at] = pl.Series([cell.exact for cell in cells]), pl.Series([cell.errors for cell in cells])
    return Cells(texts, row_numbers(1, len(rows)), exact=exact, errors=errors)


def _row(element: Element, context: ReadContext) -> list[_Cell]:
    row: list[_Cell] = []
    width = 0
    for child in element:
        cell, repeats = _cell(child), int(child.get(f"{_TABLE}number-columns-repeated", 1))
        width += repeats
        if cell.text:
            context.check_width(width)
            row += [_EMPTY] * (width - repeats - len(row)) + [cell] * repeats
    return row


def _cell(element: Element) -> _Cell:
    errors = element.get(_CALC_TYPE) == "error"
    if not errors:
        if number := element.get(f"{_OFFICE}value"):
            return _Cell(number.removesuffix(".0"), exact=True)
        for kind in ("date", "boolean", "string"):
            if value := element.get(f"{_OFFICE}{kind}-value"):
                return _Cell(value)
    return _Cell("\n".join(map(_text, element.iterchildren(f"{_TEXT}p"))), errors=errors)


def _text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":
        return " " * min(int(element.get(f"{_TEXT}c", 1)), 1000)
    own = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(str(element.tag), element.text or "")
    return own + "".join(_text(child) + (child.tail or "") for child in element)
