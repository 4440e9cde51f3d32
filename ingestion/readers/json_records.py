"""What JSON and JSON Lines share: following `record_path`, and naming the keys that records use."""

from collections.abc import Iterable
from typing import Any

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, is_nested_past
from cubemill.ingestion.readers.base import ReadContext


def records_at(value: object, path: str) -> list[Any] | None:
    """None if the dotted path leads nowhere. It may pass through lists, and end at `{"items": [records]}`."""
    if isinstance(value, list):
        if not path:
            return value
        found = [records_at(each, path) for each in value]
        return None if None in found else [record for each in found for record in each or ()]
    if not isinstance(value, dict):
        return None
    if not path:
        return value["items"] if isinstance(value.get("items"), list) else [value]
    key, _, rest = (path, "", "") if path in value else path.partition(".")
    return records_at(value.get(key), rest)


def keys_of(records: Iterable[object], context: ReadContext) -> list[str]:
    keys: dict[str, object] = {}
    for record in records:
        if isinstance(record, dict):
            keys |= record
            if len(keys) > context.settings.max_columns:
                raise Invalid(context.settings.limit_message("max_columns", "The number of keys that the records use"))
    return list(keys)


def decode(text: str, context: ReadContext) -> Any:
    value, deepest = decode_json(text), context.settings.max_nesting
    if text.count("{") + text.count("[") > deepest and is_nested_past(value, deepest):
        raise Invalid(context.settings.limit_message("max_nesting", "The JSON's nesting"))
    return value
