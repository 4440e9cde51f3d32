"""The keywords of a JSON Schema: where schemas nest, and which keywords would do nothing."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import jsonschema

from cubemill.spec.names import format_name, nearest_hint

# Keywords whose value is a schema, or a list of schemas.
SUBSCHEMA_KEYWORDS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
# Keywords whose value maps names to schemas.
SCHEMA_MAP_KEYWORDS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}

_COUNTS = {f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}
# Keywords that describe a schema or give it structure, and are not meant to test anything.
_DESCRIPTIVE = {
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"),
    *("contentEncoding", "contentMediaType", "contentSchema"),
    *("$schema", "$id", "$anchor", "$recursiveAnchor", "$dynamicAnchor", "$vocabulary", "$defs", "definitions"),
}
# Keywords that a draft has if it has the one that they qualify.
_QUALIFIERS = {
    "if": {"then", "else"},
    "dependentSchemas": {"minContains", "maxContains", "dependencies"},
    "minimum": {"exclusiveMinimum", "exclusiveMaximum"},
}
_NUMERIC = {"number", "integer"}
# Keywords that test values of some types only, and pass all others.
_TYPES_TESTED = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _NUMERIC),
    **{keyword: {"string"} for keyword in ("minLength", "maxLength", "pattern", "format")},
    **{keyword: {"array"} for keyword in ("items", "minItems", "maxItems", "uniqueItems", "contains")},
    **{keyword: {"object"} for keyword in ("properties", "required", "minProperties", "maxProperties")},
}
_FORMATS = (
    *("date", "date-time", "time", "duration", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"),
    *("uri", "uri-reference", "iri", "iri-reference", "uri-template", "uuid", "regex"),
    *("json-pointer", "relative-json-pointer"),
)


def idle_keywords(record: Any, *, unless_in: object = None) -> list[str]:
    """Describes each keyword of a valid schema that does nothing, and what may have been meant.

    Those that the schema `unless_in` has too, in the same place and with the same value, are left out.
    """
    known = _keywords_of_draft(record)
    excused = dict(_schemas_in(unless_in, ""))
    described = []
    for path, schema in _schemas_in(record, ""):
        for keyword, value in schema.items():
            hint = _hint_if_idle(keyword, schema, known)
            if hint is not None and (keyword, value) not in excused.get(path, {}).items():
                described.append(f"'{format_name(keyword)}' at {path or '/'}{hint}")
    return described


def make_counts_integers(record: object) -> None:
    """Turns `maxLength: 2.0` into `maxLength: 2`. JSON Schema takes both, but its libraries do not."""
    for _, schema in _schemas_in(record, ""):
        for keyword in _COUNTS & schema.keys():
            count = schema[keyword]
            if isinstance(count, Decimal) and 0 <= count < 2**63 and count == int(count):
                schema[keyword] = int(count)


def _keywords_of_draft(record: Any) -> set[str]:
    draft = jsonschema.validators.validator_for(record, default=jsonschema.Draft201909Validator)
    known = {*draft.VALIDATORS, *_DESCRIPTIVE}
    for keyword in known & _QUALIFIERS.keys():
        known |= _QUALIFIERS[keyword]
    if draft is jsonschema.Draft4Validator:
        known.add("id")
    return known | {"shouldnotnull"}


def _hint_if_idle(keyword: str, schema: dict[str, Any], known: set[str]) -> str | None:
    """None if the keyword does something. Otherwise the end of a message about it, which may be empty."""
    if keyword.lower() == "shouldnotnull" or keyword.startswith("x-"):
        return None
    if keyword not in known:
        return _hint_for_unknown(keyword, known)
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    if types and keyword in _TYPES_TESTED and _TYPES_TESTED[keyword].isdisjoint(types):
        return f" (it tests only the type {' or '.join(sorted(_TYPES_TESTED[keyword]))})"
    if keyword == "format" and schema["format"] not in _FORMATS:
        return f" (there is no format '{format_name(schema['format'])}'){nearest_hint(schema['format'], _FORMATS)}"
    return None


def _hint_for_unknown(keyword: str, known: set[str]) -> str:
    if keyword in SUBSCHEMA_KEYWORDS or keyword in jsonschema.Draft202012Validator.VALIDATORS:
        return " (it needs another draft in $schema)"
    if keyword in ("formatMinimum", "formatMaximum"):
        return f" ('{keyword.removeprefix('format').lower()}' is for numbers; limit a date with a check under rules)"
    return nearest_hint(keyword, sorted(known))


def _schemas_in(schema: object, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A schema and all those inside it, each with its path."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _schemas_in(item, f"{path}/{index}")
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in SUBSCHEMA_KEYWORDS:
            yield from _schemas_in(value, f"{path}/{keyword}")
        elif keyword in SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            for name, inner in value.items():
                yield from _schemas_in(inner, f"{path}/{keyword}/{name}")
