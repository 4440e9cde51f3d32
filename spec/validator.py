"""Validating records and single values against a spec's JSON Schema.

The schema is extended first: cQube's keyword `shouldnotnull` is expanded into standard keywords, and built-in rules are
added for what the Postgres columns can store. So the schema library is the only validator.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NoReturn
from urllib.parse import quote

import jsonschema
import jsonschema_rs

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json, encode_json
from cubemill.spec.built_in_rules import (
    CUSTOM_KEYWORDS,
    NOT_NULL,
    NULL_REJECTING_KEYWORDS,
    RULES_URI,
    built_in_rule_name,
    built_in_rules,
    expand_should_not_null,
    rule_reference,
)
from cubemill.spec.columns import Column, Schema, Type
from cubemill.spec.evaluation import Errors, Evaluator, needs_backtracking
from cubemill.spec.model import Spec
from cubemill.spec.violations import Violation, escape_pointer, violation_of

_DRAFT = "https://json-schema.org/draft/2019-09/schema"
_RECORD_URI = "https://cubemill.invalid/record"
_MAX_KEY_LENGTH = 600  # characters: an index entry holds 2,700 bytes

# Keywords that can concern a field without naming it.
_ANY_FIELD_KEYWORDS = {
    *("$ref", "$recursiveRef", "$dynamicRef"),
    *("patternProperties", "additionalProperties", "unevaluatedProperties"),
}
# Keywords that, at the top of a record's schema, cannot be validated one column at a time.
_CROSS_FIELD_KEYWORDS = {
    *NULL_REJECTING_KEYWORDS,
    *_ANY_FIELD_KEYWORDS,
    *("enum", "dependencies", "dependentRequired", "dependentSchemas"),
    *("minProperties", "maxProperties", "propertyNames"),
}

_UNEXPLAINED = Violation((), "schema", "must match its schema; the value is too large to say where it does not")

# The index of each invalid value of a list, with its violations. Their paths start at the value.
InvalidValues = Iterator[tuple[int, list[Violation]]]


def _never_fetch(uri: str) -> NoReturn:
    """Without this, a registry would fetch whatever address or file a `$ref` names."""
    raise ValueError("nothing is ever fetched")


class RecordValidator:
    """Validates lists of whole records, or lists of one field's values, against one spec."""

    def __init__(self, record: Schema, columns: Sequence[Column], key: Sequence[str], longest_cell: int) -> None:
        self._key = key
        self._record = record
        self._rules = built_in_rules(int(longest_cell), _MAX_KEY_LENGTH // max(len(key), 1))
        rules_schema = {"$schema": _DRAFT, "$defs": {str(name): rule.schema for name, rule in self._rules.items()}}
        record_schema = {"$schema": _DRAFT, **expand_should_not_null(record)}
        self._registry = jsonschema_rs.Registry(
            [(_RECORD_URI, record_schema), (RULES_URI, rules_schema)], retriever=_never_fetch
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
            self._type_validators[column.field] = self._list_validator(rule_reference(column.type))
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
        return {"allOf": [rule_reference(name) for name in names]}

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
            keywords=CUSTOM_KEYWORDS,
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
            rule = built_in_rule_name(error)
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
