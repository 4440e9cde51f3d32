"""Validating records and single values against a spec's JSON Schema.

The schema is extended first: cQube's keyword `shouldnotnull` is expanded into standard keywords, and built-in rules are
added for what the Postgres columns can store. So the schema library is the only validator.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn
from urllib.parse import quote

import jsonschema
import jsonschema_rs

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.columns import Column, Schema, Type, as_list, should_not_null
from cubemill.spec.evaluation import Errors, Evaluator, needs_backtracking
from cubemill.spec.keywords import SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS
from cubemill.spec.model import Spec
from cubemill.spec.violations import Violation, escape_pointer, violation_of

_DRAFT = "https://json-schema.org/draft/2019-09/schema"
_RECORD_URI = "https://cubemill.invalid/record"
_RULES_URI = "https://cubemill.invalid/rules"
_MAX_KEY_LENGTH = 600  # characters: an index entry holds 2,700 bytes
_MAX_DIGITS = 1000
_INTEGER_LIMIT = 10**_MAX_DIGITS

# Keywords that can reject null even where `type` allows it.
_NULL_REJECTING_KEYWORDS = {"const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}
# Keywords that can concern a field without naming it.
_ANY_FIELD_KEYWORDS = {
    *("$ref", "$recursiveRef", "$dynamicRef"),
    *("patternProperties", "additionalProperties", "unevaluatedProperties"),
}
# Keywords that, at the top of a record's schema, cannot be validated one column at a time.
_CROSS_FIELD_KEYWORDS = {
    *_NULL_REJECTING_KEYWORDS,
    *_ANY_FIELD_KEYWORDS,
    *("enum", "dependencies", "dependentRequired", "dependentSchemas"),
    *("minProperties", "maxProperties", "propertyNames"),
}

NOT_NULL = Violation((), "shouldnotnull", 'must pass "shouldnotnull" keyword validation')
_UNEXPLAINED = Violation((), "schema", "must match its schema; the value is too large to say where it does not")

# The index of each invalid value of a list, with its violations. Their paths start at the value.
InvalidValues = Iterator[tuple[int, list[Violation]]]


class _Rule(NamedTuple):
    """A built-in rule, and the message for a value that breaks it."""

    schema: Schema
    message: str


def _rule_reference(name: str) -> Schema:
    return {"$ref": f"{_RULES_URI}#/$defs/{name}"}


def _built_in_rules(max_cell_bytes: int, max_key_length: int) -> dict[str, _Rule]:
    """The rules that Cubemill adds to a spec's schema, by name. Each column type has a rule of its own name."""
    digits = {"storableNumber": True}
    no_nul = {"pattern": "^[^\\x00]*$"}
    json_value = _rule_reference(Type.JSON)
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


def _never_fetch(uri: str) -> NoReturn:
    """Without this, a registry would fetch whatever address or file a `$ref` names."""
    raise ValueError("nothing is ever fetched")


