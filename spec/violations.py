"""Schema violations, and parsing a request body into a typed value.

The messages are those of ajv, the validator in cQube, because cQube's clients match on them.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar, cast

import jsonschema_rs
import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid
from cubemill.core.serialization import encode_json

T = TypeVar("T")

RULE = "rule"  # the keyword of a violation of one of a spec's `rules`

_MAX_REPORTED = 100
_MAX_EXPLAINED_BYTES = 64 << 10
_PATTERN_GAVE_UP = "could not be matched with its pattern in a million steps; correct it, or simplify the pattern"
_MESSAGES = {
    "required": "must have required property '{}'",
    "minimum": "must be >= {}",
    "maximum": "must be <= {}",
    "exclusiveMinimum": "must be > {}",
    "exclusiveMaximum": "must be < {}",
    "multipleOf": "must be multiple of {}",
    "minLength": "must NOT have fewer than {} characters",
    "maxLength": "must NOT have more than {} characters",
    "minItems": "must NOT have fewer than {} items",
    "maxItems": "must NOT have more than {} items",
    "additionalItems": "must NOT have more than {} items",
    "minProperties": "must NOT have fewer than {} properties",
    "maxProperties": "must NOT have more than {} properties",
    "pattern": 'must match pattern "{}"',
    "format": 'must match format "{}"',
    "enum": "must be equal to one of the allowed values",
    "const": "must be equal to constant",
    "additionalProperties": "must NOT have additional properties",
    "unevaluatedProperties": "must NOT have unevaluated properties",
    "unevaluatedItems": "must NOT have unevaluated items",
    "uniqueItems": "must NOT have duplicate items",
    "contains": "must contain at least 1 valid item(s)",
    "propertyNames": "property name must be valid",
    "anyOf": "must match a schema in anyOf",
    "oneOf": "must match exactly one schema in oneOf",
    "not": "must NOT be valid",
    "falseSchema": "boolean schema is false",
}


class Violation(Struct, frozen=True):
    """One way in which a value breaks a schema."""

    path: tuple[str | int, ...]
    keyword: str
    message: str
    subject: str | None = None  # the property that is missing or unwanted

    def message_at(self, depth: int) -> str:
        """The message, led by whatever part of the path lies below its first `depth` steps."""
        location = "".join(f"/{step}" for step in self.path[depth:])
        if location:
            return f"{location} {self.message}"
        return self.message

    def reply(self, *prefix: str) -> dict[str, Any]:
        """The violation as an ajv error object, with `prefix` put before its path."""
        pointer = "".join(f"/{escape_pointer(str(step))}" for step in (*prefix, *self.path))
        reply: dict[str, Any] = {"instancePath": pointer, "keyword": self.keyword, "message": self.message}
        if self.subject is not None:
            name = "missingProperty" if self.keyword == "required" else "additionalProperty"
            reply["params"] = {name: self.subject}
        return reply


class Malformed(Invalid):
    """A request body of the wrong shape."""

    def __init__(self, violations: Sequence[Violation]) -> None:
        super().__init__("; ".join(map(_describe, violations)))
        self.violations = violations


def _describe(violation: Violation) -> str:
    location = ".".join(map(str, violation.path)) or "the body"
    text = f"{location} {violation.message}"
    if violation.subject and violation.keyword != "required":
        text += f": '{violation.subject}'"
    return text


def escape_pointer(name: str) -> str:
    """Escapes a name for use as one step of a JSON Pointer."""
    return name.replace("~", "~0").replace("/", "~1")


def violation_of(error: jsonschema_rs.ValidationError, skipped_steps: int = 0) -> Violation:
    """Converts the schema library's error into a `Violation` with ajv's message, less the start of its path."""
    keyword = error.kind.name
    path = tuple(error.instance_path[skipped_steps:])
    if keyword == "pattern" and "error" in error.kind.as_dict():
        return Violation(path, keyword, _PATTERN_GAVE_UP)
    if keyword == "type":
        return Violation(path, keyword, "must be " + ",".join(error.kind.as_dict()["types"]))
    if keyword not in _MESSAGES:
        return Violation(path, keyword, error.message[-200:])
    detail = next(iter(error.kind.as_dict().values()), None)
    subject = None
    if keyword == "required":
        subject = detail
    elif keyword.endswith("Properties") and isinstance(detail, list):
        subject = detail[0]
    return Violation(path, keyword, _MESSAGES[keyword].format(detail), subject)


def parse_as(body: object, shape: type[T], *, within: tuple[str, ...] = ()) -> T:
    """Converts decoded JSON to the type `shape`, or raises `Malformed`. `within` is where it lies in its request."""
    validator = _validator(cast(Hashable, shape))
    is_valid = validator.is_valid(body)
    # The library builds all its errors at once. So in a large body, it is msgspec that reports one, below.
    if not is_valid and len(encode_json(body)) <= _MAX_EXPLAINED_BYTES:
        violations = [
            msgspec.structs.replace(violation, path=within + violation.path)
            for error in validator.iter_errors(body)
            for violation in _most_specific(error)
        ]
        raise Malformed(violations[:_MAX_REPORTED])
    try:
        converted = msgspec.convert(body, shape)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None
    if not is_valid:
        raise Invalid("The body does not have the form that this route takes")
    return converted


def _most_specific(error: jsonschema_rs.ValidationError) -> Iterator[Violation]:
    """The violations behind an error.

    An optional or union field fails with "must match a schema in anyOf", which says little. So this reports on the
    first branch that has the value's type or, if there is none, lists the types that are allowed.
    """
    if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.AnyOf):
        yield violation_of(error)
        return
    allowed_types = set()
    for branch_errors in error.kind.context:
        first = branch_errors[0]
        is_wrong_type = first.kind.name == "type" and first.instance_path == error.instance_path
        if not is_wrong_type:
            for inner in branch_errors:
                yield from _most_specific(inner)
            return
        allowed_types.add(first.kind.as_dict()["types"][0])
    yield Violation(tuple(error.instance_path), "type", "must be " + ",".join(sorted(allowed_types - {"null"})))


@cache
def _validator(shape: Hashable) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(msgspec.json.schema(shape))
