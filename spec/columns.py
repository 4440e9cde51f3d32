"""The columns of a spec's table, worked out from the JSON Schema of its records."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any, TypeAlias
from urllib.parse import unquote

from msgspec import Struct

from cubemill.spec.names import column_names, sql_name

Schema: TypeAlias = Mapping[str, Any]
# The columns by which rows are matched with a dimension's. Where their names differ, `{ours: the dimension's}`.
Using: TypeAlias = tuple[str, ...] | str | dict[str, str]


class Type(StrEnum):
    """A column's type. Each value is the name of the Postgres type."""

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

    def is_comparable_with(self, other: "Type") -> bool:
        return self is other or (self.is_numeric and other.is_numeric)


class Column(Struct, frozen=True):
    """One field of a spec, and the column that stores it."""

    field: str  # as the spec writes it
    name: str  # as the table has it
    type: Type
    required: bool = False
    should_not_null: bool | None = None
    enum: tuple[str, ...] = ()  # the only texts that it may hold, if its schema lists them
    is_computed: bool = False
    former_names: tuple[str, ...] = ()  # oldest first; another field may have one of them by now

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
_MAX_UNION_DEPTH = 3  # of `anyOf` or `oneOf` inside one another


def columns_of(record: Schema, key: tuple[str, ...] = (), computed: Iterable[str] = ()) -> tuple[Column, ...]:
    """One column for each of the record's properties, in order. The fields of the key are required."""
    fields = record["properties"]
    required = {*record.get("required", ()), *key}
    computed_names = set(map(sql_name, computed))
    return tuple(
        Column(
            field,
            name,
            _column_type(schema, record),
            field in required,
            _first_should_not_null(schema, record),
            _enum(schema),
            name in computed_names,
        )
        for (field, schema), name in zip(fields.items(), column_names(fields), strict=True)
    )


def _enum(schema: object) -> tuple[str, ...]:
    values = schema.get("enum", ()) if isinstance(schema, Mapping) else ()
    return tuple(value for value in values if isinstance(value, str))


def should_not_null(schema: Schema) -> bool | None:
    """The value of cQube's keyword `shouldnotnull`, in any letter case. None if the schema does not have it."""
    for keyword, value in schema.items():
        if keyword.lower() == "shouldnotnull" and isinstance(value, bool):
            return value
    return None


def maximum_of(field: str, record: Schema) -> Decimal | int | None:
    """The upper bound that a record's schema sets on a field, if it sets one."""
    parts = list(_with_included_schemas(value_at(record, "properties", field), record))
    branches = [branch for part in parts for branch in part.get("anyOf") or part.get("oneOf") or ()]
    parts += [part for branch in branches for part in _with_included_schemas(branch, record)]
    bounds = [part.get(keyword) for part in parts for keyword in ("maximum", "exclusiveMaximum")]
    return min((bound for bound in bounds if isinstance(bound, Decimal | int)), default=None)


def description_of(schema: object, record: Schema) -> str | None:
    """The `description` of a part of a record's schema, or of the first schema that it includes."""
    descriptions = (part.get("description") for part in _with_included_schemas(schema, record))
    return next((text for text in descriptions if isinstance(text, str)), None)


def as_list(value: Any) -> list[Any]:
    """The value as a list, for a keyword that takes either one value or a list of them."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def name_pairs(using: Using) -> dict[str, str]:
    """By the name of each column that is matched, its name in the dimension."""
    if isinstance(using, Mapping):
        return dict(using)
    return {name: name for name in as_list(using)}


def value_at(document: object, *path: str) -> object:
    """The value that a path of keys leads to in nested objects, or None."""
    for key in path:
        if not isinstance(document, Mapping):
            return None
        document = document.get(key)
    return document


def _first_should_not_null(schema: object, record: Schema) -> bool | None:
    for part in _with_included_schemas(schema, record):
        value = should_not_null(part)
        if value is not None:
            return value
    return None


def _column_type(schema: object, record: Schema) -> Type:
    """A field that fits no one scalar type is stored as JSON."""
    json_types = _json_types(schema, record) - {"null"}
    return _BY_JSON_TYPES.get(frozenset(json_types), Type.JSON)


def _json_types(schema: object, record: Schema, depth: int = 0) -> set[str]:
    """The JSON types that a field can have, with the two date formats counted as types."""
    parts = list(_with_included_schemas(schema, record))
    declared = (_declared_types(part, record, depth) for part in parts)
    types = next(filter(None, declared), {"any"})
    date_formats = {str(part.get("format")) for part in parts} & {"date", "date-time"}
    if date_formats and "string" in types:
        return (types - {"string"}) | date_formats
    return types


def _declared_types(schema: Schema, record: Schema, depth: int) -> set[str]:
    """The types that one schema allows by `type`, `const`, `enum`, `anyOf` or `oneOf`. Empty if it has none."""
    if schema.get("type"):
        return set(as_list(schema["type"]))
    if "const" in schema:
        return {_json_type_of(schema["const"])}
    if schema.get("enum"):
        return {_json_type_of(value) for value in schema["enum"]}
    types: set[str] = set()
    if depth < _MAX_UNION_DEPTH:
        for branch in schema.get("anyOf") or schema.get("oneOf") or ():
            types |= _json_types(branch, record, depth + 1)
    return types


def _json_type_of(value: object) -> str:
    return _JSON_TYPE_OF.get(type(value), "any")


def _with_included_schemas(schema: object, record: Schema) -> Iterator[Schema]:
    """A schema, and all those that it includes by `allOf` or a local `$ref`."""
    pending = [schema]
    seen = set()
    while pending:
        part = pending.pop()
        if isinstance(part, Mapping) and id(part) not in seen:
            seen.add(id(part))
            yield part
            pending += part.get("allOf", ())
            pending.append(_resolve_reference(part.get("$ref", ""), record))


def _resolve_reference(reference: str, record: Schema) -> object:
    """What a `$ref` such as `#/$defs/code` points at in the record's schema, or None."""
    if not reference.startswith("#/"):
        return None
    steps = reference.split("/")[1:]
    return value_at(record, *(unquote(step).replace("~1", "/").replace("~0", "~") for step in steps))
