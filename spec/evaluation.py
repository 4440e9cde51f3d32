"""Running a compiled JSON Schema over a list of values, in bounded memory and without holding up other threads.

The schema library holds the GIL for the whole of a call, and builds every error, at several kilobytes each, before it
gives the first. So a long list is given to it a part at a time.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import jsonschema_rs

from cubemill.core.serialization import encode_json

_VALUES_AT_ONCE = 2_000
_NESTED_BYTES_AT_ONCE = 16 << 10  # of JSON, in which every other byte can be an error
MAX_ERRORS_PER_VALUE = 100

# The library's errors for one invalid value. Their paths start with an index that means nothing to the caller.
Errors = list[jsonschema_rs.ValidationError]


@dataclass(frozen=True)
class Evaluator:
    """How the validators of one schema are run."""

    backtracks: bool  # whether a pattern needs the backtracking engine, which is slow and may give up
    has_alternatives: bool  # whether it has `anyOf` or `oneOf`, whose one error holds all those of each alternative

    def invalid_values(self, validator: jsonschema_rs.Validator, values: list[Any]) -> Iterator[tuple[int, Errors]]:
        """The index of each value that the validator does not call valid, and its errors, of which there may be none.

        The validator's schema is that of the list.
        """
        step = 1 if self.backtracks else _VALUES_AT_ONCE
        for start in range(0, len(values), step):
            part = values[start : start + step]
            if validator.is_valid(part):
                continue
            for index, value in enumerate(part, start):
                if len(part) == 1 or not validator.is_valid([value]):
                    yield index, self._errors(validator, value)

    def _errors(self, validator: jsonschema_rs.Validator, value: object) -> Errors:
        """Of a large list or object, only the first error is looked for."""
        is_large = isinstance(value, list | dict) and len(encode_json(value)) > _NESTED_BYTES_AT_ONCE
        if not is_large:
            return list(islice(validator.iter_errors([value]), MAX_ERRORS_PER_VALUE))
        if self.has_alternatives:
            return []
        try:
            validator.validate([value])
        except jsonschema_rs.ValidationError as error:
            return [error.with_traceback(None)]
        return []


def needs_backtracking(schema: object) -> bool:
    """Whether any pattern in a schema is beyond the linear-time engine, as look-around and backreferences are."""
    return not all(map(_is_linear, _patterns(schema)))


def _patterns(schema: object) -> Iterator[str]:
    if isinstance(schema, list):
        for item in schema:
            yield from _patterns(item)
    elif isinstance(schema, Mapping):
        for keyword, value in schema.items():
            if keyword == "pattern" and isinstance(value, str):
                yield value
            elif keyword == "patternProperties" and isinstance(value, Mapping):
                yield from value
            yield from _patterns(value)


def _is_linear(pattern: str) -> bool:
    # The linear-time engine takes word boundaries, but the usual one backtracks for them.
    if "\\b" in pattern.lower():
        return False
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=jsonschema_rs.RegexOptions())
    except jsonschema_rs.ValidationError:
        return False
    return True
