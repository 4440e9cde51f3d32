"""OpenDocument workbooks. They are read from their XML, as libraries can give an error cell as 0."""

import re
from collections.abc import Mapping
from typing import BinaryIO
from zipfile import ZipFile

from lxml.etree import _Element as Element

from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import tables_in_sheets
from cubemill.ingestion.readers.number_formats import DURATION, PERCENT
from cubemill.ingestion.readers.registry import library_errors_as_invalid, password_error
from cubemill.ingestion.readers.sheets import UNCALCULATED, Cell, Kind, Merge, Sheet, SheetBuilder
from cubemill.ingestion.readers.workbooks.formulas import sums_own_column
from cubemill.ingestion.readers.xml import free_element, iter_elements

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_MANIFEST = "META-INF/manifest.xml"
_WHITE_SPACE_TAGS = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_MAX_SPACES = 1000
_DURATION = re.compile(r"(-?)P(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9.]+)S)?")  # such as PT36H00M00S
_CODE = re.compile(r"[A-Za-z]*[-/]?[0-9]+(?:[-/][0-9]+)*|0[0-9 ]+")  # such as 00731, SCH-007 or 011 234


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    sheets: list[Sheet] = []
    with library_errors_as_invalid("workbook"), ZipFile(content) as book:
        if _is_encrypted(book):
            raise password_error()
        builder = SheetBuilder(context.settings, sheets)
        number = 1
        with book.open("content.xml") as xml:
            for element in iter_elements(xml, [f"{_TABLE}table", f"{_TABLE}table-row"]):
                if element.tag == f"{_TABLE}table":  # it comes after its rows
                    sheets.append(builder.build(element.get(f"{_TABLE}name")))
                    builder = SheetBuilder(context.settings, sheets)
                    number = 1
                else:
                    rows = range(number, number + _count(dict(element.items()), "rows-repeated"))
                    _add_rows(element, rows, builder)
                    number = rows.stop
                free_element(element)
    return tables_in_sheets(sheets, context)


def _is_encrypted(book: ZipFile) -> bool:
    if _MANIFEST not in book.namelist():
        return False
    with book.open(_MANIFEST) as manifest:
        return next(iter_elements(manifest, ["{*}encryption-data"]), None) is not None


def _add_rows(row: Element, numbers: range, builder: SheetBuilder) -> None:
    """Adds a row, which the file may mark as repeated."""
    if row.get(f"{_TABLE}visibility") in ("collapse", "filter"):
        builder.hide_rows(numbers.start, len(numbers))
    column = 0
    for cell in row:
        attributes = dict(cell.items())  # lxml is slow to look up one at a time
        width = _count(attributes, "columns-repeated")
        builder.add(numbers.start, column, _read_cell(cell, attributes), len(numbers), width)
        spanned_rows = _count(attributes, "rows-spanned")
        spanned_columns = _count(attributes, "columns-spanned")
        if spanned_rows > 1 or spanned_columns > 1:
            for top in numbers:
                builder.add_merge(Merge(top, column, top + spanned_rows - 1, column + spanned_columns - 1))
        formula = attributes.get(f"{_TABLE}formula")
        if formula and sums_own_column(formula, numbers.start, column):
            builder.sum_rows.append(numbers.start)
        column += width


def _count(attributes: Mapping[str, str], what: str) -> int:
    return max(1, int(attributes.get(f"{_TABLE}number-{what}", 1)))


def _read_cell(element: Element, attributes: Mapping[str, str]) -> Cell:
    """A cell's stored value or, if it has none or is an error, the text that it shows."""
    if attributes.get(_CALC_TYPE) == "error":
        return Cell(_shown_text(element), Kind.ERROR)
    number = attributes.get(f"{_OFFICE}value")
    if number:
        is_percentage = attributes.get(f"{_OFFICE}value-type") == "percentage"
        number_format = PERCENT if is_percentage else _code_format(_shown_text(element), number)
        return Cell(number.removesuffix(".0"), Kind.NUMBER, number_format)
    timestamp = attributes.get(f"{_OFFICE}date-value")
    if timestamp:
        return Cell(timestamp.removesuffix("T00:00:00").replace("T", " "))
    duration = _DURATION.fullmatch(attributes.get(f"{_OFFICE}time-value", ""))
    if duration:
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        return Cell(f"{duration[1]}{days + hours / 24 + minutes / 1440 + seconds / 86_400}", Kind.NUMBER, DURATION)
    text = attributes.get(f"{_OFFICE}boolean-value") or attributes.get(f"{_OFFICE}string-value") or _shown_text(element)
    if attributes.get(f"{_TABLE}formula") and not attributes.get(f"{_OFFICE}value-type") and len(element) == 0:
        return Cell(UNCALCULATED, Kind.ERROR)
    return Cell(text)


def _code_format(shown: str, number: str) -> str:
    """The Excel format that shows a number as this code, or none if what is shown is no code."""
    if shown == number or not _CODE.fullmatch(shown) or re.sub("[^0-9]", "", shown).lstrip("0") != number.lstrip("0"):
        return ""
    return "".join("0" if character.isdigit() else f"\\{character}" for character in shown)


def _shown_text(cell: Element) -> str:
    return "\n".join(_inner_text(paragraph) for paragraph in cell.iterchildren(f"{_TEXT}p"))


def _inner_text(element: Element) -> str:
    if element.tag == f"{_TEXT}s":  # a run of spaces
        return " " * min(int(element.get(f"{_TEXT}c", 1)), _MAX_SPACES)
    own_text = _WHITE_SPACE_TAGS.get(str(element.tag), element.text or "")
    return own_text + "".join(_inner_text(child) + (child.tail or "") for child in element)
