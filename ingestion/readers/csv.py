"""CSV and TSV: finding the delimiter and the header, then reading the rows a block at a time."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import BinaryIO

from cubemill.core.errors import Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, numbered_names, title_notes
from cubemill.ingestion.readers.batching import max_row_length
from cubemill.ingestion.readers.csv_split import Dialect, Row
from cubemill.ingestion.readers.encoding import read_text_chunks
from cubemill.ingestion.readers.headers import HEADER_SEARCH_ROWS, FoundHeader

_DELIMITERS = ",;\t|"  # the likeliest first
_DELIMITERS_WITH_DECIMAL_COMMA = ";,\t|"
_DECLARED_DELIMITER = re.compile(r"\Asep=([\t,;:|~^])")  # Excel's way to name it, in the first line
_HEAD_BYTES = 1 << 20
BLOCK_BYTES = 5 << 20  # larger is a little faster, and takes 30 times as much memory


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    options = context.options
    head = next(read_text_chunks(content, options, _HEAD_BYTES), "")
    found = _find_header(head, context)
    if found is None:
        return []
    header_row, header, top_rows = found
    if "\0" in "".join(header):
        raise Invalid("The file is not text, or needs the option encoding: its first lines hold NUL bytes")
    while len(header) > 1 and not header[-1].strip():  # a spreadsheet pads each row to its widest
        header.pop()
    first_row = options.data_row or header_row + 1

    def batches() -> Iterator[Cells]:
        for cells in _read_below_header(content, context, header, header_row):
            if cells.rows.is_empty() or cells.rows[-1] < first_row:
                continue
            if cells.rows[0] < first_row:
                cells = cells.filter(cells.rows >= first_row)
            yield cells

    decimal = "." if header.dialect.delimiter == "," else None
    return [Table(header, batches, notes=title_notes(header_row, header), decimal=decimal, top_rows=top_rows)]


def _find_header(head: str, context: ReadContext) -> FoundHeader[Row] | None:
    """The header's row number and its cells, which also carry the dialect that split them best."""
    dialects = _candidate_dialects(head, context.options)
    if context.options.header_row == 0:
        return FoundHeader(0, _implied_header(head, dialects, context), ())
    rows_by_dialect = [dialect.rows(head) for dialect in dialects]
    return context.matcher.find(zip_longest(*rows_by_dialect, fillvalue=Row(dialects[0])))


def _candidate_dialects(head: str, options: ReadOptions) -> list[Dialect]:
    """The dialects that the file could be in, the likeliest first."""
    quote = '"' if options.quote is None else options.quote
    if options.delimiter:
        return [Dialect(options.delimiter, quote)]
    declared = _DECLARED_DELIMITER.findall(head[:16])
    usual = _DELIMITERS_WITH_DECIMAL_COMMA if options.decimal == "," else _DELIMITERS
    return [Dialect(delimiter, quote) for delimiter in (*declared, *usual) if delimiter != quote]


def _implied_header(head: str, dialects: list[Dialect], context: ReadContext) -> Row:
    """For a file with no header: the spec's fields, in the dialect that gives the first rows as many cells."""
    fields = [column.field for column in context.matcher.columns]

    def usual_width(dialect: Dialect) -> int:
        widths = [len(row) for row in islice(dialect.rows(head), HEADER_SEARCH_ROWS) if any(row)]
        return max(widths, key=widths.count, default=1)

    widths = {dialect: usual_width(dialect) for dialect in dialects}
    best = max(dialects, key=lambda dialect: (widths[dialect] == len(fields), widths[dialect]))
    return Row(best, fields or numbered_names(widths[best]))


def _read_below_header(content: BinaryIO, context: ReadContext, header: Row, header_row: int) -> Iterator[Cells]:
    dialect = header.dialect
    chunks = _skip_characters(read_text_chunks(content, context.options, BLOCK_BYTES), header.end)
    next_row = header_row + 1
    pending = ""  # the start of a row that goes on in the next chunk
    for chunk in chain(chunks, [None]):
        is_last = chunk is None
        if chunk is not None:
            pending += chunk
        elif pending:
            pending += "\n"  # the last row need not end with a line break
        block, partial_line = _split_after_last_line(pending)
        batches, row_count, unfinished = dialect.split(block, len(header), next_row)
        pending = unfinished + partial_line
        next_row += row_count

        is_too_long = len(pending) > max_row_length(context.settings)
        if unfinished and (is_last or is_too_long or not dialect.quote_may_close(unfinished)):
            raise Invalid(
                f"Row {next_row} opens a quote ({dialect.quote}) that is not closed at the end of its cell. Close it, "
                "or write a quote that is part of the text twice inside a quoted cell"
            )
        if is_too_long:
            raise Invalid(context.settings.limit_message("max_cell_bytes", f"Row {next_row}"))

        may_have_merged_rows = context.options.quote is None and '"' in block and _line_count(block) > row_count
        for cells in batches:
            if may_have_merged_rows:
                _check_no_merged_rows(cells, dialect)
            yield cells


def _skip_characters(chunks: Iterator[str], count: int) -> Iterator[str]:
    for chunk in chunks:
        yield chunk[count:]
        count = max(0, count - len(chunk))


def _split_after_last_line(text: str) -> tuple[str, str]:
    """The complete lines, and what follows them. A final CR does not complete a line: it may be half of a CRLF."""
    end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    return text[:end], text[end:]


def _check_no_merged_rows(cells: Cells, dialect: Dialect) -> None:
    row = dialect.find_merged_row(cells)
    if row is not None:
        raise Invalid(
            f'Row {row} opens a quote (") whose cell takes in the rows below it. If quotes are part of the '
            'text, give the option quote=none; if the cell is meant to hold those lines, quote="'
        )


def _line_count(text: str) -> int:
    return text.count("\n") or text.count("\r")
