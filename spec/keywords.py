"""The keywords of a JSON Schema: where schemas nest, and which keywords would do nothing."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import jsonschema

from cubemill.spec.names import format_list, nearest_hint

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


def unknown_keywords(record: Any) -> list[str]:
    """Describes each keyword that a valid schema's draft does not have, with the nearest that it has."""
    draft = jsonschema.validators.validator_for(record, default=jsonschema.Draft201909Validator)
    known = {*draft.VALIDATORS, *_DESCRIPTIVE, "shouldnotnull"}
    for keyword in known & _QUALIFIERS.keys():
        known |= _QUALIFIERS[keyword]
    if draft is jsonschema.Draft4Validator:
        known.add("id")
    return [
        f"'{format_list([keyword])}' at {path or '/'}{_hint(keyword, known)}"
        for path, schema in _schemas_in(record, "")
        for keyword in schema
        if keyword not in known and keyword.lower() != "shouldnotnull" and not keyword.startswith("x-")
    ]


def make_counts_integers(record: object) -> None:
    """Turns `maxLength: 2.0` into `maxLength: 2`. JSON Schema takes both, but its libraries do not."""
    for _, schema in _schemas_in(record, ""):
        for keyword in _COUNTS & schema.keys():
            count = schema[keyword]
            if isinstance(count, Decimal) and 0 <= count < 2**63 and count == int(count):
                schema[keyword] = int(count)


def _hint(keyword: str, known: set[str]) -> str:
    if keyword in SUBSCHEMA_KEYWORDS or keyword in jsonschema.Draft202012Validator.VALIDATORS:
        return " (it needs another draft in $schema)"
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
