"""A record's schema, made ready to judge by: cQube's keyword spelt out, and what the columns can hold added.

Everything is said in JSON Schema, so that the schema library is the only judge.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NoReturn
from urllib.parse import quote

import jsonschema
import jsonschema_rs

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.columns import Column, Schema, Type, should_not_null
from cubemill.spec.model import Spec
from cubemill.spec.violations import Violation, violation_of

_DRAFT = "https://json-schema.org/draft/2019-09/schema"
_RECORD, _RULES = "https://cubemill.invalid/record", "https://cubemill.invalid/rules"
_LONGEST_KEY = 600  # characters: an index entry holds 2,700 bytes
_PAST_STORABLE = 10**1000

_ONE_SUBSCHEMA = {
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *(
        "additionalProperties",
        "unevaluatedProperties",
        "propertyNames",
        "allOf",
        "anyOf",
        "oneOf",
        "prefixItems",
    ),
}
_NAMED_SUBSCHEMAS = {
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
}
_CAN_REFUSE_NULL = {"const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}
_ABOUT_ANY_FIELD = {
    *("$ref", "$recursiveRef", "$dynamicRef"),
    *("patternProperties", "additionalProperties", "unevaluatedProperties"),
}
_SPANNING = {
    *_CAN_REFUSE_NULL,
    *_ABOUT_ANY_FIELD,
    *("enum", "dependencies", "dependentRequired", "dependentSchemas"),
    *("minProperties", "maxProperties", "propertyNames"),
}

NOT_NULL = Violation((), "shouldnotnull", 'must pass "shouldnotnull" keyword validation')


def _rule(name: str) -> Schema:
    return {"$ref": f"{_RULES}#/$defs/{name}"}


def _own_rules(longest_cell: int, longest_key: int) -> dict[str, tuple[Schema, str]]:
    """Each rule's schema, and what to say when it fails."""
    digits = {"storableNumber": True}
    no_nul = {"pattern": "^[^\\x00]*$"}
    nested = {"items": _rule("jsonb"), "additionalProperties": _rule("jsonb"), "propertyNames": no_nul}
    text = {"type": ["string", "null"]}
    year = "0{0,3}[1-9]"
    moment = f"^{year}" + r".*[Tt]..:..:[0-5].(\.[0-9]{1,6}0{0,20})?([Zz]|[+-](0.|1[0-5]):..)$"
    return {
        "shouldnotnull": (
            {"not": {"type": "null"}, "pattern": "\\S", "minItems": 1, "minProperties": 1},
            NOT_NULL.message,
        ),
        "key": ({"not": {"type": "null"}}, "must have a value, as it is part of the key"),
        "keyLength": (
            {"maxLength": longest_key},
            f"must NOT have more than {longest_key} characters in a key",
        ),
        "cell": (  # counting bytes is slow, and short text cannot have too many
            {"anyOf": [{"maxLength": longest_cell // 4}, {"mostTextBytes": longest_cell}]},
            f"must NOT be longer than {longest_cell:,} bytes (CUBEMILL_MAX_CELL_BYTES)",
        ),
        "jsonCell": (
            {"mostBytes": longest_cell},
            f"must NOT be longer than {longest_cell:,} bytes (CUBEMILL_MAX_CELL_BYTES)",
        ),
        "jsonKeyLength": (  # jsonb takes up to eight times the room of its text
            {"mostBytes": longest_key // 2},
            f"must NOT be longer than {longest_key // 2} bytes of JSON in a key",
        ),
        Type.INTEGER: (
            {"type": ["integer", "null"], "minimum": -(2**63), "maximum": 2**63 - 1},
            "must be an integer that fits in 64 bits",
        ),
        Type.NUMBER: (
            {"type": ["number", "null"], **digits},
            "must be a number with at most 1,000 digits on either side of the point",
        ),
        Type.BOOLEAN: ({"type": ["boolean", "null"]}, "must be boolean"),
        Type.TEXT: ({**text, **no_nul}, "must be text with no NUL character"),
        Type.DATE: (
            {**text, "format": "date", "pattern": f"^{year}"},
            "must be a date in the year 1 or later",
        ),
        Type.TIMESTAMP: (
            {**text, "format": "date-time", "pattern": moment},
            "must be a time that Postgres can hold: to the microsecond, with no leap second, within 16 hours of UTC",
        ),
        Type.JSON: (
            {**no_nul, **digits, **nested},
            "must NOT contain a NUL character or a number of over 1,000 digits",
        ),
    }


class _StorableNumber:
    def __init__(self, *_: object) -> None: ...

    def validate(self, instance: object) -> None:
        if isinstance(instance, Decimal) and not (-1000 < instance.adjusted() < 1000 and len(str(instance)) < 2000):
            raise ValueError("too many digits")
        if isinstance(instance, int) and not -_PAST_STORABLE < instance < _PAST_STORABLE:
            raise ValueError("too many digits")


class _MostBytes:
    def __init__(self, _schema: object, most: int, _path: object) -> None:
        self._most = most

    def validate(self, instance: object) -> None:
        if len(encode_json(instance)) > self._most:
            raise ValueError("too long")


class _MostTextBytes(_MostBytes):
    def validate(self, instance: object) -> None:
        if len(str(instance).encode()) > self._most:
            raise ValueError("too long")


def _never_fetch(uri: str) -> NoReturn:
    """Without this, a registry would fetch whatever address or file a `$ref` names."""
    raise ValueError("nothing is ever fetched")


class RecordValidator:
    """Validators for lists of whole records, and for lists of one field's values."""

    def __init__(self, record: Schema, columns: Sequence[Column], key: Sequence[str], longest_cell: int) -> None:
        self._key, self._record = key, record
        self._own = _own_rules(int(longest_cell), _LONGEST_KEY // max(len(key), 1))
        own = {"$schema": _DRAFT, "$defs": {str(name): schema for name, (schema, _) in self._own.items()}}
        spelt_out = {"$schema": _DRAFT, **_spell_out(record)}
        self._registry = jsonschema_rs.Registry([(_RECORD, spelt_out), (_RULES, own)], retriever=_never_fetch)
        storable = {column.field: self._storable(column) for column in columns}
        self._records = self._each({"$ref": _RECORD}, {"type": "object", "properties": storable, "required": list(key)})
        self._values: dict[tuple[str, bool], jsonschema_rs.Validator] = {}

    def validate_records(self, records: list[Any]) -> list[Violation]:
        """Each path starts with the record's index."""
        return self._faults(self._records, records)

    def validate_values(self, column: Column, values: list[Any]) -> list[Violation]:
        """Each path starts with the value's index."""
        are_floats = column.type is Type.NUMBER and column.field not in self._key and set(map(type, values)) == {float}
        if (column.field, are_floats) not in self._values:
            step = quote(column.field.replace("~", "~0").replace("/", "~1"), safe="")
            storable = {} if are_floats else self._storable(column)  # any float is, and that test runs in Python
            self._values[column.field, are_floats] = self._each({"$ref": f"{_RECORD}#/properties/{step}"}, storable)
        return self._faults(self._values[column.field, are_floats], values)

    def cross_field_inputs(self, fields: Collection[str]) -> set[str] | None:
        """Of a file's fields, those whose values matter to rules on whole records. None if there is no such rule."""
        keywords = self._record.keys() & _SPANNING
        if self._record["properties"].keys() >= set(fields):
            keywords -= {"additionalProperties", "unevaluatedProperties"}
        if not keywords:
            return None
        words = set(_words({keyword: self._record[keyword] for keyword in keywords}))
        return set(fields) if words & _ABOUT_ANY_FIELD else words & set(fields)

    def _storable(self, column: Column) -> Schema:
        is_json = column.type is Type.JSON
        names = [str(column.type), *(["jsonCell"] if is_json else ["cell"] if column.type is Type.TEXT else [])]
        names += ["key", "jsonKeyLength" if is_json else "keyLength"] if column.field in self._key else []
        return {"allOf": [_rule(name) for name in names]}

    def _each(self, *schemas: Schema) -> jsonschema_rs.Validator:
        return jsonschema_rs.validator_for(
            {"$schema": _DRAFT, "items": {"allOf": list(schemas)}},
            registry=self._registry,
            validate_formats=True,
            keywords={"storableNumber": _StorableNumber, "mostBytes": _MostBytes, "mostTextBytes": _MostTextBytes},
            offline=True,
        )

    def _faults(self, validator: jsonschema_rs.Validator, instances: list[Any]) -> list[Violation]:
        if validator.is_valid(instances):
            return []
        faults: dict[Violation, None] = {}
        faulty = set()
        for error in validator.iter_errors(instances):
            fault = violation_of(error)
            if (place := error.absolute_keyword_location or "").startswith(_RULES):
                rule = place.partition("/$defs/")[2].partition("/")[0]
                if rule != "shouldnotnull" and fault.path in faulty:
                    continue  # the schema's own complaint about this value says enough
                fault = Violation(fault.path, rule if rule == "shouldnotnull" else "storable", self._own[rule][1])
            faults[fault] = None
            faulty.add(fault.path)
        return list(faults)


def validator_of(spec: Spec, longest_cell: int) -> RecordValidator:
    """Compiled once for each version."""
    definition = spec.definition
    return _compiled(encode_json(definition.schema), spec.columns, definition.key, longest_cell)


@lru_cache(maxsize=256)
def _compiled(schema: bytes, columns: tuple[Column, ...], key: tuple[str, ...], longest_cell: int) -> RecordValidator:
    return RecordValidator(decode_json(schema), columns, key, longest_cell)


def check_schema(record: object) -> Schema:
    """`record`, if it is a JSON Schema that declares fields and can be compiled without fetching anything."""
    if not isinstance(record, Mapping) or not isinstance(record.get("properties"), Mapping) or not record["properties"]:
        raise Invalid('The record\'s schema must be an object with at least one field under "properties"')
    draft = record.get("$schema", _DRAFT)
    checker = isinstance(draft, str) and jsonschema.validators.validator_for({"$schema": draft}, default=None)  # type: ignore[arg-type]
    if not checker or checker is jsonschema.Draft3Validator:
        raise Invalid(f"$schema {draft!r} is not a JSON Schema draft from 4 to 2020-12")
    if error := jsonschema.exceptions.best_match(checker(checker.META_SCHEMA).iter_errors(dict(record))):
        place = "".join(f"/{step}" for step in error.absolute_path)
        raise Invalid(f"The record's schema is not valid JSON Schema at {place or '/'}: {error.message[:300]}")
    if "object" not in record.get("type", "object"):
        raise Invalid('The record\'s schema must have "type": "object"')
    try:
        RecordValidator(record, (), (), longest_cell=1)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).partition("\n")[0].replace(_RECORD, "")
        raise Invalid(f"The record's schema cannot be used: {cause[:300]}. A $ref must point within it") from None
    return record


def _words(schema: object) -> Iterator[str]:
    """Every keyword and property name in a schema, at any depth."""
    if isinstance(schema, Mapping):
        yield from schema
    for inner in schema.values() if isinstance(schema, Mapping) else schema if isinstance(schema, list) else ():
        yield from _words(inner)


def _spell_out(schema: Any) -> Any:
    """The schema with each `shouldnotnull` said in standard keywords."""
    if isinstance(schema, list):
        return [_spell_out(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    result = dict(schema)
    for keyword in _ONE_SUBSCHEMA & result.keys():
        result[keyword] = _spell_out(result[keyword])
    for keyword in _NAMED_SUBSCHEMAS & result.keys():
        if isinstance(result[keyword], Mapping):
            result[keyword] = {name: _spell_out(each) for name, each in result[keyword].items()}
    match should_not_null(schema):
        case True:
            moved = [{"$ref": result.pop("$ref")}] if "$ref" in result else []  # old drafts ignore its siblings
            result["allOf"] = [*result.get("allOf", ()), *moved, _rule("shouldnotnull")]
        case False:
            return _allowing_null(result)
    return result


def _allowing_null(schema: dict[str, Any]) -> Schema:
    if _CAN_REFUSE_NULL & schema.keys():
        return {"anyOf": [{"type": "null"}, schema]}
    if stated := schema.get("type"):
        schema["type"] = list(dict.fromkeys([*([stated] if isinstance(stated, str) else stated), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
