"""The columns of a spec's table, and how a record's schema gives them."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any, TypeAlias
from urllib.parse import unquote

from msgspec import Struct

from cubemill.spec.names import column_names

Schema: TypeAlias = Mapping[str, Any]


class Type(StrEnum):
    """The values are Postgres's names."""

    INTEGER = "bigint"
    NUMBER = "numeric"
    BOOLEAN = "boolean"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamptz"
    JSON = "jsonb"

    @property
    def is_numeric(self) -> bool:
        return self in (Type.INTEGER, Type.NUMBER)

    @property
    def is_temporal(self) -> bool:
        return self in (Type.DATE, Type.TIMESTAMP)

    @property
    def is_ordered(self) -> bool:
        return self not in (Type.BOOLEAN, Type.JSON)


class Column(Struct, frozen=True):
    field: str  # as the spec writes it
    name: str  # as the table has it
    type: Type
    required: bool = False
    should_not_null: bool | None = None

    def reply(self) -> dict[str, object]:
        return {"field": self.field, "name": self.name, "type": self.type, "required": self.required}


_BY_JSON_TYPES = {
    frozenset({"integer"}): Type.INTEGER,
    frozenset({"number"}): Type.NUMBER,
    frozenset({"integer", "number"}): Type.NUMBER,
    frozenset({"boolean"}): Type.BOOLEAN,
    frozenset({"string"}): Type.TEXT,
    frozenset({"date"}): Type.DATE,
    frozenset({"date-time"}): Type.TIMESTAMP,
}
_JSON_TYPE_OF = {bool: "boolean", int: "integer", Decimal: "number", str: "string", type(None): "null"}


def columns_of(record: Schema, key: tuple[str, ...] = ()) -> tuple[Column, ...]:
    fields = record["properties"]
    required = {*record.get("required", ()), *key}
    return tuple(
        Column(
            field,
            name,
            _BY_JSON_TYPES.get(frozenset(_json_types(schema, record) - {"null"}), Type.JSON),
            field in required,
            next(
                (rule for each in _with_parts(schema, record) if (rule := should_not_null(each)) is not None),
                None,
            ),
        )
        for (field, schema), name in zip(fields.items(), column_names(fields), strict=True)
    )


def should_not_null(schema: Schema) -> bool | None:
    """cQube's own keyword, in any letter case."""
    stated = (value for keyword, value in schema.items() if keyword.lower() == "shouldnotnull")
    return next((value for value in stated if isinstance(value, bool)), None)


def _json_types(schema: object, record: Schema, depth: int = 0) -> set[str]:
    """The JSON types that a field can have, with the two date formats counted as types."""
    parts = list(_with_parts(schema, record))
    dates = {str(part.get("format")) for part in parts} & {"date", "date-time"}
    types = next(filter(None, (_stated_types(part, record, depth) for part in parts)), {"any"})
    return types - {"string"} | dates if dates and "string" in types else types


def _stated_types(schema: Schema, record: Schema, depth: int) -> set[str]:
    if stated := schema.get("type"):
        return {stated} if isinstance(stated, str) else set(stated)
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return {_JSON_TYPE_OF.get(type(value), "any") for value in values}
    choices = schema.get("anyOf") or schema.get("oneOf") or ()
    return {each for choice in choices if depth < 3 for each in _json_types(choice, record, depth + 1)}


def _with_parts(schema: object, record: Schema) -> Iterator[Schema]:
    """A schema, and all those that it brings in by `allOf` or a local `$ref`."""
    waiting, seen = [schema], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, Mapping) and id(part) not in seen:
            seen.add(id(part))
            yield part
            waiting += [*part.get("allOf", ()), _pointed_at(part.get("$ref", ""), record)]


def _pointed_at(reference: str, record: Schema) -> object:
    target: object = record if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        name = unquote(step).replace("~1", "/").replace("~0", "~")
        target = target.get(name) if isinstance(target, Mapping) else None
    return target
