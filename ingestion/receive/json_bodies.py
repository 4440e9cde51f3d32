"""Taking the body of a JSON request apart: the spec that it names, and its records."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES
from cubemill.ingestion.readers.json_columns import ColumnDecoder, RecordColumns, decoder_of
from cubemill.ingestion.readers.json_frames import FrameDecoder
from cubemill.ingestion.readers.json_parts import LongList, count_byte, decode_text
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column
from cubemill.spec.model import Kind, Spec
from cubemill.spec.violations import Malformed, Violation

_MIN_BYTES_FOR_COLUMNS = 8 << 10  # the records of shorter bodies are joined first, and then arranged by column
_MIN_BYTES_FOR_A_FRAME = 64 << 10  # below this, calling Polars costs more than it saves
_NAME = re.compile(rb'_name"\s*:\s*"([^"]{1,200})"')


class JsonBody(NamedTuple):
    spec_name: str
    records: Sequence[Any] | LongList
    path: tuple[str, ...]  # to the records
    program: object = None  # cQube v5's `program_name`
    confirm: object = None


class NoRecords(Invalid):
    """A body names a spec, but has no list of records."""

    def __init__(self, message: str, spec_name: str) -> None:
        super().__init__(message)
        self.spec_name = spec_name


def decode_body(kind: Kind, text: bytes, catalog: Catalog, settings: Settings) -> JsonBody:
    """The catalog only says which keys to expect, so one that is out of date changes nothing but the speed."""
    spec = _likely_spec(text, catalog)
    if spec is None:
        return _unwrap(kind, decode_text(text, settings), None)
    frames, columns = _decoders(spec.columns)
    if len(text) <= JSON_BATCH_BYTES:
        body = _decode_as_frame(kind, text, frames, settings) or _decode_as_columns(kind, text, columns, settings)
        if body:
            return body
    return _unwrap(kind, decode_text(text, settings), columns)


def _unwrap(kind: Kind, body: object, columns: ColumnDecoder | None) -> JsonBody:
    if not isinstance(body, dict):
        raise Malformed([Violation((), "type", "must be object")])
    name = body.get(kind + "_name")
    records = body.get(kind)
    path: tuple[str, ...] = (str(kind),)
    if not name or not isinstance(name, str):
        raise Invalid(f"{kind.capitalize()} name is missing")
    if kind is Kind.DATASET and not isinstance(records, dict | list | LongList):
        raise NoRecords("dataset object is required", name)
    if kind is Kind.DATASET and isinstance(records, dict):
        records = records.get("items")
        path += ("items",)
    if isinstance(records, LongList):
        records = replace(records, columns=columns)
    # Counting a long list decodes all of it, so bad JSON fails here, and not in a group with other requests.
    if not isinstance(records, (list, LongList)) or len(records) == 0:
        array_name = "Items" if kind is Kind.DATASET else kind.capitalize()
        raise NoRecords(f"{array_name} array is required and cannot be empty", name)
    return JsonBody(name, records, path, body.get("program_name"), body.get("confirm"))


def _likely_spec(text: bytes, catalog: Catalog) -> Spec | None:
    """The spec that a body seems to name, if the body is long enough to be decoded by column."""
    if len(text) < _MIN_BYTES_FOR_COLUMNS:
        return None
    for name in _NAME.findall(text[:256] + text[-256:]):
        spec = catalog.named(name.decode(errors="replace").lower())
        if spec:
            return spec
    return None


@lru_cache(maxsize=256)
def _decoders(columns: tuple[Column, ...]) -> tuple[FrameDecoder, ColumnDecoder]:
    fields = [column.field for column in columns]
    return FrameDecoder(fields), ColumnDecoder(fields)


def _decode_as_frame(kind: Kind, text: bytes, frames: FrameDecoder, settings: Settings) -> JsonBody | None:
    """The body, if it has a name and a list of uniform records, and nothing else."""
    start, end = text.find(b"["), text.rfind(b"]") + 1
    if start < 0 or end - start < _MIN_BYTES_FOR_A_FRAME:
        return None
    try:  # the brackets are the only pair that is left, so if this has a list of records, they are that list's
        name, _, path = _decode_with(kind, text[:start] + b"[]" + text[end:], Struct)
    except ValueError:
        return None
    records = frames.decode(text[start:end], partial(_dicts, kind, text, settings))
    return _checked_body(name, records, path, settings)


def _decode_as_columns(kind: Kind, text: bytes, columns: ColumnDecoder, settings: Settings) -> JsonBody | None:
    """The body, if it has a name and a list of records, and nothing else."""
    name = ""
    path: tuple[str, ...] = ()

    def decode_as(record: type[Struct]) -> Sequence[Struct]:
        nonlocal name, path
        name, structs, path = _decode_with(kind, text, record)
        return structs

    dicts = partial(_dicts, kind, text, settings)
    records = columns.decode(decode_as, dicts, size=len(text), max_count=count_byte(text, b"{"))
    return _checked_body(name, records, path, settings)


def _decode_with(kind: Kind, text: bytes, record: type[Struct]) -> tuple[str, list[Struct], tuple[str, ...]]:
    """A body's name, its records and the path to them. Raises as msgspec does if it has anything else."""
    body = decoder_of(_body_struct(kind, record)).decode(text)
    if isinstance(body.records, list):
        return body.name, body.records, (str(kind),)
    return body.name, body.records.items, (str(kind), "items")


def _dicts(kind: Kind, text: bytes, settings: Settings) -> list[Any]:
    return list(_unwrap(kind, decode_text(text, settings), None).records)


def _checked_body(
    name: str, records: RecordColumns | None, path: tuple[str, ...], settings: Settings
) -> JsonBody | None:
    """None leaves it to `_unwrap` and `decode_text` to say what is wrong."""
    if not records or not name or records.is_nested_past(settings.max_nesting - len(path) - 1):
        return None
    records.arrange()
    return JsonBody(name, records, path)


@lru_cache(maxsize=256)
def _body_struct(kind: Kind, record: Any) -> type[Struct]:
    records: Any = list[record]
    if kind is Kind.DATASET:
        records |= msgspec.defstruct("Items", [("items", records)], forbid_unknown_fields=True)
    names = {"name": f"{kind}_name", "records": str(kind)}
    return msgspec.defstruct("Body", [("name", str), ("records", records)], rename=names, forbid_unknown_fields=True)