class RecordValidator:
    """Validates lists of whole records, or lists of one field's values, against one spec."""

    def __init__(self, record: Schema, columns: Sequence[Column], key: Sequence[str], longest_cell: int) -> None:
        self._key = key
        self._record = record
        self._rules = _built_in_rules(int(longest_cell), _MAX_KEY_LENGTH // max(len(key), 1))
        rules_schema = {"$schema": _DRAFT, "$defs": {str(name): rule.schema for name, rule in self._rules.items()}}
        record_schema = {"$schema": _DRAFT, **_expand_should_not_null(record)}
        self._registry = jsonschema_rs.Registry(
            [(_RECORD_URI, record_schema), (_RULES_URI, rules_schema)], retriever=_never_fetch
        )
        self._evaluator = Evaluator(
            backtracks=needs_backtracking(record),
            has_alternatives=not {"anyOf", "oneOf"}.isdisjoint(_all_keys(record_schema)),
        )
        storable = {column.field: self._storage_schema(column) for column in columns}
        self._record_validator = self._list_validator(
            {"$ref": _RECORD_URI}, {"type": "object", "properties": storable, "required": list(key)}
        )
        self._value_validators: dict[tuple[str, bool], jsonschema_rs.Validator] = {}
        self._type_validators: dict[str, jsonschema_rs.Validator] = {}

    @property
    def may_be_slow(self) -> bool:
        """Whether even a short value can take milliseconds, as it can under a pattern with look-around."""
        return self._evaluator.backtracks

    def invalid_records(self, records: list[Any]) -> InvalidValues:
        return self._invalid(self._record_validator, records)

    def accepts(self, column: Column, values: list[Any]) -> bool:
        """Whether all these values of one field are valid."""
        return next(self.invalid_values(column, values), None) is None

    def invalid_values(self, column: Column, values: list[Any]) -> InvalidValues:
        # Every float can be stored, and the rule that would say so is slow because it runs in Python.
        are_floats = column.type is Type.NUMBER and column.field not in self._key and set(map(type, values)) == {float}
        cache_key = (column.field, are_floats)
        if cache_key not in self._value_validators:
            self._value_validators[cache_key] = self._value_validator(column, check_storage=not are_floats)
        return self._invalid(self._value_validators[cache_key], values)

    def unstorable_values(self, column: Column, values: list[Any]) -> InvalidValues:
        """The values that the column's type cannot hold, whatever the field's own schema says."""
        if column.field not in self._type_validators:
            self._type_validators[column.field] = self._list_validator(_rule_reference(column.type))
        return self._invalid(self._type_validators[column.field], values)

    def cross_field_inputs(self, fields: Collection[str]) -> set[str] | None:
        """Which of a file's fields the schema's cross-field rules read. None if it has no such rule."""
        keywords = self._record.keys() & _CROSS_FIELD_KEYWORDS
        has_undeclared_fields = not self._record["properties"].keys() >= set(fields)
        if not has_undeclared_fields:
            keywords -= {"additionalProperties", "unevaluatedProperties"}
        if not keywords:
            return None
        mentioned = set(_all_keys({keyword: self._record[keyword] for keyword in keywords}))
        if mentioned & _ANY_FIELD_KEYWORDS:
            return set(fields)
        return mentioned & set(fields)

    def _storage_schema(self, column: Column) -> Schema:
        """The built-in rules that a value must pass to be stored in this column."""
        names = [str(column.type)]
        if column.type is Type.JSON:
            names.append("jsonCell")
        elif column.type is Type.TEXT:
            names.append("cell")
        elif column.type is Type.TIMESTAMP:
            names.append("instant")
        if column.field in self._key:
            names.append("key")
            names.append("jsonKeyLength" if column.type is Type.JSON else "keyLength")
        return {"allOf": [_rule_reference(name) for name in names]}

    def _value_validator(self, column: Column, *, check_storage: bool) -> jsonschema_rs.Validator:
        step = quote(escape_pointer(column.field), safe="")
        schemas: list[Schema] = [{"$ref": f"{_RECORD_URI}#/properties/{step}"}]
        if check_storage:
            schemas.append(self._storage_schema(column))
        return self._list_validator(*schemas)

    def _list_validator(self, *schemas: Schema) -> jsonschema_rs.Validator:
        """A validator for a list whose every item must pass all these schemas."""
        return jsonschema_rs.validator_for(
            {"$schema": _DRAFT, "items": {"allOf": list(schemas)}},
            registry=self._registry,
            validate_formats=True,
            keywords={
                "storableNumber": _StorableNumber,
                "storableInstant": _StorableInstant,
                "mostBytes": _MaxJsonBytes,
                "mostTextBytes": _MaxTextBytes,
            },
            offline=True,
        )

    def _invalid(self, validator: jsonschema_rs.Validator, values: list[Any]) -> InvalidValues:
        for index, errors in self._evaluator.invalid_values(validator, values):
            yield index, self._violations(errors) or [_UNEXPLAINED]

    def _violations(self, errors: Errors) -> list[Violation]:
        violations = []
        invalid_paths = set()
        for error in errors:
            violation = violation_of(error, skipped_steps=1)
            rule = _built_in_rule_name(error)
            if rule == "shouldnotnull":
                violation = Violation(violation.path, NOT_NULL.keyword, NOT_NULL.message)
            elif rule is not None:
                if violation.path in invalid_paths:
                    continue  # the value has a violation already, which says enough
                if violation.keyword == "type":  # it was sent for a computed field, so no schema has tested it
                    violation = Violation(violation.path, "type", f"must be {self._rules[rule].schema['type'][0]}")
                else:
                    violation = Violation(violation.path, "storable", self._rules[rule].message)
            violations.append(violation)
            invalid_paths.add(violation.path)
        return list(dict.fromkeys(violations))


def _built_in_rule_name(error: jsonschema_rs.ValidationError) -> str | None:
    """The built-in rule that an error comes from, or None if it comes from the spec's own schema."""
    location = error.absolute_keyword_location or ""
    if not location.startswith(_RULES_URI):
        return None
    return location.partition("/$defs/")[2].partition("/")[0]


def validator_of(spec: Spec, longest_cell: int) -> RecordValidator:
    """The spec's validator, which is compiled once for each version."""
    definition = spec.definition
    return _compiled(encode_json(definition.schema), spec.columns, definition.key, longest_cell)


@lru_cache(maxsize=256)
def _compiled(schema: bytes, columns: tuple[Column, ...], key: tuple[str, ...], longest_cell: int) -> RecordValidator:
    return RecordValidator(decode_json(schema), columns, key, longest_cell)


def check_schema(record: object) -> Schema:
    """Returns `record` if it is a JSON Schema that declares fields and compiles without fetching anything."""
    if not isinstance(record, Mapping) or not isinstance(record.get("properties"), Mapping) or not record["properties"]:
        raise Invalid('The record\'s schema must be an object with at least one field under "properties"')
    _check_against_metaschema(record)
    if "object" not in record.get("type", "object"):
        raise Invalid('The record\'s schema must have "type": "object"')
    try:
        RecordValidator(record, (), (), longest_cell=1)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).partition("\n")[0].replace(_RECORD_URI, "")
        raise Invalid(f"The record's schema cannot be used: {cause[:300]}. A $ref must point within it") from None
    return record


