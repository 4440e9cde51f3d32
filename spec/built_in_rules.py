"""What Cubemill adds to a spec's JSON Schema: rules for what Postgres can store, and cQube's `shouldnotnull`."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import jsonschema_rs

from cubemill.core.serialization import encode_json
from cubemill.spec.columns import Schema, Type, as_list, should_not_null
from cubemill.spec.keywords import SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS
from cubemill.spec.violations import Violation

RULES_URI = "https://cubemill.invalid/rules"
_MAX_DIGITS = 1000
_INTEGER_LIMIT = 10**_MAX_DIGITS
# Keywords that can reject null even where `type` allows it.
NULL_REJECTING_KEYWORDS = {"const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}
NOT_NULL = Violation((), "shouldnotnull", 'must pass "shouldnotnull" keyword validation')


class _Rule(NamedTuple):
    """A built-in rule, and the message for a value that breaks it."""

    schema: Schema
    message: str


def rule_reference(name: str) -> Schema:
    return {"$ref": f"{RULES_URI}#/$defs/{name}"}


def built_in_rules(max_cell_bytes: int, max_key_length: int) -> dict[str, _Rule]:
    """The rules that Cubemill adds to a spec's schema, by name. Each column type has a rule of its own name."""
    digits = {"storableNumber": True}
    no_nul = {"pattern": "^[^\\x00]*$"}
    json_value = rule_reference(Type.JSON)
    nested = {"items": json_value, "additionalProperties": json_value, "propertyNames": no_nul}
    text = {"type": ["string", "null"]}
    year = "0{0,3}[1-9]"
    timestamp = f"^{year}" + r".*[Tt]..:..:[0-5].(\.[0-9]{1,6}0{0,20})?([Zz]|[+-](0.|1[0-5]):..)$"
    too_long = f"must NOT be longer than {max_cell_bytes:,} bytes (CUBEMILL_MAX_CELL_BYTES)"
    return {
        "shouldnotnull": _Rule(
            {"not": {"type": "null"}, "pattern": "\\S", "minItems": 1, "minProperties": 1}, NOT_NULL.message
        ),
        "key": _Rule({"not": {"type": "null"}}, "must have a value, as it is part of the key"),
        "keyLength": _Rule(
            {"maxLength": max_key_length}, f"must NOT have more than {max_key_length} characters in a key"
        ),
        # Counting bytes is slow, and short text cannot have too many.
        "cell": _Rule({"anyOf": [{"maxLength": max_cell_bytes // 4}, {"mostTextBytes": max_cell_bytes}]}, too_long),
        "jsonCell": _Rule({"mostBytes": max_cell_bytes}, too_long),
        # jsonb takes up to eight times the space of its text.
        "jsonKeyLength": _Rule(
            {"mostBytes": max_key_length // 2}, f"must NOT be longer than {max_key_length // 2} bytes of JSON in a key"
        ),
        Type.INTEGER: _Rule(
            {"type": ["integer", "null"], "minimum": -(2**63), "maximum": 2**63 - 1},
            "must be an integer that fits in 64 bits",
        ),
        Type.NUMBER: _Rule(
            {"type": ["number", "null"], **digits},
            "must be a number with at most 1,000 digits on either side of the point",
        ),
        Type.BOOLEAN: _Rule({"type": ["boolean", "null"]}, "must be boolean"),
        Type.TEXT: _Rule({**text, **no_nul}, "must be text with no NUL character"),
        Type.DATE: _Rule({**text, "format": "date", "pattern": f"^{year}"}, "must be a date in the year 1 or later"),
        Type.TIMESTAMP: _Rule(
            {**text, "format": "date-time", "pattern": timestamp},
            "must be a time that Postgres can hold: to the microsecond, with no leap second, within 16 hours of UTC",
        ),
        # The keyword runs in Python, so it is given only the two days on which it can fail.
        "instant": _Rule(
            {"anyOf": [{"not": {"type": "string", "pattern": "^(0001-01-01|9999-12-31)"}}, {"storableInstant": True}]},
            "must be a time that, in UTC, is in the years 1 to 9999",
        ),
        Type.JSON: _Rule(
            {**no_nul, **digits, **nested}, "must NOT contain a NUL character or a number of over 1,000 digits"
        ),
    }


class _StorableNumber:
    """The custom keyword `storableNumber`: a number may have only so many digits."""

    def __init__(self, *_: object) -> None: ...

    def validate(self, instance: object) -> None:
        if isinstance(instance, Decimal):
            if abs(instance.adjusted()) >= _MAX_DIGITS or len(str(instance)) >= 2 * _MAX_DIGITS:
                raise ValueError("too many digits")
        elif isinstance(instance, int) and abs(instance) >= _INTEGER_LIMIT:
            raise ValueError("too many digits")


class _StorableInstant:
    """The custom keyword `storableInstant`: in UTC, as exports give it, a time must have a year of four digits."""

    def __init__(self, *_: object) -> None: ...

    def validate(self, instance: object) -> None:
        try:
            datetime.fromisoformat(str(instance).upper()).astimezone(UTC)
        except OverflowError:
            raise ValueError("out of range") from None


class _MaxJsonBytes:
    """The custom keyword `mostBytes`: a limit on the size of a value as JSON."""

    def __init__(self, _schema: object, limit: int, _path: object) -> None:
        self._limit = limit

    def validate(self, instance: object) -> None:
        if len(encode_json(instance)) > self._limit:
            raise ValueError("too long")


class _MaxTextBytes(_MaxJsonBytes):
    """The custom keyword `mostTextBytes`: a limit on the size of text as UTF-8."""

    def validate(self, instance: object) -> None:
        if len(str(instance).encode()) > self._limit:
            raise ValueError("too long")


CUSTOM_KEYWORDS: dict[str, Any] = {
    "storableNumber": _StorableNumber,
    "storableInstant": _StorableInstant,
    "mostBytes": _MaxJsonBytes,
    "mostTextBytes": _MaxTextBytes,
}


def built_in_rule_name(error: jsonschema_rs.ValidationError) -> str | None:
    """The built-in rule that an error comes from, or None if it comes from the spec's own schema."""
    location = error.absolute_keyword_location or ""
    if not location.startswith(RULES_URI):
        return None
    return location.partition("/$defs/")[2].partition("/")[0]


def expand_should_not_null(schema: Any) -> Any:
    """A copy of the schema in which each `shouldnotnull` is expressed in standard keywords."""
    if isinstance(schema, list):
        return [expand_should_not_null(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    result = dict(schema)
    for keyword in SUBSCHEMA_KEYWORDS & result.keys():
        result[keyword] = expand_should_not_null(result[keyword])
    for keyword in SCHEMA_MAP_KEYWORDS & result.keys():
        if isinstance(result[keyword], Mapping):
            result[keyword] = {name: expand_should_not_null(inner) for name, inner in result[keyword].items()}
    match should_not_null(schema):
        case True:
            return _forbid_null(result)
        case False:
            return _allow_null(result)
    return result


def _forbid_null(schema: dict[str, Any]) -> Schema:
    all_of = list(schema.get("allOf", ()))
    if "$ref" in schema:  # old drafts ignore the keywords beside a `$ref`, so it moves into `allOf`
        all_of.append({"$ref": schema.pop("$ref")})
    schema["allOf"] = [*all_of, rule_reference("shouldnotnull")]
    return schema


def _allow_null(schema: dict[str, Any]) -> Schema:
    if NULL_REJECTING_KEYWORDS & schema.keys():
        return {"anyOf": [{"type": "null"}, schema]}
    if schema.get("type"):
        schema["type"] = list(dict.fromkeys([*as_list(schema["type"]), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
