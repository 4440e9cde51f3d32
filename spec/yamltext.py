"""YAML read as the JSON that it stands for."""

import re
from decimal import Decimal
from typing import Any, ClassVar

import yaml

from store import jsontext
from store.errors import Invalid

_LARGEST_EXPANSION = 1_000_000


class _Loader(yaml.SafeLoader):
    """Only JSON's own spellings are not text, so `no`, `007` and `2024-03-07` stay as written."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: Decimal(node.value))


def decode(text: bytes | str) -> Any:
    try:
        _check_expansion(yaml.compose(text, _Loader))
        return jsontext.decode(jsontext.encode(yaml.load(text, _Loader)))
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
    for _ in range(_LARGEST_EXPANSION):
        if not waiting:
            return
        match waiting.pop():
            case yaml.MappingNode(value=pairs):
                waiting += [node for pair in pairs for node in pair]
            case yaml.SequenceNode(value=items):
                waiting += items
        if len(waiting) > _LARGEST_EXPANSION:
            break
    raise Invalid("The YAML's aliases make it too large")
