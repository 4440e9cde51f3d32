"""JSON documents and JSON Lines: finding the records in them."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, is_nested_past
from cubemill.ingestion.readers.base import ReadContext, Records, Table
from cubemill.ingestion.readers.encoding import read_text_chunks, read_whole_text
from cubemill.spec.names import format_list

_BATCH_RECORDS = 50_000
_CHUNK_BYTES = 4 << 20


def read_document(content: BinaryIO, context: ReadContext) -> list[Table]:
    """Reads a JSON document that is one record, is a list of records, or holds such a list."""
    text = read_whole_text(content, context, suggested_format="JSON Lines")
    if not text.strip():
        return []
    path, records = _find_records(_decode(text, context), context)
    if not records:
        return []

    def batches() -> Iterator[Records]:
        for start in range(0, len(records), _BATCH_RECORDS):
            values = records[start : start + _BATCH_RECORDS]
            yield Records(values, range(start + 1, start + 1 + len(values)))

    notes = []
    if path:
        notes.append(f"The records are the list at {path}.")
    return [Table(_keys_of(records, context), batches, notes=notes, has_records=True)]


def read_lines(content: BinaryIO, context: ReadContext) -> list[Table]:
    """Reads JSON Lines: one record on each line or, with `record_path`, one document of records on each line."""

    def batches() -> Iterator[Records]:
        return _line_batches(content, context)

    names = _keys_of((record for batch in batches() for record in batch.values), context)
    if names:
        return [Table(names, batches, has_records=True)]
    first = next(batches(), None)
    if first is None:
        return []
    raise Invalid(f"No line holds a record. Row {first.rows[0]}: {first.errors.get(0, 'must be a JSON object')}")


def records_at(value: object, path: str) -> list[Any] | None:
    """The records at a dotted path, or None if it leads nowhere.

    The path may pass through lists. It may end at a list, at one record, or at `{"items": [records]}`.
    """
    if isinstance(value, list):
        return _records_in_items(value, path)
    if not isinstance(value, dict):
        return None
    if not path:
        items = value.get("items")
        if isinstance(items, list):
            return items
        return [value]
    if path in value:  # a key may itself contain dots
        return records_at(value[path], "")
    key, _, rest = path.partition(".")
    return records_at(value.get(key), rest)


def _records_in_items(items: list[Any], path: str) -> list[Any] | None:
    """The records at the same path in every item of a list, or None if any item lacks the path."""
    if not path:
        return items
    records = []
    for item in items:
        found = records_at(item, path)
        if found is None:
            return None
        records += found
    return records


def _find_records(document: object, context: ReadContext) -> tuple[str, list[Any]]:
    """The path of a document's records, which is empty for the top, and the records."""
    lists = dict(_lists_of_objects(document))
    given_path = context.options.record_path
    if given_path:
        records = records_at(document, given_path)
        if records is None:
            message = f"The JSON has no records at record_path '{given_path}'"
            if lists:
                message += f"; there are lists at {format_list(lists)}"
            raise Invalid(message)
        return given_path, records
    if isinstance(document, list):
        return "", document
    if not isinstance(document, dict) or not lists:
        return "", [document]

    fitting = [path for path, records in lists.items() if context.matcher.fits(_keys_of(records, context))]
    if not fitting and context.matcher.fits(list(document)):
        return "", [document]
    candidates = fitting or list(lists)
    if len(candidates) > 1:
        raise Invalid(f"The JSON has several lists. Set record_path to one of {format_list(candidates)}")
    return candidates[0], lists[candidates[0]]


def _lists_of_objects(value: object, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects that is not itself inside a list, with its dotted path."""
    if not isinstance(value, dict):
        return
    for key, inner in value.items():
        if isinstance(inner, list) and any(isinstance(item, dict) for item in inner):
            yield prefix + key, inner
        yield from _lists_of_objects(inner, f"{prefix}{key}.")


def _line_batches(content: BinaryIO, context: ReadContext) -> Iterator[Records]:
    """Row numbers count lines. With `record_path` they count records, as they do for JSON requests."""
    path = context.options.record_path
    row = 0
    for lines in _read_line_chunks(content, context):
        values: list[Any] = []
        rows: list[int] = []
        errors = {}
        for line in lines:
            if not line or line.isspace():
                if not path:
                    row += 1
                continue
            try:
                records = _records_in_line(line, path, context)
            except Invalid as error:
                errors[len(values)] = str(error)
                records = [line]
            values += records
            rows += range(row + 1, row + 1 + len(records))
            row += len(records)
        if values:
            yield Records(values, rows, errors=errors)


def _records_in_line(line: str, path: str | None, context: ReadContext) -> list[Any]:
    value = _decode(line, context)
    if not path:
        return [value]
    records = records_at(value, path)
    if records is None:
        raise Invalid(f"The line has no records at record_path '{path}'")
    return records


def _read_line_chunks(content: BinaryIO, context: ReadContext) -> Iterator[list[str]]:
    """The file's lines, a few megabytes at a time."""
    pending = ""  # the start of a line that goes on in the next chunk
    for chunk in chain(read_text_chunks(content, context.options, _CHUNK_BYTES), ["\n"]):
        text = pending + chunk
        *lines, pending = text.removesuffix("\r").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        # Only the first line and the unfinished one can be longer than a chunk.
        if any(len(line) > context.settings.max_json_bytes for line in [pending, *lines[:1]]):
            raise Invalid(context.settings.limit_message("max_json_bytes", "A line"))
        if text.endswith("\r"):  # it may be half of a CRLF
            pending += "\r"
        yield lines


def _keys_of(records: Iterable[object], context: ReadContext) -> list[str]:
    """Every key that the records use, in order of first use."""
    keys: dict[str, object] = {}
    for record in records:
        if isinstance(record, dict):
            keys |= record
            if len(keys) > context.settings.max_columns:
                raise Invalid(context.settings.limit_message("max_columns", "The number of keys that the records use"))
    return list(keys)


def _decode(text: str, context: ReadContext) -> Any:
    value = decode_json(text)
    max_nesting = context.settings.max_nesting
    # Counting brackets is far faster than walking the value, and clears nearly every line.
    if text.count("{") + text.count("[") > max_nesting and is_nested_past(value, max_nesting):
        raise Invalid(context.settings.limit_message("max_nesting", "The JSON's nesting"))
    return value
