"""JSON in and out, with every digit of every number kept."""

from decimal import Decimal
from typing import Any

import msgspec

from store.errors import Invalid

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")

encode = _ENCODER.encode


def encode_text(value: object) -> str:
    return encode(value).decode()


def decode(text: bytes | str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise Invalid("The JSON is nested too deeply (CUBEMILL_MAX_NESTING)") from None
    except ArithmeticError:
        raise Invalid("The JSON holds a number too large to read") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Invalid(f"Not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None


def is_nested_past(value: object, limit: int) -> bool:
    """Whether lists and objects in `value` go more than `limit` deep."""
    level = [value]
    for _ in range(limit):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True
