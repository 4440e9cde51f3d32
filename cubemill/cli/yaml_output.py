"""Writes documents as YAML that the service reads back with the same values."""

import io
import re
from decimal import Decimal

import yaml


class _Dumper(yaml.SafeDumper):
    """Writes decimals exactly, and quotes text such as `1e5` that the service would read as a number."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+\Z"), None)
_Dumper.add_representer(Decimal, lambda dumper, number: dumper.represent_scalar("tag:yaml.org,2002:float", str(number)))


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Text with a line break or a control character gets double quotes, the one style in which all are escaped."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _represent_text)


def yaml_lines(document: object) -> list[str]:
    """A list or object of plain values takes one line, unless it is the whole document."""
    node = _Dumper(io.StringIO(), sort_keys=False, default_flow_style=None).represent_data(document)
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = False
    text: str = yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=120)
    return text.splitlines()
