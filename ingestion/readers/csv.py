"""CSV and TSV: finding the delimiter and the header, then reading the rows a block at a time."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import BinaryIO

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, title_notes
from cubemill.ingestion.readers.csv_split import Dialect, Row
from cubemill.ingestion.readers.encoding import decoded
from cubemill.ingestion.readers.headers import NEAR_THE_TOP

_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r"\Asep=([\t,;:|~^])")
_TOP_BYTES = 1 << 20
BLOCK_BYTES = 5 << 20  # larger is a little faster, and takes 30 times as much memory


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    options = context.options
    top = next(decoded(content, options, _TOP_BYTES), "")
    quote = '"' if options.quote is None else options.quote
    declared = "".join(_DECLARED.findall(top[:16]))
    usual = ";,\t|" if options.decimal == "," else _DELIMITERS
    delimiters = options.delimiter or (declared + usual).replace(quote or "\0", "")
    dialects = [Dialect(delimiter, quote) for delimiter in delimiters]

    if options.header_row == 0:
        header_row, header = 0, _without_header(top, dialects, context)
    elif found := context.matcher.find(zip_longest(*(each.rows(top) for each in dialects), fillvalue=Row(dialects[0]))):
        header_row, header = found
    else:
        return []
    if "\0" in "".join(header):
        raise Invalid("The file is not text, or needs the option encoding: its first lines hold NUL bytes")
    while len(header) > 1 and not header[-1].strip():  # a spreadsheet pads each row to its widest
        header.pop()
    first_row = options.data_row or header_row + 1

    def batches() -> Iterator[Cells]:
        return _batches(content, context, header, header_row, first_row)

    notes = title_notes(header_row)
    return [Table(header, batches, notes=notes, decimal="." if header.dialect.delimiter == "," else None)]


def _without_header(top: str, dialects: list[Dialect], context: ReadContext) -> Row:
    """The delimiter is the one that gives the first rows as many cells as the spec has fields."""
    fields = [column.field for column in context.matcher.columns]

    def width(dialect: Dialect) -> int:
        widths = [len(row) for row in islice(dialect.rows(top), NEAR_THE_TOP) if any(row)]
        return max(widths, key=widths.count, default=1)

    dialect = max(dialects, key=lambda each: (width(each) == len(fields), width(each)))
    return Row(dialect, fields or [f"column_{number + 1}" for number in range(width(dialect))])


def _batches(content: BinaryIO, context: ReadContext, header: Row, header_row: int, first_row: int) -> Iterator[Cells]:
    dialect, settings = header.dialect, context.settings
    longest_row = max(16 << 20, 4 * settings.max_cell_bytes)
    skip, row, rest = header.end, header_row + 1, ""
    for piece in chain(decoded(content, context.options, BLOCK_BYTES), [""]):
        is_last = not piece
        text, skip = rest + (piece[skip:] if piece else "\n" * bool(rest)), max(0, skip - len(piece))
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1  # a final CR may be half of a CRLF
        batches, row_count, unfinished = dialect.split(text[:end], len(header), row)
        rest, row = unfinished + text[end:], row + row_count
        if unfinished and (is_last or len(rest) > longest_row or not dialect.may_go_on(unfinished)):
            raise Invalid(
                f"Row {row} opens a quote ({dialect.quote}) that is not closed at the end of its cell. Close it, "
                "or write a quote that is part of the text twice inside a quoted cell"
            )
        if len(rest) > longest_row:
            raise Invalid(settings.limit_message("max_cell_bytes", f"Row {row}"))
        may_merge = context.options.quote is None and '"' in text and _line_count(text[:end]) > row_count
        for cells in batches:
            if may_merge and (merged := dialect.merged_row(cells)):
                raise Invalid(
                    f'Row {merged} opens a quote (") whose cell takes in the rows below it. If quotes are part of the '
                    'text, give the option quote=none; if the cell is meant to hold those lines, quote="'
                )
            if len(cells.rows) and cells.rows[-1] >= first_row:
                yield cells if cells.rows[0] >= first_row else cells.filter(cells.rows >= first_row)


def _line_count(text: str) -> int:
    return text.count("\n") or text.count("\r")
