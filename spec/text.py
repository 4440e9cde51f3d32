"""The text of a schema, and of accepted rows, in the Unicode form that every value is given."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from cubemill.core.serialization import decode_json, encode_json_text
from cubemill.core.text import is_normalized, normalized, with_normalized_keys
from cubemill.spec.columns import Column, Type


def normalized_schema(schema: Any) -> Any:
    """A JSON Schema with its names and values in NFC, so that they match a record's."""
    if isinstance(schema, list):
        return [normalized_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return normalized(schema)
    result: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword == "pattern" and isinstance(value, str):
            result[keyword] = _normalized_pattern(value)
        elif keyword == "patternProperties" and isinstance(value, dict):
            result[keyword] = {_normalized_pattern(name): normalized_schema(inner) for name, inner in value.items()}
        else:
            result[keyword] = normalized_schema(value)
    return with_normalized_keys(result)


def _normalized_pattern(pattern: str) -> str:
    """NFC writes some letters as two characters, which would change what a class such as `[a-z]` means."""
    if "[" in pattern:
        return pattern
    return str(normalized(pattern))


def normalized_rows(rows: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
    """The rows of an accepted file, read as text, with their text and JSON in NFC."""
    for column in columns:
        if column.type in (Type.TEXT, Type.JSON) and column.name in rows.columns:
            cells = rows[column.name]
            distinct = cells.filter(cells.str.len_bytes() > cells.str.len_chars()).unique().to_list()  # not ASCII
            if not is_normalized(distinct):
                in_nfc = [_normalized_cell(column, cell) for cell in distinct]
                rows = rows.with_columns(cells.replace(distinct, in_nfc))
    return rows


def _normalized_cell(column: Column, cell: str) -> str:
    if column.type is Type.JSON:
        return encode_json_text(normalized(decode_json(cell)))
    return str(normalized(cell))
