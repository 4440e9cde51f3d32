"""The ruled tables of a PDF, each joined across the pages that it spans."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pdfplumber  # noqa: F401  the child process needs it, so its absence is reported here

from cubemill.core.confined import read_in_child
from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.grids import numbered_tables
from cubemill.ingestion.readers.registry import library_errors_as_invalid
from cubemill.spec.names import format_list

Rows = list[list[str]]

_SCRIPT = str(Path(__file__).with_name("pdf_process.py"))


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    grids: list[Rows] = []
    pages_without_table = []
    with library_errors_as_invalid("PDF"):
        pages = read_in_child(_SCRIPT, content, step="a page of the PDF")
        for number, page_tables in enumerate(pages, start=1):
            page_grids = [_unwrap_cells(table) for table in page_tables]
            if page_grids:
                _add_page(grids, page_grids, context)
            else:
                pages_without_table.append(str(number))
    if not grids:
        raise Invalid("The PDF has no table with ruled lines and real text (a scan has neither); send the spreadsheet")
    tables = numbered_tables(grids, context)
    if pages_without_table:
        note = f"These pages have no ruled table: {format_list(pages_without_table)}."
        tables = [replace(table, notes=[*table.notes, note]) for table in tables]
    return tables


def _unwrap_cells(table: list[list[str | None]]) -> Rows:
    """Puts the text of each cell on one line."""
    return [[(cell or "").replace("\n", " ") for cell in row] for row in table]


def _add_page(grids: list[Rows], page_grids: list[Rows], context: ReadContext) -> None:
    """Appends a page's tables to `grids`, joining the first to the table before it if it continues that one."""
    if grids:
        continued_rows = _continuation(grids[-1], page_grids[0], context)
        if continued_rows is not None:
            grids[-1] += continued_rows
            page_grids = page_grids[1:]
    grids.extend(page_grids)


def _continuation(table: Rows, rows: Rows, context: ReadContext) -> Rows | None:
    """What `rows` add to `table`, without any repeated header. None if they are another table."""
    matcher = context.matcher
    first_row = rows[0]
    if len(first_row) != len(table[0]):
        return None
    if context.options.header_row != 0:
        found = matcher.find([row] for row in table)
        if found:
            last_header_row = table[found.number - 1]
            if last_header_row in rows[: found.number]:
                return rows[rows.index(last_header_row) + 1 :]
    if matcher.columns and matcher.fits(first_row):
        return None
    # A full row of words, after rows that mostly have digits, is the header of another table.
    if all(first_row) and not _has_digits(first_row) and sum(map(_has_digits, table)) >= len(table) / 2:
        return None
    return rows


def _has_digits(row: Sequence[str]) -> bool:
    return any(character.isdigit() for cell in row for character in cell)
