"""Taking the body of a JSON request apart: the spec that it names, and its records."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from cubemill.ingestion.readers.batching import JSON_BATCH_BYTES
from cubemill.ingestion.readers.json_columns import ColumnDecoder, decoder_of
from cubemill.ingestion.readers.json_parts import LongList, count_byte, decode_text
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column
from cubemill.spec.model import Kind
from cubemill.spec.violations import Malformed, Violation

_MIN_BYTES_FOR_COLUMNS = 8 << 10  # the records of shorter bodies are joined first, and then arranged by column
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
    columns = _likely_decoder(text, catalog)
    if columns and len(text) <= JSON_BATCH_BYTES:
        body = _decode_as_columns(kind, text, columns, settings)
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


def _likely_decoder(text: bytes, catalog: Catalog) -> ColumnDecoder | None:
    """A decoder for the fields of the spec that the body seems to name."""
    if len(text) < _MIN_BYTES_FOR_COLUMNS:
        return None
    for name in _NAME.findall(text[:256] + text[-256:]):
        spec = catalog.named(name.decode(errors="replace").lower())
        if spec:
            return _column_decoder(spec.columns)
    return None


@lru_cache(maxsize=256)
def _column_decoder(columns: tuple[Column, ...]) -> ColumnDecoder:
    return ColumnDecoder(column.field for column in columns)


def _decode_as_columns(kind: Kind, text: bytes, columns: ColumnDecoder, settings: Settings) -> JsonBody | None:
    """The body, if it has a name and a list of records, and nothing else."""
    name = ""
    path: tuple[str, ...] = (str(kind),)

    def decode_as(record: type[Struct]) -> Sequence[Struct]:
        nonlocal name, path
        body = decoder_of(_body_struct(kind, record)).decode(text)
        name = body.name
        if isinstance(body.records, list):
            return body.records
        path = (str(kind), "items")
        items: list[Struct] = body.records.items
        return items

    def dicts() -> list[Any]:
        return list(_unwrap(kind, decode_text(text, settings), None).records)

    records = columns.decode(decode_as, dicts, size=len(text), max_count=count_byte(text, b"{"))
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
