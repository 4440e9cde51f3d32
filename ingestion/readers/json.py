"""A JSON document that is, or holds, a list of records."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Records, Table
from cubemill.ingestion.readers.encoding import whole_text
from cubemill.ingestion.readers.json_records import decode, keys_of, records_at
from cubemill.spec.names import format_list

_BATCH_RECORDS = 50_000


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    if not (text := whole_text(content, context, "JSON Lines")).strip():
        return []
    path, records = _records(decode(text, context), context)

    def batches() -> Iterator[Records]:
        for start in range(0, len(records), _BATCH_RECORDS):
            values = records[start : start + _BATCH_RECORDS]
            yield Records(values, range(start + 1, start + 1 + len(values)))

    notes = [f"The records are the list at {path}."] if path else []
    return [Table(keys_of(records, context), batches, notes=notes, has_records=True)] if records else []


def _records(document: object, context: ReadContext) -> tuple[str, list[Any]]:
    matcher, lists = context.matcher, dict(_lists(document))
    if path := context.options.record_path:
        if (records := records_at(document, path)) is None:
            hint = f"; there are lists at {format_list(lists)}" if lists else ""
            raise Invalid(f"The JSON has no records at record_path '{path}'{hint}")
        return path, records
    if not isinstance(document, dict):
        return "", document if isinstance(document, list) else [document]

    fitting = [path for path, records in lists.items() if matcher.fits(keys_of(records, context))]
    if not lists or (not fitting and matcher.fits(list(document))):
        return "", [document]
    path, *others = fitting or lists
    if others:
        raise Invalid(f"The JSON has several lists. Set record_path to one of {format_list([path, *others])}")
    return path, lists[path]


def _lists(value: object, within: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects that is not itself inside a list, with its path."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, list) and any(isinstance(each, dict) for each in inner):
            yield within + key, inner
        yield from _lists(inner, f"{within}{key}.")
