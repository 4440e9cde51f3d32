"""JSON documents and JSON Lines: finding the records in them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, TypeAlias, cast

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.ingestion.readers.base import KeysNeeded, ReadContext, Records, Table
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES, max_record_bytes, record_too_large
from cubemill.ingestion.readers.encoding import read_text_chunks
from cubemill.ingestion.readers.headers import HeaderMatcher
from cubemill.ingestion.readers.json_columns import ColumnDecoder, RecordColumns, decoder_of, objects_of
from cubemill.ingestion.readers.json_parts import Cuts, LongList, decode_file, decode_text, decoded_size, parts_of
from cubemill.ingestion.readers.record_lists import several_lists_error

_List: TypeAlias = list[Any] | LongList

_LINE_START_KEPT = 1000  # of a line that is rejected for its size
_MAX_CHARACTER_BYTES = 4


def read_document(content: BinaryIO, context: ReadContext) -> list[Table]:
    """Reads a JSON document that is one record, is a list of records, or holds such a list."""
    head = _head(content, context)
    if not head:
        return []
    if _starts_with_record_lines(head):
        return read_lines(content, context)

    cuts: Cuts = {}
    columns = ColumnDecoder()
    held = None
    if context.may_presume_keys:  # so it is the only document, and can stay open
        held = nullcontext(context.closing.enter_context(_open_document(content, context, cuts)))
    with held or _open_document(content, context, cuts) as document:
        path = _record_path(document, context)
        if next(_record_parts(document, path, context, columns), None) is None:
            return []
        names = _keys_of(_record_parts(document, path, context, columns), columns, context)

    def batches() -> Iterator[Records]:
        row = 1
        with held or _open_document(content, context, cuts) as document:
            for values in _record_parts(document, path, context, columns):
                _check_keys(values, names)
                yield Records(values, range(row, row + len(values)))
                row += len(values)

    notes = []
    if path:
        notes.append(f"The records are the list at {path}.")
    return [Table(names, batches, notes=notes, decimal=".", has_records=True)]


def read_lines(content: BinaryIO, context: ReadContext) -> list[Table]:
    """Reads JSON Lines: one record on each line or, with `record_path`, one document of records on each line."""
    columns = ColumnDecoder()

    names = _keys_of((batch.values for batch in _line_batches(content, context, columns)), columns, context)

    def batches() -> Iterator[Records]:
        for batch in _line_batches(content, context, columns):
            _check_keys(batch.values, names)
            yield batch

    if names:
        return [Table(names, batches, decimal=".", has_records=True, is_stream=True)]
    first = next(batches(), None)
    if first is None:
        return []
    message = f"No line holds a record. Row {first.rows[0]}: {first.errors.get(0, 'must be a JSON object')}"
    if _head(content, context).lstrip().startswith("["):
        message += ". If the file is one JSON list, end its name in .json"
    raise Invalid(message)


def records_at(value: object, path: str) -> list[Any] | None:
    """The records at a dotted path, or None if it leads nowhere.

    The path may pass through lists. It may end at a list, at one record, or at `{"items": [records]}`.
    """
    try:
        return list(chain.from_iterable(_parts_at(value, path)))
    except LookupError:
        return None


def _parts_at(value: object, path: str, columns: ColumnDecoder | None = None) -> Iterator[Sequence[Any]]:
    """The records that `records_at` gives, a part at a time. Raises `LookupError` if the path leads nowhere."""
    if isinstance(value, list | LongList):
        if path:
            for items in parts_of(value):
                yield [record for item in items for part in _parts_at(item, path) for record in part]
        else:
            yield from parts_of(value, columns)
    elif not isinstance(value, dict):
        raise LookupError(path)
    elif path in value and path:  # a key may itself contain dots
        yield from _parts_at(value[path], "", columns)
    elif path:
        key, _, rest = path.partition(".")
        yield from _parts_at(value.get(key), rest, columns)
    elif isinstance(value.get("items"), list | LongList):
        yield from parts_of(value["items"], columns)
    else:
        yield [value]


def _head(content: BinaryIO, context: ReadContext) -> str:
    """The first chunk of the file's text that is not blank, if there is one."""
    return next(filter(str.strip, read_text_chunks(content, context.options, JSON_BATCH_BYTES)), "")


