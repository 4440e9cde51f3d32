"""CSV and TSV: finding the delimiter and the header, then reading the rows a block at a time."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise, zip_longest
from typing import BinaryIO, NamedTuple

from cubemill.core.errors import Choice, Code, Invalid
from cubemill.core.read_options import ReadOptions
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, numbered_names, title_notes
from cubemill.ingestion.readers.batching import max_row_length
from cubemill.ingestion.readers.csv_quoting import (
    has_backslash_escapes,
    has_quoted_rows,
    unquote_lines,
    without_backslash_escapes,
)
from cubemill.ingestion.readers.csv_shifted_rows import ShiftedRows, with_surplus_in
from cubemill.ingestion.readers.csv_split import Dialect, Row
from cubemill.ingestion.readers.encoding import read_text_chunks
from cubemill.ingestion.readers.headers import HEADER_SEARCH_ROWS, FoundHeader

_DELIMITERS = ",;\t|"  # the likeliest first
_DELIMITERS_WITH_DECIMAL_COMMA = ";,\t|"
_DECLARED_DELIMITER = re.compile(r"\Asep=([\t,;:|~^])")  # Excel's way to name it, in the first line
_LINE_END = re.compile(r"\r\n|\n|\r|\Z")
_HEAD_BYTES = 1 << 20
BLOCK_BYTES = 3 << 20  # larger is no faster, and a block takes 30 times its size in memory


class _Body(NamedTuple):
    """Where the rows below the header are, and how they are written."""

    dialect: Dialect
    start: int  # the offset in the text
    first_row: int
    width: int
    padded_width: int  # of the header, with any empty cells at its end
    has_quoted_lines: bool


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    options = context.options
    head = next(read_text_chunks(content, options, _HEAD_BYTES), "")
    found = _find_header(head, context)
    if found is None:
        return []
    in_quoted_lines = _find_header_in_quoted_lines(head, found.names, context)
    header_row, header, top_rows = in_quoted_lines or found
    padded_width = len(header)
    if "\0" in "".join(header):
        raise Invalid("The file is not text, or needs the reading option encoding: its first lines hold NUL bytes")
    while len(header) > 1 and not header[-1].strip():  # a spreadsheet pads each row to its widest
        header.pop()
    has_quoted_lines = bool(in_quoted_lines) or has_quoted_rows(head[header.end :], header.dialect, len(header))
    body = _Body(header.dialect, header.end, header_row + 1, len(header), padded_width, has_quoted_lines)
    first_row = options.data_row or header_row + 1

    def batches() -> Iterator[Cells]:
        for cells in _read_below_header(content, context, body):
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


def _find_header_in_quoted_lines(head: str, header: Row, context: ReadContext) -> FoundHeader[Row] | None:
    """The header of a file in which each whole line is quoted as one cell. None for any other file."""
    header_line = head[: header.end].rstrip("\r\n").rpartition("\n")[2]
    if context.options.quote is not None or unquote_lines(header_line) == header_line:
        return None
    unquoted = unquote_lines(head)
    found = _find_header(unquoted, context)
    if found is None or len(found.names) == 1 or not context.matcher.fits(found.names):
        return None
    names = found.names
    rows = islice(names.dialect.rows(unquoted[names.end :]), HEADER_SEARCH_ROWS)
    if not any(len(row) == len(names) for row in rows):
        return None
    line_count = sum(map(bool, _LINE_END.findall(unquoted[: names.end])))
    names.end = next(islice(_LINE_END.finditer(head), line_count - 1, None)).end()
    return found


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


def _read_below_header(content: BinaryIO, context: ReadContext, body: _Body) -> Iterator[Cells]:
    dialect = body.dialect
    chunks = _skip_characters(read_text_chunks(content, context.options, BLOCK_BYTES), body.start)
    shifted_rows = ShiftedRows(dialect, body.padded_width)
    next_row = body.first_row
    uses_backslashes = False
    unfinished = ""  # the lines of a row whose quote is still open
    partial_line = ""
    for chunk, next_chunk in pairwise(chain(chunks, [None])):
        is_last = next_chunk is None
        text = partial_line + (chunk or "")
        if is_last and text and not text.endswith("\n"):
            text += "\n"
        lines, partial_line = _split_after_last_line(text)
        if body.has_quoted_lines:
            lines = unquote_lines(lines)
        uses_backslashes = uses_backslashes or has_backslash_escapes(unfinished + lines, dialect)
        if uses_backslashes:
            lines = without_backslash_escapes(lines, dialect.quote)

        block = unfinished + lines
        split = dialect.split(block, body.width, next_row)
        shifted = shifted_rows.find(block, split, next_row)
        unfinished = split.unfinished
        next_row += split.row_count

        is_too_long = len(unfinished) + len(partial_line) > max_row_length(context.settings)
        if unfinished and (is_last or is_too_long or not dialect.quote_may_close(unfinished)):
            raise Invalid(
                f"Row {next_row} opens a quote ({dialect.quote}) that is not closed at the end of its cell. Close it, "
                "or write a quote that is part of the text twice inside a quoted cell"
            )
        if is_too_long:
            raise Invalid(context.settings.limit_message("max_cell_bytes", f"Row {next_row}"))

        may_have_merged_rows = context.options.quote is None and '"' in block and _line_count(block) > split.row_count
        for cells in split.batches:
            if may_have_merged_rows:
                _check_no_merged_rows(cells, dialect)
            yield with_surplus_in(cells, shifted)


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
            f'Row {row} opens a quote (") whose cell takes in the lines below it, which look like rows of their own. '
            "Say which is meant",
            code=Code.STRAY_QUOTES,
            choices=[
                Choice("Each line is a row, and the quotes are part of the text", {"quote": "none"}),
                Choice("Those lines are all in one cell", {"quote": '"'}),
            ],
        )


def _line_count(text: str) -> int:
    return text.count("\n") or text.count("\r")
