"""The ruled tables of a PDF, each joined up over the pages that it runs to."""

from collections.abc import Sequence
from dataclasses import replace
from io import BufferedReader
from typing import BinaryIO, cast

import pdfplumber

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import numbered_tables
from cubemill.ingestion.readers.registry import refusing_damage
from cubemill.spec.names import format_list

Rows = list[list[str]]


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    grids: list[Rows] = []
    bare_pages = []
    with refusing_damage("PDF"), pdfplumber.open(cast(BufferedReader, content)) as document:
        for page in document.pages:
            found = [[[_unwrapped(cell) for cell in row] for row in table] for table in page.extract_tables()]
            if not found:
                bare_pages.append(str(page.page_number))
            elif grids and (more := _continuation(grids[-1], found[0], context)) is not None:
                grids[-1] += more
                del found[0]
            grids += found
            page.close()
    if not grids:
        raise Invalid("The PDF has no table with ruled lines and real text (a scan has neither); send the spreadsheet")
    notes = [f"These pages have no ruled table: {format_list(bare_pages)}."] if bare_pages else []
    return [replace(table, notes=[*table.notes, *notes]) for table in numbered_tables(grids, context)]


def _unwrapped(cell: str | None) -> str:
    return (cell or "").replace("\n", " ")


def _continuation(table: Rows, rows: Rows, context: ReadContext) -> Rows | None:
    """What the first table of a page adds to the last of the page before. None, if it is another table."""
    matcher = context.matcher
    if len(rows[0]) != len(table[0]):
        return None
    if context.options.header_row != 0 and (found := matcher.find([row] for row in table)):
        header_row, header = found
        if header in rows[:header_row]:
            return rows[rows.index(header) + 1 :]
    names_fields = bool(matcher.columns) and matcher.fits(rows[0])
    is_new_header = all(rows[0]) and not _has_digits(rows[0]) and sum(map(_has_digits, table)) >= len(table) / 2
    return None if names_fields or is_new_header else rows


def _has_digits(row: Sequence[str]) -> bool:
    return any(character.isdigit() for cell in row for character in cell)
