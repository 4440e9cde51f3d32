"""What a schema found wrong, in ajv's words, which cQube's clients match on."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar, cast

import jsonschema_rs
import msgspec
from msgspec import Struct

from cubemill.core.errors import Invalid

T = TypeVar("T")

_WORDS = {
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
    path: tuple[str | int, ...]
    keyword: str
    message: str
    subject: str | None = None  # the property that is missing or unwanted

    def message_at(self, depth: int) -> str:
        """The message, with the place of the fault if that lies below the first `depth` steps."""
        place = "".join(f"/{step}" for step in self.path[depth:])
        return f"{place} {self.message}" if place else self.message

    def reply(self, *prefix: str) -> dict[str, Any]:
        steps = (str(step).replace("~", "~0").replace("/", "~1") for step in (*prefix, *self.path))
        reply = {
            "instancePath": "".join(f"/{step}" for step in steps),
            "keyword": self.keyword,
            "message": self.message,
        }
        if self.subject is None:
            return reply
        return {
            **reply,
            "params": {"missingProperty" if self.keyword == "required" else "additionalProperty": self.subject},
        }


class Malformed(Invalid):
    """A request body of the wrong shape."""

    def __init__(self, faults: Sequence[Violation]) -> None:
        super().__init__("; ".join(map(_sentence, faults)))
        self.violations = faults


def _sentence(fault: Violation) -> str:
    unwanted = f": '{fault.subject}'" if fault.subject and fault.keyword != "required" else ""
    return f"{'.'.join(map(str, fault.path)) or 'the body'} {fault.message}{unwanted}"


def violation_of(error: jsonschema_rs.ValidationError) -> Violation:
    keyword, path = error.kind.name, tuple(error.instance_path)
    if keyword == "type":
        return Violation(path, keyword, "must be " + ",".join(error.kind.as_dict()["types"]))
    if keyword not in _WORDS:
        return Violation(path, keyword, error.message[-200:])
    detail = next(iter(error.kind.as_dict().values()), None)
    subject = (
        detail
        if keyword == "required"
        else detail[0]
        if keyword.endswith("Properties") and isinstance(detail, list)
        else None
    )
    return Violation(path, keyword, _WORDS[keyword].format(detail), subject)


def parse_as(body: object, shape: type[T], *, within: tuple[str, ...] = ()) -> T:
    """`body` as a `shape`, or the faults that stop it being one."""
    found = (fault for error in _validator(cast(Hashable, shape)).iter_errors(body) for fault in _most_telling(error))
    if faults := [msgspec.structs.replace(fault, path=within + fault.path) for fault in found]:
        raise Malformed(faults[:100])
    try:
        return msgspec.convert(body, shape)
    except msgspec.ValidationError as error:
        raise Invalid(str(error)) from None


def _most_telling(error: jsonschema_rs.ValidationError) -> Iterator[Violation]:
    """For an optional part, the faults of the part itself say more than "must match a schema in anyOf"."""
    if not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.AnyOf):
        yield violation_of(error)
        return
    branches = error.kind.context
    wrong_type = [each[0].kind.name == "type" and each[0].instance_path == error.instance_path for each in branches]
    types = [each[0].kind.as_dict()["types"][0] for each in branches] if all(wrong_type) else []
    if types:
        yield Violation(tuple(error.instance_path), "type", "must be " + ",".join(sorted(set(types) - {"null"})))
        return
    for inner in branches[wrong_type.index(False)]:
        yield from _most_telling(inner)


@cache
def _validator(shape: Hashable) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(msgspec.json.schema(shape))
