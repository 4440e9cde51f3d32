"""Reading and writing JSON, and reading YAML, with every digit of every number kept."""

import math
import re
from decimal import Decimal
from typing import Any, ClassVar

import msgspec
import yaml

from cubemill.core.errors import Invalid

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_LARGEST_YAML_EXPANSION = 1_000_000

encode_json = _ENCODER.encode


def encode_json_text(value: object) -> str:
    return encode_json(value).decode()


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else encode_json_text(value)


def as_cell(value: object) -> str | None:
    """The same, but null stays null."""
    return None if value is None else as_text(value)


def decode_json(text: bytes | str) -> Any:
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


class _YamlLoader(yaml.SafeLoader):
    """Only JSON's own spellings are not text, so `no`, `007` and `2024-03-07` stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?",
    "merge": r"<<",
}.items():
    _YamlLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_YamlLoader.add_constructor("tag:yaml.org,2002:float", lambda _, node: Decimal(node.value))


def decode_yaml(text: bytes | str) -> Any:
    try:
        _check_expansion(yaml.compose(text, _YamlLoader))
        return decode_json(encode_json(yaml.load(text, _YamlLoader)))
    except (LookupError, AttributeError):  # how PyYAML fails on `!!bool maybe`
        raise Invalid("Not valid YAML: a value does not suit its !! tag") from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a secret
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if (mark := error.problem_mark) else ""
        raise Invalid(f"Not valid YAML{place}: {', '.join(filter(None, [error.context, error.problem]))}") from None
    except (yaml.YAMLError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"Not valid YAML: {' '.join(str(error).split())}") from None


def _check_expansion(root: yaml.Node | None) -> None:
    """Aliases can make a short document endless."""
    waiting = [root]
    for _ in range(_LARGEST_YAML_EXPANSION):
        if not waiting:
            return
        match waiting.pop():
            case yaml.MappingNode(value=pairs):
                waiting += [node for pair in pairs for node in pair]
            case yaml.SequenceNode(value=items):
                waiting += items
        if len(waiting) > _LARGEST_YAML_EXPANSION:
            break
    raise Invalid("The YAML's aliases make it too large")
