"""Reading what a JSON spec of cQube v5 means beyond JSON Schema: its required names, its key and its date."""

from collections.abc import Mapping
from typing import NamedTuple

from cubemill.core.read_options import ReadOptions
from cubemill.spec.columns import Schema, Type, columns_of, value_at
from cubemill.spec.model import Definition, Kind
from cubemill.spec.names import format_list, loose_name

DATE_FORMAT = "%d/%m/%y"  # it also reads other separators, a year in full, and ISO dates


class V5Schema(NamedTuple):
    schema: object
    key: tuple[str, ...] = ()
    read: ReadOptions = ReadOptions()
    notes: tuple[str, ...] = ()


def parse_v5_schema(kind: Kind, given: object, earlier: Definition | None) -> V5Schema:
    """A schema that is not well formed is passed on as it is, to be refused by the usual checks."""
    fields = value_at(given, "properties")
    if not (isinstance(given, Mapping) and isinstance(fields, Mapping)):
        return V5Schema(given)
    schema = dict(given)
    notes: list[str] = []
    if isinstance(schema.get("required"), list):
        schema["required"], notes = _matched_names(schema["required"], fields)

    read = ReadOptions()
    if _is_plain_text(fields.get("date")) and not _is_stored_as_text(earlier):
        schema["properties"] = {**fields, "date": {**fields["date"], "format": "date"}}
        read = ReadOptions(date_format=DATE_FORMAT)

    unique = [name for name, field in fields.items() if value_at(field, "unique") is True]
    key = tuple(unique[:1])
    if unique and kind is not Kind.DIMENSION:
        key = ()
        notes.append(
            f"As in cQube, rows are appended though {format_list(unique)} is unique; a key would replace them."
        )
    return V5Schema(schema, key, read, tuple(notes))


def without_unique(schema: Schema) -> Schema:
    """The schema without the keyword that JSON Schema does not have."""
    return {**schema, "properties": {name: _without_unique(field) for name, field in schema["properties"].items()}}


def with_date_as_text(schema: Schema) -> Schema:
    """The schema as v5's format must state it for a `date` that is plain text to stay text."""
    fields = schema["properties"]
    if not _is_plain_text(fields.get("date")):
        return schema
    return {**schema, "properties": {**fields, "date": {**fields["date"], "pattern": ".*"}}}


def _matched_names(required: list[object], fields: Schema) -> tuple[list[str], list[str]]:
    """Published v5 specs misspell names in `required`, so each is matched as a header would be, or gets a note."""
    by_loose_name = {loose_name(field): field for field in fields}
    matched = []
    notes = []
    for name in dict.fromkeys(map(str, required)):
        field = name if name in fields else by_loose_name.get(loose_name(name))
        if not field:
            notes.append(f"The required name '{name}' is no field, and is ignored.")
        elif field not in matched:
            matched.append(field)
    return matched, notes


def _is_plain_text(field: object) -> bool:
    """Whether it is a string of which the spec says no more: `pattern` or `enum` would describe it as it is sent."""
    if not isinstance(field, Mapping) or field.get("type") != "string":
        return False
    return not field.keys() & {"format", "pattern", "enum", "const", "minLength", "maxLength"}


def _is_stored_as_text(earlier: Definition | None) -> bool:
    """A table that has `date` as text keeps it so, until a version gives it a format."""
    columns = columns_of(earlier.schema) if earlier and earlier.schema else ()
    return any(column.field == "date" and column.type is Type.TEXT for column in columns)


def _without_unique(field: object) -> object:
    if not isinstance(field, Mapping):
        return field
    return {keyword: value for keyword, value in field.items() if keyword != "unique"}
