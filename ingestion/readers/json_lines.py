"""JSON Lines: a record to a line or, with `record_path`, a document of records to a line."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Records, Table
from cubemill.ingestion.readers.encoding import decoded
from cubemill.ingestion.readers.json_records import decode, keys_of, records_at

_CHUNK_BYTES = 4 << 20


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    def batches() -> Iterator[Records]:
        return _batches(content, context)

    if names := keys_of((record for batch in batches() for record in batch.values), context):
        return [Table(names, batches, has_records=True)]
    for batch in batches():
        for index, row in enumerate(batch.rows):
            raise Invalid(f"No line holds a record. Row {row}: {batch.errors.get(index, 'must be a JSON object')}")
    return []


def _batches(content: BinaryIO, context: ReadContext) -> Iterator[Records]:
    """A row is a line; with `record_path`, rows count the records, as they do for JSON requests."""
    path, row = context.options.record_path, 0
    for lines in _lines(content, context):
        values: list[Any] = []
        rows: list[int] = []
        errors = {}
        for line in lines:
            if not line or line.isspace():
                row += not path
                continue
            try:
                records = _records(line, path, context)
            except Invalid as error:
                records, errors[len(values)] = [line], str(error)
            values += records
            rows += range(row + 1, row + 1 + len(records))
            row += len(records)
        if values:
            yield Records(values, rows, errors=errors)


def _records(line: str, path: str | None, context: ReadContext) -> list[Any]:
    value = decode(line, context)
    if (records := records_at(value, path) if path else [value]) is None:
        raise Invalid(f"The line has no records at record_path '{path}'")
    return records


def _lines(content: BinaryIO, context: ReadContext) -> Iterator[list[str]]:
    rest = ""
    for piece in chain(decoded(content, context.options, _CHUNK_BYTES), ["\n"]):
        text = rest + piece
        held = "\r" * text.endswith("\r")  # it may be half of a CRLF
        *lines, rest = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if max(map(len, [rest, *lines[:1]])) > context.settings.max_json_bytes:
            raise Invalid(context.settings.limit_message("max_json_bytes", "A line"))
        rest += held
        yield lines
