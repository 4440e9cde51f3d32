"""Reading and writing JSON, and reading YAML, with every digit of every number kept."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import chain
from typing import Any, ClassVar, TypeAlias

import msgspec
import yaml

from cubemill.core.errors import Invalid

_Container: TypeAlias = dict[str, object] | list[object]

_DECODER = msgspec.json.Decoder(float_hook=Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_NOT_A_NUMBER = re.compile(rb"NaN|-?Infinity")  # as Python's `json` writes them
_MAX_YAML_NODES = 1_000_000

encode_json = _ENCODER.encode


def encode_json_text(value: object) -> str:
    return encode_json(value).decode()


def as_text(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return encode_json_text(value)


def as_cell(value: object) -> str | None:
    """A JSON value as a table's cell: null stays null, text stays as it is, and any other value becomes JSON."""
    if value is None:
        return None
    return as_text(value)


def decode_json(text: bytes | str, offset: int = 0) -> Any:
    """Reads JSON, with each fraction as a `Decimal`. If it is part of a longer text, `offset` is where it starts."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise Invalid("The JSON is nested too deeply (CUBEMILL_MAX_NESTING)") from None
    except ArithmeticError:
        raise Invalid("The JSON holds a number too large to read") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Invalid(f"Not valid JSON: {_describe_json_error(error, text, offset)}") from None


def _describe_json_error(error: Exception, text: bytes | str, offset: int) -> str:
    problem = str(error).removeprefix("JSON is malformed: ")
    located = re.fullmatch(r"(.*) \(byte ([0-9]+)\)", problem)
    if not located:
        return problem
    problem = located[1]
    position = int(located[2])
    if isinstance(text, str):
        text = text.encode()
    not_a_number = _NOT_A_NUMBER.search(text, max(position - 1, 0), position + len("-Infinity"))
    if not_a_number:
        problem = f"it has {not_a_number[0].decode()} in place of a number. Write null where there is no figure"
    return f"{problem} (byte {offset + position})"


def is_nested_past(value: object, limit: int, text: bytes | None = None) -> bool:
    """Whether lists and objects in `value` go more than `limit` deep.

    Given the JSON that it was read from, the search ends once too few brackets are left to pass the limit.
    """
    unseen_brackets = math.inf
    if text is not None:
        unseen_brackets = text.count(b"[") + text.count(b"{")
    level = _containers([value])
    for depth in range(1, limit + 1):
        unseen_brackets -= len(level)
        if not level or depth + unseen_brackets <= limit:
            return False
        level = _containers(chain.from_iterable(map(_children, level)))
    return bool(level)


def _containers(values: Iterable[object]) -> list[_Container]:
    return [value for value in values if isinstance(value, dict | list)]


def _children(container: _Container) -> Iterable[object]:
    if isinstance(container, dict):
        return container.values()
    return container


class _YamlLoader(yaml.SafeLoader):
    """Reads a scalar as text unless it is written as a JSON value, so `no`, `007` and `2024-03-07` stay as written."""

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
    """Reads YAML into the values that `decode_json` would give."""
    first, *others = decode_yaml_documents(text) or [None]
    if others:
        raise Invalid("The YAML holds several documents, with --- between them; give one")
    return first


def decode_yaml_documents(text: bytes | str) -> list[Any]:
    """Reads each of the documents that `---` separates, as `decode_yaml` reads one."""
    try:
        _check_nodes(list(yaml.compose_all(text, _YamlLoader)))
        documents: list[Any] = decode_json(encode_json(list(yaml.load_all(text, _YamlLoader))))
        return documents
    except (LookupError, AttributeError):  # how PyYAML fails on `!!bool maybe`
        raise Invalid("Not valid YAML: a value does not suit its !! tag") from None
    except yaml.MarkedYAMLError as error:
        raise Invalid(_describe(error)) from None
    except (yaml.YAMLError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"Not valid YAML: {' '.join(str(error).split())}") from None


def _describe(error: yaml.MarkedYAMLError) -> str:
    """Says where and what the error is. PyYAML's own text quotes the line, which may hold a secret."""
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    mark = error.problem_mark
    if mark is None:
        return f"Not valid YAML: {problem}"
    return f"Not valid YAML at line {mark.line + 1}, column {mark.column + 1}: {problem}"


def _check_nodes(roots: list[yaml.Node]) -> None:
    """Refuses YAML that repeats a key, or is too large once its aliases are expanded, as a short text can be."""
    waiting = list(roots)
    for _ in range(_MAX_YAML_NODES):
        if not waiting:
            return
        match waiting.pop():
            case yaml.MappingNode(value=pairs):
                _refuse_repeated_keys(key for key, _ in pairs)
                waiting += [node for pair in pairs for node in pair]
            case yaml.SequenceNode(value=items):
                waiting += items
        if len(waiting) > _MAX_YAML_NODES:
            break
    raise Invalid("The YAML's aliases make it too large")


def _refuse_repeated_keys(keys: Iterable[yaml.Node]) -> None:
    """PyYAML would keep the last value, so a second `rules:` would drop the first without a word."""
    lines: dict[str, int] = {}
    for key in keys:
        if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
            continue
        line = key.start_mark.line + 1
        if key.value in lines:
            raise Invalid(
                f"Not valid YAML at line {line}: the key '{key.value}' is at line {lines[key.value]} too; "
                "give it once, with all that belongs to it"
            )
        lines[key.value] = line