def _starts_with_record_lines(head: str) -> bool:
    """Whether the first line is a whole object with more below it, which only JSON Lines can be."""
    first_line, _, rest = head.lstrip().partition("\n")
    if not rest.lstrip().startswith("{"):
        return False
    try:
        return isinstance(decode_json(first_line), dict)
    except Invalid:
        return False


@contextmanager
def _open_document(content: BinaryIO, context: ReadContext, cuts: Cuts) -> Iterator[object]:
    """The document's value. Its long lists are read from a copy in UTF-8, which lasts until the block ends."""
    with SpooledTemporaryFile(JSON_BATCH_BYTES) as copy:
        for chunk in read_text_chunks(content, context.options, JSON_BATCH_BYTES):
            copy.write(chunk.encode(errors="surrogatepass"))
        yield decode_file(cast(BinaryIO, copy), context.settings, cuts)


def _record_path(document: object, context: ReadContext) -> str:
    """The path of a document's records. It is empty if the document is itself the list, or the one record."""
    if context.options.record_path:
        return context.options.record_path
    lists = dict(_lists_of_objects(document))
    if not isinstance(document, dict) or not lists:
        return ""
    fitting = [path for path, records in lists.items() if _fits_spec(records, context)]
    if not fitting and context.matcher.fits(list(document)):
        return ""
    candidates = fitting or list(lists)
    if len(candidates) > 1:
        raise several_lists_error("The JSON has several lists", {path: len(lists[path]) for path in candidates})
    return candidates[0]


def _fits_spec(records: _List, context: ReadContext) -> bool:
    columns = ColumnDecoder()
    return context.matcher.fits(_keys_of(parts_of(records, columns), columns, context))


def _record_parts(document: object, path: str, context: ReadContext, columns: ColumnDecoder) -> Iterator[Sequence[Any]]:
    """A document's records, in parts that are not empty."""
    try:
        yield from filter(None, _whole_records(document, path, context, columns))
    except LookupError:
        problem = f"The JSON has no records at '{path}'"
        lists = {found: len(records) for found, records in _lists_of_objects(document)}
        if lists:
            raise several_lists_error(problem, lists) from None
        raise Invalid(problem) from None


def _whole_records(
    value: object, path: str, context: ReadContext, columns: ColumnDecoder | None = None
) -> Iterator[Sequence[Any]]:
    """The records at the path, in parts, with no `LongList` left in any of them."""
    parts: Iterable[Sequence[Any]] = [[value]]
    if path or isinstance(value, list | LongList):
        parts = _parts_at(value, path, columns)
    for part in parts:
        if len(part) == 1:  # only a record that is in no list can hold a `LongList`
            yield [_RecordDecoder(context).decode(part[0])]
        else:
            yield part


class _RecordDecoder:
    """Decodes the long lists in one record, up to the limit on a record's size."""

    def __init__(self, context: ReadContext) -> None:
        self._settings = context.settings
        self._size = 0

    def decode(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self.decode(inner) for key, inner in value.items()}
        if not isinstance(value, LongList):
            return value
        items: list[Any] = []
        for part in value.parts():
            self._size += decoded_size(encode_json(part))
            if self._size > max_record_bytes(self._settings):
                raise record_too_large(self._settings, "A JSON record")
            items += part
        return items


def _lists_of_objects(value: object, prefix: str = "") -> Iterator[tuple[str, _List]]:
    """Each list of objects that is not itself inside a list, with its dotted path."""
    if not isinstance(value, dict):
        return
    for key, inner in value.items():
        if isinstance(inner, list | LongList) and any(isinstance(item, dict) for item in inner):
            yield prefix + key, inner
        yield from _lists_of_objects(inner, f"{prefix}{key}.")