def _check_against_metaschema(record: Schema) -> None:
    draft = record.get("$schema", _DRAFT)
    draft_class = None
    if isinstance(draft, str):
        draft_class = jsonschema.validators.validator_for({"$schema": draft}, default=None)  # type: ignore[arg-type]
    if draft_class is None or draft_class is jsonschema.Draft3Validator:
        raise Invalid(f"$schema {draft!r} is not a JSON Schema draft from 4 to 2020-12")
    error = jsonschema.exceptions.best_match(draft_class(draft_class.META_SCHEMA).iter_errors(dict(record)))
    if error:
        location = "".join(f"/{step}" for step in error.absolute_path)
        raise Invalid(f"The record's schema is not valid JSON Schema at {location or '/'}: {error.message[:300]}")


def _all_keys(schema: object) -> Iterator[str]:
    """Every keyword and property name in a schema, at any depth."""
    if isinstance(schema, Mapping):
        for key, value in schema.items():
            yield key
            yield from _all_keys(value)
    elif isinstance(schema, list):
        for item in schema:
            yield from _all_keys(item)


def _expand_should_not_null(schema: Any) -> Any:
    """A copy of the schema in which each `shouldnotnull` is expressed in standard keywords."""
    if isinstance(schema, list):
        return [_expand_should_not_null(item) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    result = dict(schema)
    for keyword in SUBSCHEMA_KEYWORDS & result.keys():
        result[keyword] = _expand_should_not_null(result[keyword])
    for keyword in SCHEMA_MAP_KEYWORDS & result.keys():
        if isinstance(result[keyword], Mapping):
            result[keyword] = {name: _expand_should_not_null(inner) for name, inner in result[keyword].items()}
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
    schema["allOf"] = [*all_of, _rule_reference("shouldnotnull")]
    return schema


def _allow_null(schema: dict[str, Any]) -> Schema:
    if _NULL_REJECTING_KEYWORDS & schema.keys():
        return {"anyOf": [{"type": "null"}, schema]}
    if schema.get("type"):
        schema["type"] = list(dict.fromkeys([*as_list(schema["type"]), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
