"""JSON in and out, with every digit of every number kept."""

import math
from decimal import Decimal
from typing import Any

import msgspec

from store.errors import Invalid

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")

encode = _ENCODER.encode


def encode_text(value: object) -> str:
    return encode(value).decode()


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else encode_text(value)


def as_cell(value: object) -> str | None:
    """The same, but null stays null."""
    return None if value is None else as_text(value)


def decode(text: bytes | str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise Invalid("The JSON is nested too deeply (CUBEMILL_MAX_NESTING)") from None
    except ArithmeticError:
        raise Invalid("The JSON holds a number too large to read") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Invalid(f"Not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None


def is_nested_past(value: object, limit: int, text: bytes | None = None) -> bool:
    """Whether lists and objects in `value` go more than `limit` deep.

    Given the JSON that it was read from, the search ends once too few brackets are left to pass the limit.
    """
    unseen = math.inf if text is None else text.count(b"[") + text.count(b"{")
    level = [value] if isinstance(value, dict | list) else []
    for depth in range(1, limit + 1):
        unseen -= len(level)
        if not level or depth + unseen <= limit:
            return False
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)