def _line_batches(content: BinaryIO, context: ReadContext, columns: ColumnDecoder) -> Iterator[Records]:
    """Row numbers count lines. With `record_path` they count records, as they do for JSON requests."""
    path = context.options.record_path
    row = 0
    for lines in _read_line_chunks(content, context):
        whole = _lines_as_columns(lines, context, columns)
        if whole is not None:
            yield Records(whole, range(row + 1, row + 1 + len(lines)))
            row += len(lines)
            continue
        values: list[Any] = []
        rows: list[int] = []
        errors = {}
        for line in lines:
            if not line or line.isspace():
                if not path:
                    row += 1
                continue
            parts: Iterable[Sequence[Any]]
            try:
                parts = _records_in_line(line, path, context)
            except Invalid as error:
                errors[len(values)] = str(error)
                parts = [[line if len(line) <= JSON_BATCH_BYTES else line[:_LINE_START_KEPT]]]
            for records in parts:
                values += records
                rows += range(row + 1, row + 1 + len(records))
                row += len(records)
                if len(line) > JSON_BATCH_BYTES and values:
                    yield Records(values, rows, errors=errors)
                    values, rows, errors = [], [], {}
        if values:
            yield Records(values, rows, errors=errors)


def _lines_as_columns(lines: list[str], context: ReadContext, columns: ColumnDecoder) -> RecordColumns | None:
    """The records, if each line is one record of the usual keys and within the limits."""
    lengths = list(map(len, lines))
    if context.options.record_path or max(lengths) * _MAX_CHARACTER_BYTES > JSON_BATCH_BYTES:
        return None
    records = columns.decode(
        lambda record: list(map(decoder_of(record).decode, lines)),
        lambda: list(map(decode_json, lines)),
        size=sum(lengths),
        max_count=len(lines),
    )
    if records is None or records.is_nested_past(context.settings.max_nesting):
        return None
    return records


def _records_in_line(line: str, path: str | None, context: ReadContext) -> Iterable[Sequence[Any]]:
    """A line's records, in parts. If any of the line is wrong, it raises before it gives the first."""
    text = line.encode(errors="surrogatepass")
    value = decode_text(text, context.settings)
    is_long = len(text) > JSON_BATCH_BYTES
    if not path:
        return [[_RecordDecoder(context).decode(value) if is_long else value]]
    try:
        if not is_long:
            return list(_parts_at(value, path))
        for _ in _whole_records(value, path, context):
            pass
    except LookupError:
        raise Invalid(f"The line has no records at record_path '{path}'") from None
    return _whole_records(value, path, context)


def _read_line_chunks(content: BinaryIO, context: ReadContext) -> Iterator[list[str]]:
    """The file's lines, a batch at a time."""
    pending: list[str] = []  # the pieces of a line that goes on in the next chunk
    ended_with_cr = False
    for chunk in chain(read_text_chunks(content, context.options, JSON_BATCH_BYTES), ["\r"]):
        text = chunk.removeprefix("\n") if ended_with_cr else chunk  # the other half of a CRLF
        ended_with_cr = chunk.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        first, *others = text.split("\n")
        pending.append(first)
        if sum(map(len, pending)) > context.settings.max_json_bytes:
            raise Invalid(context.settings.limit_message("max_json_bytes", "A line"))
        if others:
            lines = ["".join(pending), *others[:-1]]
            pending = others[-1:]
            yield lines


def _keys_of(parts: Iterable[Sequence[object]], columns: ColumnDecoder, context: ReadContext) -> list[str]:
    """Every key that the records use, in order of first use. The decoder of the parts is told each as it is found.

    If the context allows it, the search ends at the first part whose keys leave no doubt that they fit the spec.
    """
    keys: dict[str, object] = {}
    for part in parts:
        if isinstance(part, RecordColumns):  # so it has no new key
            continue
        known_count = len(keys)
        for record in part:
            if isinstance(record, dict):
                keys |= record
            if len(keys) > context.settings.max_columns:
                raise Invalid(context.settings.limit_message("max_columns", "The number of keys that the records use"))
        if len(keys) > known_count:
            columns.expect(keys)
            if context.may_presume_keys and _surely_fit(list(keys), context.matcher):
                break
    return list(keys)


def _surely_fit(keys: Sequence[str], matcher: HeaderMatcher) -> bool:
    """Whether the keys fit the spec, and none of them could be taken for a misspelling of a field that they lack."""
    lacks_none = len(matcher.column_positions(keys)) == len(matcher.columns)
    return matcher.fits(keys) and (lacks_none or not matcher.unknown_positions(keys))


def _check_keys(records: Sequence[object], names: Sequence[str]) -> None:
    if isinstance(records, RecordColumns):  # so it has no new key
        return
    if not set(names).issuperset(chain.from_iterable(objects_of(records))):
        raise KeysNeeded
